"""Settle every "auto" by held-out answers on the training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.models.geometry import default_metric
from nearwise.models.knn import KnnModel
from nearwise.models.model import Model
from nearwise.models.scoring import auc
from nearwise.models.settings import Settings
from nearwise.models.vote import Floats, Integers
from nearwise.selection.splits import Split, Validation
from nearwise.selection.sweep import sweep
from nearwise.tables.features import Examples

Score = Literal["error", "balanced", "auc"]

KS = (1, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45)
"""Two voters always give the answer of one."""
SAMPLE = 5000
"""About the most rows that are held out. Each is answered by all the other training rows."""

_PICTURE_KS = KS[:8]
_WORK = 2e11  # multiplications that a sample may cost, unless that leaves under a fifth of it


@dataclass(frozen=True, eq=False)
class Choice:
    settings: Settings
    error: float | None = None
    """The share of new rows that are likely to be wrong; None where there was nothing to choose."""
    rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """Those whose held-out answers made the choice."""
    model: Model | None = None
    """Fitted on all the examples, where choosing had to fit it anyway."""


def choose(
    examples: Examples,
    settings: Settings,
    score: Score = "error",
    groups: NDArray[Any] | None = None,
    times: NDArray[Any] | None = None,
    among: Integers | None = None,
) -> Choice:
    """Leave rows out one at a time or, given `groups` or `times`, in folds. Only rows `among` are scored."""
    if settings.model not in ("auto", "knn"):
        return Choice(settings)
    pictures = examples.features.image is not None
    untouched = Settings(seed=settings.seed, class_weight=settings.class_weight)
    try_shape = pictures and settings == untouched
    distances = _distances(examples, replace(settings, model="knn"))
    if len(examples) < 2 or (settings.k != "auto" and len(distances) == 1):
        return Choice(replace(distances[0], k=1 if settings.k == "auto" else settings.k))

    rows = np.arange(len(examples)) if among is None else np.sort(among)
    splits: Sequence[Split] = ()
    if groups is not None or times is not None:
        splits = Validation(seed=settings.seed).split(examples.labels, groups, times)
        rows = np.intersect1d(rows, np.concatenate([split.test for split in splits]))
    rows, counts_for = _sample(examples, rows, settings.seed, evenly=score != "error")
    voters = min((len(split.train) for split in splits), default=len(examples) - 1)
    wanted = (_PICTURE_KS if pictures else KS) if settings.k == "auto" else (settings.k,)
    ks = [k for k in wanted if k <= voters]
    if not ks or not len(rows):
        return Choice(replace(distances[0], k=wanted[0]))
    if splits:
        splits = [Split(split.train, np.intersect1d(split.test, rows)) for split in splits]
        rows = np.concatenate([split.test for split in splits])

    truth = examples.labels[rows]
    weights = counts_for[truth]
    best: tuple[tuple[float, float], Model, Settings] | None = None
    with progress.task("Choosing the settings", None):
        for model, tried, probabilities in _trials(examples, distances, ks, try_shape, rows, splits):
            wrong = probabilities.argmax(axis=1) != truth
            error = float(np.average(wrong, weights=weights))
            loss = {
                "error": error,
                "balanced": np.average(wrong, weights=1 / np.bincount(truth)[truth]),
                "auc": -np.nan_to_num(auc(truth, probabilities)) if score == "auc" else 0,
            }[score]
            losses = round(float(loss), 12), round(error, 12)  # rounded, so that the first of equals wins
            if best is None or losses < best[0]:
                best = losses, model, tried
    assert best is not None
    (_, error), model, chosen = best

    how = "leaving out one row at a time" if not splits else "holding out whole groups"
    how = how if times is None else "predicting later rows from earlier ones"
    progress.note(
        f"Chose {_in_words(chosen)} by {how} ({len(rows):,} of {len(examples):,} training rows). "
        f"Expect about {error:.{2 if error < 0.1 else 1}%} wrong on rows like these."
    )
    if not pictures and settings.model == "auto":
        progress.note("`nearwise compare` also tries linear, logistic and forest models.")
    return Choice(
        chosen, error, np.sort(rows), model.with_k(int(chosen.k)) if isinstance(model, KnnModel) else model
    )


def _distances(examples: Examples, settings: Settings) -> list[Settings]:
    """The metric and scalings worth trying, the plainest first."""
    features = examples.features
    if settings.metric != "auto":
        return [settings]
    plain = replace(settings, metric=default_metric(features))
    if settings.scale or features.image or features.categorical.all():
        return [plain]
    return [plain, replace(plain, scale=True)]


def _sample(examples: Examples, rows: Integers, seed: int, evenly: bool) -> tuple[Integers, Floats]:
    """Some of the rows, and for each class how many rows one that was drawn stands for.

    Rows are drawn by their content, so that shuffling the training file cannot change a choice.
    """
    values, labels = examples.features.values, examples.labels[rows]
    size = np.clip(_WORK / max(values.size, 1), SAMPLE / 5, SAMPLE)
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


def _trials(
    examples: Examples,
    distances: list[Settings],
    ks: list[int],
    try_shape: bool,
    rows: Integers,
    splits: Sequence[Split],
) -> Iterator[tuple[Model, Settings, Floats]]:
    """Each candidate's model, settings and probabilities for the held-out rows."""
    splits = [split for split in splits if len(split.test)]
    if try_shape:
        from nearwise.models.shape import ShapeModel

        shape = ShapeModel.fit(examples, replace(distances[0], model="shape", metric="auto"))
        views = [shape.take(split.train).assess_shapes(shape.shapes[split.test]) for split in splits]
        views = views or [shape.leave_one_out(rows)]
        yield shape, shape.settings, np.concatenate([view.probabilities for view in views])
    for settings in distances:
        model = KnnModel.fit(examples, settings)
        if splits:
            tallies = [tally for _, tally in sweep(examples, settings, ks, splits, votes=True)]
        else:
            tallies = [model.tally(rows, ks)]
        for step, k in enumerate(ks):
            yield (
                model,
                replace(settings, k=k),
                np.concatenate([each.probabilities(step) for each in tallies]),
            )


def _in_words(settings: Settings) -> str:
    if settings.model == "shape":
        return "the shape model"
    return f"knn with k = {settings.k} and {'scaled ' if settings.scale else ''}{settings.metric} distance"
