"""Settle every "auto" by held-out answers on the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import Model, fit_model, model_class
from nearwise.models.knn.metric import default_metric
from nearwise.models.knn.model import KnnModel
from nearwise.models.knn.sweep import sweep
from nearwise.models.scoring import auc
from nearwise.models.settings import Settings
from nearwise.models.splits import Split, Validation
from nearwise.options.validation import Score
from nearwise.tables.features import Examples
from nearwise.wording import percent

KS = (1, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45)
"""The default values of k, here and in `compare`. Two voters always give the answer of one."""
SAMPLE = 5000
"""About the most rows that are held out. Each is answered by all the other training rows."""

_PICTURE_KS = KS[:8]  # on digits a larger k only adds errors
# The sample shrinks, at most fivefold, to keep its multiplications and its rows times classes within these.
_WORK, _VOTES = 2e11, 1e6


@dataclass(frozen=True, eq=False)
class Selection:
    settings: Settings
    error: float | None = None
    """The share of new rows that are likely to be wrong; None where there was nothing to choose."""
    rows: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows whose held-out answers made the choice."""
    model: Model | None = None
    """Fitted on all the examples, where choosing had to fit it anyway."""


class _Candidate(NamedTuple):
    model: Model
    probabilities: Floats
    """Its probabilities for the held-out rows."""


class _Scorer:
    """Scores candidates. Results are rounded, so that the order of the rows cannot separate equals."""

    def __init__(self, truth: NDArray[np.int32], counts_for: Floats, score: Score) -> None:
        self.truth, self.score, self.weights = truth, score, counts_for[truth]
        self.scored_weights = self.weights if score == "error" else 1 / np.bincount(truth)[truth]

    def error(self, candidate: _Candidate) -> float:
        return self._mean(candidate.probabilities.argmax(axis=1) != self.truth, self.weights)

    def interval(self, error: float) -> tuple[float, float]:
        """Wilson's 95% interval, from the number of equally weighted rows that the sample is worth."""
        slack = 1.96**2 * float((self.weights**2).sum() / self.weights.sum() ** 2)
        middle, half = error + slack / 2, math.sqrt(slack * error * (1 - error) + slack**2 / 4)
        return round((middle - half) / (1 + slack), 12) + 0.0, round((middle + half) / (1 + slack), 12)

    def loss(self, candidate: _Candidate) -> tuple[float, float]:
        if self.score == "auc":
            return -round(float(np.nan_to_num(auc(self.truth, candidate.probabilities))), 12), self.error(
                candidate
            )
        wrong = candidate.probabilities.argmax(axis=1) != self.truth
        return self._mean(wrong, self.scored_weights), self.error(candidate)

    def brier(self, candidate: _Candidate) -> float:
        """The squared error of the probabilities. It ranks scalings with less noise than a count does."""
        right = candidate.probabilities[np.arange(len(self.truth)), self.truth]
        return self._mean((candidate.probabilities**2).sum(axis=1) - 2 * right + 1, self.scored_weights)

    @staticmethod
    def _mean(values: NDArray[Any], weights: Floats) -> float:
        return round(float(np.average(values, weights=weights)), 12)


def choose(
    examples: Examples, settings: Settings, score: Score = "error", among: Int64s | None = None
) -> Selection:
    """Leave rows out one at a time or, given groups or times, in folds. Only rows `among` are scored."""
    pictures = examples.features.image is not None
    if settings.open and not pictures:
        settings = replace(settings, model="blend")
    if settings.model != "auto" and not model_class(settings.model).options:
        return _fitted(examples, settings)
    try_shape = pictures and settings.open
    distances = _distances(examples, replace(settings, model="knn"))
    if len(examples) < 2 or (settings.k != "auto" and len(distances) == 1):
        return Selection(replace(distances[0], k=1 if settings.k == "auto" else settings.k))

    rows = np.arange(len(examples)) if among is None else np.sort(among)
    splits: Sequence[Split] = ()
    if examples.groups is not None or examples.times is not None:
        splits = Validation(seed=settings.seed).split(examples)
        rows = np.intersect1d(rows, np.concatenate([split.test for split in splits]))
    rows, counts_for = _sample(examples, rows, settings.seed, evenly=score != "error")
    voters = min((len(split.train) for split in splits), default=len(examples) - 1)
    wanted = (_PICTURE_KS if pictures else KS) if settings.k == "auto" else (settings.k,)
    ks = [k for k in wanted if k <= voters]
    if not ks or not len(rows):
        return Selection(replace(distances[0], k=wanted[0]))
    if splits:
        splits = [Split(split.train, np.intersect1d(split.test, rows)) for split in splits]
        rows = np.concatenate([split.test for split in splits])

    scorer = _Scorer(examples.labels[rows], counts_for, score)
    splits = [split for split in splits if len(split.test)]
    with progress.task("Choosing the settings", None):
        candidates = [_shape_candidate(examples, settings, rows, splits)] if try_shape else []
        by_distance = (_knn_candidates(examples, each, ks, rows, splits) for each in distances)
        candidates += min(by_distance, key=lambda some: min(map(scorer.brier, some)))
    best = min(candidates, key=scorer.loss)  # the first of equals: the shape model, then the smallest k
    error = _announce(best, scorer, examples, one_by_one=True)
    return Selection(best.model.settings, error, np.sort(rows), best.model)


