"""Made-up sources of rows that tempt validation to flatter, and a trial of what `fit` states about them."""

import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl

import nearwise
from nearwise.models.sample import sample_digits

SOURCES = ("plain", "grouped", "copied", "nearly copied", "rare class", "drifting", "changing")
DATED = {"drifting": 1, "changing": 4}
"""The weight of a column whose effect changes sign every 25 days. Only a light one leaves sure rows."""
TABLE_MODELS = ("auto", "learned", "boosting", "knn", "linear", "logistic", "forest")
CASES = [(source, model) for source in SOURCES for model in TABLE_MODELS] + [
    (source, "shape") for source in SOURCES if source not in DATED
]
NUMBER_SOURCES = tuple("heavy tails" if source == "rare class" else source for source in SOURCES)
NUMBER_CASES = [(source, model) for source in NUMBER_SOURCES for model in TABLE_MODELS if model != "logistic"]


def _table(source, count, random, days, numbers=False):
    """Five numbers, of which up to three set the odds, or the label if that is a number too."""
    x, days = random.normal(size=(count, 5)), np.linspace(*days, count, endpoint=False).astype(int)
    turning = np.where(days // 25 % 2, -1, 1) * DATED.get(source, 0) * x[:, 2]
    odds = 2.5 * x[:, 0] + 1.5 * x[:, 1] + turning - 5 * (source == "rare class")
    value = odds + random.logistic(size=count)
    label = (
        np.exp(value / 5) if source == "heavy tails" else value if numbers else np.where(value > 0, "a", "b")
    )
    table = pl.DataFrame(x).with_columns(label=label)
    return table.with_columns(day=np.datetime64("2020-01-01") + days) if source in DATED else table


def _pictures(source, rows, random):
    """Is the digit odd? A third of the labels from 6 up are wrong."""
    digits = sample_digits().take(rows)
    asked = digits.labels == 1 if source == "rare class" else digits.labels % 2 == 1
    slips = (digits.labels >= 6) & (random.random(len(rows)) < (0.1 if source == "rare class" else 1 / 3))
    pixels = pl.from_numpy(digits.features.values, [f"pixel{at}" for at in range(784)], orient="row")
    return pixels.with_columns(label=np.where(asked ^ slips, "a", "b"))


def rows_of(source, model, count, fresh, seed, numbers=False):
    """Training rows that `count` independent ones gave rise to, the options for them, and `fresh` rows."""
    random = np.random.default_rng(seed)
    if model == "shape":
        parts = np.split(random.permutation(5000)[: count + fresh], [count])
        training, new = (_pictures(source, part, random) for part in parts)
    else:
        training = _table(source, count, random, (0, 200), numbers)
        new = _table(source, fresh, random, (200, 250), numbers)
    if source not in ("grouped", "copied", "nearly copied"):
        return training, {}, new
    originals = random.permutation(np.repeat(np.arange(count), random.integers(1, 5, count)))
    values, labels = training.drop("label").to_numpy()[originals], training["label"][originals]
    if source != "copied" and model == "shape":
        values = (values + random.integers(-9, 10, values.shape) * (values > 0)).clip(0, 255).astype(np.uint8)
    elif source != "copied":
        values = values + random.normal(0, 0.2 if source == "grouped" else 0.01, values.shape)
    training = pl.from_numpy(values, training.drop("label").columns, orient="row").with_columns(labels)
    if source == "grouped":
        return training.with_columns(person=originals), {"groups": "person"}, new
    return training, {}, new


@dataclass
class Trial:
    stated: dict
    """What `fit` stated."""
    wrong: int
    rows: int
    rate: float
    """The `max_error` that was asked for."""
    answered: int | None
    """The fresh rows that were answered under it. None if it was refused."""
    answered_wrong: int | None
    compared: dict | None

    @property
    def missed(self):
        low, high = self.stated["error_interval"]
        return not low <= self.wrong / self.rows <= high

    @property
    def broken(self):
        return bool(self.answered) and self.answered_wrong > self.rate * self.answered


def trial(source, model, seed, *, count=1200, fresh=3000, compare=False):
    training, options, new = rows_of(source, model, count, fresh, seed)
    rate = 0.04 if source == "rare class" else 0.12
    answered = wrong = compared = None
    with warnings.catch_warnings(action="ignore"):
        fitted = nearwise.fit(training, "label", model=model, **options)
        try:
            limited = nearwise.fit(training, "label", model=model, max_error=rate, **options).predict(new)
            answered, wrong = limited.scored, limited.wrong
        except nearwise.InputError:
            pass
        if compare:
            models = fitted.settings.model
            compared = nearwise.compare(training, label="label", models=models, **options).to_dict()
        return Trial(fitted.to_dict(), fitted.predict(new).wrong, len(new), rate, answered, wrong, compared)


def number_trial(source, model, seed, *, count=1200, fresh=3000, compare=False):
    """What `fit` states, what fresh rows get, and what `compare` states."""
    training, options, new = rows_of(source, model, count, fresh, seed, numbers=True)
    with warnings.catch_warnings(action="ignore"):
        fitted, compared = nearwise.fit(training, "label", model=model, **options), None
        if compare:
            compared = nearwise.compare(training, models=fitted.settings.model, **options).to_dict()
        return fitted.to_dict(), fitted.predict(new).errors, compared
