"""What any model makes of held-out rows, by the quickest route that equals fitting it to each split."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nearwise.models.base import ModelOutput
from nearwise.models.knn.model import KnnModel
from nearwise.models.linear import NormalEquations
from nearwise.models.registry import fit_model
from nearwise.models.settings import Settings
from nearwise.selection.splits import Integers, LeaveOneOut, Split
from nearwise.selection.sweep import sweep
from nearwise.tables.features import Examples


def held_rows(splits: Sequence[Split]) -> list[Integers]:
    """The rows of each of `held_out`'s assessments: one a split, but one in all for leave-one-out."""
    return [np.arange(len(splits))] if isinstance(splits, LeaveOneOut) else [split.test for split in splits]


def held_out(examples: Examples, settings: Settings, splits: Sequence[Split]) -> Iterator[ModelOutput]:
    """Assessments, with confidence, of the `held_rows`. Nothing in `settings` is left to choose."""
    one_by_one = isinstance(splits, LeaveOneOut)
    if settings.model == "knn":
        knn = KnnModel.fit(examples, settings)
        voters = len(examples) - 1 if one_by_one else min(len(split.train) for split in splits)
        for _, tally in sweep(examples, knn.settings, knn.ks(True, voters), splits, votes=True):
            yield knn.output(tally, True)
    elif settings.model == "shape":
        from nearwise.models.shape.model import ShapeModel

        shape = ShapeModel.fit(examples, settings)
        if one_by_one:
            yield shape.leave_one_out(np.arange(len(examples)), confidence=True)
        else:
            for split in splits:
                yield shape.take(split.train).predict_shapes(shape.shapes[split.test], confidence=True)
    elif settings.model == "linear" and (equations := NormalEquations.of(examples, settings)):
        if one_by_one:
            yield equations.leave_one_out()
        else:
            for split in splits:
                yield equations.predict(split.train, split.test)
    else:
        yield from refitted(
            lambda split: fit_model(examples.take(split.train), settings).predict(
                examples.features.take(split.test), confidence=True
            ),
            splits,
        )


def refitted(assess: Callable[[Split], ModelOutput], splits: Sequence[Split]) -> Iterator[ModelOutput]:
    """Assessments of the `held_rows`, from a function that fits a model to one split."""
    parts = map(assess, splits)
    return iter([ModelOutput.joined(list(parts))]) if isinstance(splits, LeaveOneOut) else parts
