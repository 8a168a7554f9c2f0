"""What drives a model as a whole: how far each column moves held-out answers towards their true labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import Model, fit_model
from nearwise.models.plan import Plan, sample
from nearwise.models.target import Labels, Target
from nearwise.wording import listed, percent

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 600, 60, 60_000
_TEACHERS = 1500  # enough to show which columns matter, in a fraction of the time of a fit
_DEVIATIONS = 2.0
_WEIGHTY, _NAMED = 0.03, 5


def witnesses(target: Target, labels: Labels, keys: Labels, columns: int, share: float = 1) -> Int64s:
    """The held-out rows to measure on, or a `share` of as many. Rare classes get as many as common ones."""
    count = share * np.clip(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS)
    return sample(target.strata(labels), keys, count, evenly=True)[0]


def importances(target: Target, labels: Labels, effects: Floats) -> Floats:
    """Each column's share of the `effects` towards the true labels, or all 0 for a model that only guesses.

    A column that fits only noise speaks for the truth as often as against it, and gets about nothing.
    """
    if target.names:
        weights = 1 / np.bincount(labels)[labels]
    else:  # by rank, so that no wild label decides
        weights = np.sort(labels).searchsorted(labels) - np.sort(-labels).searchsorted(-labels) + 0.0
    effects = weights[:, None] * effects
    gains, totals = np.maximum(effects.sum(axis=0), 0), effects.sum(axis=1)
    if totals.sum() <= _DEVIATIONS * totals.std() * len(totals) ** 0.5:
        gains[:] = 0
    shares: Floats = gains / (gains.sum() or 1)
    return shares.round(4)


def refitted_importances(plan: Plan, model: Model) -> Floats | None:
    """The importances of a model like this one, fitted to a sample of the last fold's training rows."""
    split, examples, target = plan.folds()[-1], plan.examples, model.schema.target
    count = np.clip(len(split.train) // 2, _TEACHERS / 10, _TEACHERS)
    labels, width = examples.labels, len(model.schema.names)
    teachers = sample(target.strata(labels[split.train]), plan.keys[split.train], count, least=40)[0]
    asked = witnesses(target, labels[split.test], plan.keys[split.test], width, 0.5)
    taught, held = examples.take(split.train[teachers]), examples.take(split.test[asked])
    k = model.settings.k
    like = fit_model(taught, replace(model.settings, k=k if k == "auto" else min(k, len(taught))))
    answers = held.labels if target.names else like.predict(held.features).answers
    effects = like.contributions(held.features, answers)
    return None if effects is None else importances(target, held.labels, effects)


def by_name(names: Sequence[str], weights: Floats | None) -> list[dict[str, Any]]:
    """Each `column` with its `weight`, the weightiest first. A column may also be among the texts."""
    sums: defaultdict[str, float] = defaultdict(float)
    for name, weight in () if weights is None else zip(names, weights.tolist(), strict=True):
        sums[name] += weight
    ranked = sorted(sums, key=lambda name: -sums[name])
    return [{"column": name, "weight": round(sums[name], 4)} for name in ranked]


def weightiest(importance: Sequence[Mapping[str, Any]]) -> str:
    """The few columns worth naming, in words. Blank if there are none."""
    weighty = [each for each in importance if each["weight"] >= _WEIGHTY][:_NAMED]
    return listed([f"{each['column']} ({percent(each['weight'], 0)})" for each in weighty]) if weighty else ""