def _fitted(examples: Examples, settings: Settings) -> Selection:
    """A model that leaves nothing to choose here. It may have held rows out for choices of its own."""
    model = fit_model(examples, settings)
    if model.held_out is None:
        return Selection(settings, model=model)
    scorer = _Scorer(examples.labels[model.held_out.rows], np.ones(len(examples.classes)), "error")
    candidate = _Candidate(model, model.held_out.output.probabilities)
    return Selection(settings, _announce(candidate, scorer, examples, one_by_one=False), model=model)


def _announce(best: _Candidate, scorer: _Scorer, examples: Examples, *, one_by_one: bool) -> float:
    """Say what was chosen and what error to expect, and return that error."""
    if examples.times is not None:
        how = "predicting later rows from earlier ones"
    elif examples.groups is not None:
        how = "holding out whole groups"
    else:
        how = "leaving out one row at a time" if one_by_one else "holding out rows in folds"
    error = scorer.error(best)
    about, low, high = (percent(share, 2 if error < 0.1 else 1) for share in (error, *scorer.interval(error)))
    progress.note(
        f"Chose the model by {how} ({len(scorer.truth):,} of {len(examples):,} rows): "
        f"{best.model.summary}. Expect about {about} wrong ({low} to {high}) on rows like these."
    )
    return error


def _distances(examples: Examples, settings: Settings) -> list[Settings]:
    """The metric and scalings worth trying, the plainest first."""
    features = examples.features
    if settings.metric != "auto":
        return [settings]
    plain = replace(settings, metric=default_metric(features))
    if settings.scale or features.image or features.categorical.all():
        return [plain]
    return [plain, replace(plain, scale=True)]


def _sample(examples: Examples, rows: Int64s, seed: int, evenly: bool) -> tuple[Int64s, Floats]:
    """Some of the rows, and for each class how many rows one that was drawn stands for.

    Rows are drawn by their content, so that shuffling the training file cannot change a choice.
    """
    values, labels = examples.features.values, examples.labels[rows]
    size = np.clip(min(_WORK / max(values.size, 1), _VOTES / len(examples.classes)), SAMPLE / 5, SAMPLE)
    if len(rows) <= size:
        return rows, np.ones(len(examples.classes))
    content = np.ascontiguousarray(values).view(np.uint8)
    factors = np.random.default_rng(seed).integers(1 << 32, size=content.shape[1], dtype=np.uint32)
    order = np.lexsort((np.einsum("ij,j->i", content, factors)[rows], labels))
    sizes, labels = np.bincount(labels), labels[order]
    shares = 1 / np.count_nonzero(sizes) if evenly else sizes / len(rows)
    quotas = np.minimum(sizes, np.ceil(size * shares)).astype(np.int64)
    ranks = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[labels]
    drawn = ranks * quotas[labels] % sizes[labels] < quotas[labels]  # evenly spaced within each class
    return np.sort(rows[order[drawn]]), sizes / np.maximum(quotas, 1)


def _shape_candidate(
    examples: Examples, settings: Settings, rows: Int64s, splits: Sequence[Split]
) -> _Candidate:
    from nearwise.models.shape.model import ShapeModel

    model = ShapeModel.fit(examples, settings)
    outputs = [model.take(split.train).predict_shapes(model.shapes[split.test]) for split in splits]
    return _Candidate(
        model, np.concatenate([output.probabilities for output in outputs or [model.predict_held_out(rows)]])
    )


def _knn_candidates(
    examples: Examples, settings: Settings, ks: list[int], rows: Int64s, splits: Sequence[Split]
) -> list[_Candidate]:
    model = KnnModel.fit(examples, settings)
    if splits:
        tallies = [tally for _, tally in sweep(examples, settings, ks, splits, votes=True)]
    else:
        tallies = [model.tally(rows, ks)]
    return [
        _Candidate(model.with_k(k), np.concatenate([tally.probabilities(step) for tally in tallies]))
        for step, k in enumerate(ks)
    ]
