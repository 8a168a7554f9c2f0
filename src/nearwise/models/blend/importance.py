"""A blend's importances, from the folds' own parts and the rows that those held out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.blend.effects import effects
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.mixing import Part
from nearwise.models.blend.parts import FoldParts, Parts
from nearwise.models.design import by_source
from nearwise.models.importance import importances, witnesses
from nearwise.models.target import Labels
from nearwise.runtime import pool

_TEACHERS = 400  # of a kernel that stands in for a fold's, and takes a millisecond to fit


def blend_importances(parts: Parts, folds: Sequence[FoldParts], sources: Labels, width: int) -> Floats:
    """`sources` gives each encoded column's place among the `width` columns of the table."""
    target = parts.neighbours.target

    def measured(own: FoldParts) -> tuple[Labels, Floats]:
        fold, stand_in = own.fold, replace(parts, trees=own.trees if parts.trees else None, trend=own.trend)
        if own.stretch and Part.NEIGHBOURS in parts.used:
            few = fold.head(_TEACHERS)
            points = own.stretch.points(few.rows)
            fit = KernelFit.fit(points, few.labels, target, few.weights, parts.neighbours.kernel)
            stand_in = replace(stand_in, stretch=own.stretch, neighbours=fit)
        rows = witnesses(target, fold.held_labels, np.arange(len(fold.held)), len(sources), 1 / len(folds))
        return fold.held_labels[rows], effects(stand_in, fold.held[rows], fold.held_labels[rows])

    labels, found = zip(*pool.run(measured, folds), strict=True)
    return importances(target, np.concatenate(labels), by_source(np.vstack(found), sources, width))
