"""Tiny calls of the slowest kernels to compile, for `kernels.ahead`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from nearwise.kernels.ahead import Rehearsal, compile_ahead
from nearwise.kernels.shortlist import ScoreBound
from nearwise.models.knn.vote import ClassCounts, Tally, VotingRule
from nearwise.models.local_fit import local_weights
from nearwise.models.settings import Settings
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours
from nearwise.search.projection import Sketcher
from nearwise.search.quantiser import Quantiser
from nearwise.search.refinement import Refiner, SearchRequest
from nearwise.search.space import Space

if TYPE_CHECKING:
    from nearwise.tables.features import Features

# Smaller sets are searched by brute force, which needs other kernels.
_LEAST_PIXELS, _LEAST_TABLE_ROWS = 2**21, 10_000


def _space(kind: type[np.generic]) -> Space:
    """Rows of bytes, as pictures are searched, or of float32, as a table's learned points are."""
    return Space.of(np.random.default_rng(0).uniform(0, 255, (64, 48)).astype(kind), Metric())


def _found() -> Neighbours:
    return Neighbours(np.array([0, 2]), np.array([0, 1]), np.array([1.0, 2.0]))


def refine(kind: type[np.generic]) -> None:
    space, zeros = _space(kind), np.zeros(1)
    bound = ScoreBound(1.0, zeros, np.zeros(1, np.int64), squared=True, floats=False)
    Refiner(space, space.rows[:1], zeros, bound, SearchRequest(1, ties=True), 64).refine(1, 0, 0)


def vote() -> None:
    counts = ClassCounts.of(np.arange(2, dtype=np.int32), 2)
    Tally(1, counts, VotingRule([1])).count(np.zeros(1, np.int64), _found())


def fit_locally(kind: type[np.generic]) -> None:
    local_weights(_space(kind).rows, np.arange(64, dtype=np.int32), _found(), 2, 1.0, 1.0, laplace=False)


def sketch() -> None:
    rows = _space(np.uint8).rows
    sketches = Sketcher.along(np.eye(15, 48, dtype=np.float32), rows[:1]).sketch(rows)
    Quantiser.learn(Space.of(sketches, Metric()), sketches).encode(sketches)


def _for_pictures(settings: Settings) -> list[Rehearsal]:
    """The longest comes first, and the rest in the reverse of the order in which the run will need them."""
    search, fit = partial(refine, np.uint8), partial(fit_locally, np.uint8)
    if settings.open:
        return [search, vote, fit, sketch]
    if settings.model == "shape":
        return [search, fit, sketch]
    return [search, vote] if settings.model in ("auto", "knn") else []


def _for_table(rows: int) -> list[Rehearsal]:
    from nearwise.models.blend.kernel_fit import WHOLE

    fit, search = partial(fit_locally, np.float32), partial(refine, np.float32)
    return [fit, search] if rows >= _LEAST_TABLE_ROWS else [fit] if rows > WHOLE else []


def rehearse_for(features: "Features", settings: Settings) -> None:
    """While a first run works on a large set, have spare cores compile its later steps."""
    if not features.image:
        if settings.open or settings.model in ("blend", "learned"):
            compile_ahead(_for_table(len(features)))
    elif features.values.dtype == np.uint8 and features.values.size >= _LEAST_PIXELS:
        compile_ahead(_for_pictures(settings))
