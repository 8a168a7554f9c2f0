"""Settle every "auto" by held-out answers on the training rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats
from nearwise.models.base import HeldOut, ModelOutput, model_class
from nearwise.models.knn.metric import default_metric
from nearwise.models.knn.model import KnnModel
from nearwise.models.neighbour_model import IndexedModel
from nearwise.models.plan import SAMPLE, Draw, Plan
from nearwise.models.scoring import loss, rounded
from nearwise.models.settings import Settings
from nearwise.models.target import Labels, Target
from nearwise.options.validation import Score
from nearwise.tables.features import Examples

KS = (1, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45)
"""The default values of k, here and in `compare`. Two voters always give the answer of one."""

_PICTURE_KS = KS[:8]  # on digits a larger k only adds errors
# The sample shrinks, at most fivefold, to keep its multiplications and its rows times classes within these.
_WORK, _VOTES = 2e11, 1e6


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen settings, with any work that went into the choice and can be reused."""

    settings: Settings
    model: IndexedModel | None = None
    """Fitted on all the examples, where choosing had to fit it anyway."""
    held_out: HeldOut | None = None
    """Its answers for the rows that made the choice."""


class _Candidate(NamedTuple):
    model: IndexedModel
    output: ModelOutput
    """Its answers for the held-out rows."""


@dataclass(frozen=True, eq=False)
class _Scorer:
    truth: Labels
    weights: Floats
    score: Score

    def loss(self, candidate: _Candidate) -> tuple[float, float]:
        """The score's loss, then the error for ties. Raw votes would make the log loss mislead."""
        if self.score == "logloss":
            return self.smooth_loss(candidate), 0
        answers = self.truth, candidate.output, self.weights
        return loss(self.score, *answers), loss("error", *answers)

    def smooth_loss(self, candidate: _Candidate) -> float:
        """For classes, the Brier score. It ranks scalings with less noise than a count does."""
        if candidate.output.values is not None:
            return self.loss(candidate)[0]
        shares, truth = candidate.output.probabilities, self.truth
        squares = (shares**2).sum(axis=1) - 2 * shares[np.arange(len(truth)), truth] + 1
        weights = self.weights if self.score in ("error", "logloss") else 1 / np.bincount(truth)[truth]
        return rounded(np.average(squares, weights=weights))


def choose(plan: Plan, settings: Settings, score: Score = "error") -> Selection:
    """Choose by leaving rows out one at a time or, given groups or times, in folds."""
    examples = plan.examples
    pictures = examples.features.image is not None and bool(examples.classes)
    if settings.open and not pictures:
        settings = replace(settings, model="blend")
    if settings.model != "auto" and not model_class(settings.model, examples.task).options:
        return Selection(settings)
    try_shape = pictures and settings.open
    distances = _distances(examples, replace(settings, model="knn"))
    if len(examples) < 2 or (settings.k != "auto" and len(distances) == 1):
        return Selection(replace(distances[0], k=1 if settings.k == "auto" else settings.k))

    affordable = min(_WORK / max(examples.features.values.size, 1), _VOTES / Target.of(examples).width)
    plan = replace(
        plan, wanted=np.clip(affordable, SAMPLE / 5, SAMPLE), evenly=score in ("balanced", "auc", "f1")
    )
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
        candidates += min(by_distance, key=lambda some: min(map(scorer.smooth_loss, some)))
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
    model = KnnModel.for_task(examples.task).fit(examples, settings)
    return list(map(_Candidate, map(model.with_k, ks), model.held_out_each_k(ks, draw)))
