"""Settle every "auto" by held-out answers on the training rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.kernels.arrays import Floats
from nearwise.models.base import HeldOut, ModelOutput, model_class
from nearwise.models.knn.metric import default_metric
from nearwise.models.knn.model import KnnModel
from nearwise.models.knn.sweep import sweep
from nearwise.models.neighbour_model import IndexedModel
from nearwise.models.plan import SAMPLE, Draw, Plan
from nearwise.models.scoring import auc
from nearwise.models.settings import Settings
from nearwise.options.validation import Score
from nearwise.tables.features import Examples

KS = (1, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45)
"""The default values of k, here and in `compare`. Two voters always give the answer of one."""

_PICTURE_KS = KS[:8]  # on digits a larger k only adds errors
# The sample shrinks, at most fivefold, to keep its multiplications and its rows times classes within these.
_WORK, _VOTES = 2e11, 1e6


@dataclass(frozen=True, eq=False)
class Selection:
    settings: Settings
    model: IndexedModel | None = None
    """Fitted on all the examples, where choosing had to fit it anyway."""
    held_out: HeldOut | None = None
    """Its answers for the rows that made the choice."""


class _Candidate(NamedTuple):
    model: IndexedModel
    output: ModelOutput
    """Its answers for the held-out rows."""


class _Scorer:
    """Scores candidates. Results are rounded, so that the order of the rows cannot separate equals."""

    def __init__(self, truth: NDArray[np.int32], weights: Floats, score: Score) -> None:
        self.truth, self.score, self.weights = truth, score, weights
        self.scored_weights = self.weights if score == "error" else 1 / np.bincount(truth)[truth]

    def error(self, candidate: _Candidate) -> float:
        return self._mean(candidate.output.probabilities.argmax(axis=1) != self.truth, self.weights)

    def loss(self, candidate: _Candidate) -> tuple[float, float]:
        if self.score == "auc":
            return -round(
                float(np.nan_to_num(auc(self.truth, candidate.output.probabilities))), 12
            ), self.error(candidate)
        wrong = candidate.output.probabilities.argmax(axis=1) != self.truth
        return self._mean(wrong, self.scored_weights), self.error(candidate)

    def brier(self, candidate: _Candidate) -> float:
        """The squared error of the probabilities. It ranks scalings with less noise than a count does."""
        right = candidate.output.probabilities[np.arange(len(self.truth)), self.truth]
        return self._mean(
            (candidate.output.probabilities**2).sum(axis=1) - 2 * right + 1, self.scored_weights
        )

    @staticmethod
    def _mean(values: NDArray[Any], weights: Floats) -> float:
        return round(float(np.average(values, weights=weights)), 12)


def choose(plan: Plan, settings: Settings, score: Score = "error") -> Selection:
    """Leave rows out one at a time or, given groups or times, in folds."""
    examples = plan.examples
    pictures = examples.features.image is not None
    if settings.open and not pictures:
        settings = replace(settings, model="blend")
    if settings.model != "auto" and not model_class(settings.model).options:
        return Selection(settings)
    try_shape = pictures and settings.open
    distances = _distances(examples, replace(settings, model="knn"))
    if len(examples) < 2 or (settings.k != "auto" and len(distances) == 1):
        return Selection(replace(distances[0], k=1 if settings.k == "auto" else settings.k))

    affordable = min(_WORK / max(examples.features.values.size, 1), _VOTES / len(examples.classes))
    plan = replace(plan, wanted=np.clip(affordable, SAMPLE / 5, SAMPLE), evenly=score != "error")
    draw = plan.draw(() if plan.independent else plan.folds())
    voters = min((len(split.train) for split in draw.splits), default=len(examples) - 1)
    wanted = (_PICTURE_KS if pictures else KS) if settings.k == "auto" else (settings.k,)
    ks = [k for k in wanted if k <= voters]
    if not ks or not len(draw.rows):
        return Selection(replace(distances[0], k=wanted[0]))

    scorer = _Scorer(examples.labels[draw.rows], draw.weights, score)
    with progress.task("Choosing the settings", None):
        candidates = [_shape_candidate(examples, settings, draw)] if try_shape else []
        by_distance = (_knn_candidates(examples, each, ks, draw) for each in distances)
        candidates += min(by_distance, key=lambda some: min(map(scorer.brier, some)))
    best = min(candidates, key=scorer.loss)  # the first of equals: the shape model, then the smallest k
    return Selection(best.model.settings, best.model, HeldOut.of(draw, [best.output]))


def _distances(examples: Examples, settings: Settings) -> list[Settings]:
    """The metric and scalings worth trying, the plainest first."""
    features = examples.features
    if settings.metric != "auto":
        return [settings]
    plain = replace(settings, metric=default_metric(features))
    if settings.scale or features.image or features.categorical.all():
        return [plain]
    return [plain, replace(plain, scale=True)]


def _shape_candidate(examples: Examples, settings: Settings, draw: Draw) -> _Candidate:
    from nearwise.models.shape.model import ShapeModel

    model = ShapeModel.fit(examples, settings)
    outputs = [model.take(split.train).predict_shapes(model.shapes[split.test]) for split in draw.splits]
    return _Candidate(model, ModelOutput.joined(outputs or [model.predict_left_out(draw.rows)]))


def _knn_candidates(examples: Examples, settings: Settings, ks: list[int], draw: Draw) -> list[_Candidate]:
    model = KnnModel.fit(examples, settings)
    if draw.splits:
        tallies = [tally for _, tally in sweep(examples, settings, ks, draw.splits, votes=True)]
    else:
        tallies = [model.tally(draw.rows, ks)]
    novelty = np.concatenate([model.novelty(tally) for tally in tallies])
    shares = (np.concatenate([tally.probabilities(step) for tally in tallies]) for step in range(len(ks)))
    return [
        _Candidate(model.with_k(k), ModelOutput(each, novelty=novelty))
        for k, each in zip(ks, shares, strict=True)
    ]
