"""Tiny calls of the slowest kernels to compile for pictures, for `kernels.ahead`."""

from typing import TYPE_CHECKING

import numpy as np

from nearwise.kernels.ahead import compile_ahead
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

_LEAST_VALUES = 2**21  # smaller sets are searched by brute force, which needs other kernels


def _bytes() -> Space:
    return Space.of(np.random.default_rng(0).integers(0, 256, (64, 48), np.uint8), Metric())


def _found() -> Neighbours:
    return Neighbours(np.array([0, 2]), np.array([0, 1]), np.array([1.0, 2.0]))


def refine() -> None:
    space, zeros = _bytes(), np.zeros(1)
    bound = ScoreBound(1.0, zeros, np.zeros(1, np.int64), squared=True, floats=False)
    Refiner(space, space.rows[:1], zeros, bound, SearchRequest(1, ties=True), 64).refine(1, 0, 0)


def vote() -> None:
    counts = ClassCounts.of(np.arange(2, dtype=np.int32), 2)
    Tally(1, counts, VotingRule([1])).count(np.zeros(1, np.int64), _found())


def fit_locally() -> None:
    local_weights(_bytes().rows, np.arange(64, dtype=np.int32), _found(), 2, 1.0, 1.0, laplace=False)


def sketch() -> None:
    rows = _bytes().rows
    sketches = Sketcher.along(np.eye(15, 48, dtype=np.float32), rows[:1]).sketch(rows)
    Quantiser.learn(Space.of(sketches, Metric()), sketches).encode(sketches)


def rehearse_for(features: "Features", settings: Settings) -> None:
    """While a first run works on a large set of pictures, have spare cores compile its later steps."""
    # The longest comes first, and the rest in the reverse of the order in which the run will need them.
    steps = {"shape": [refine, fit_locally, sketch], "knn": [refine, vote]}
    if features.image and features.values.dtype == np.uint8 and features.values.size >= _LEAST_VALUES:
        model = "knn" if settings.model == "auto" else settings.model
        compile_ahead([refine, vote, fit_locally, sketch] if settings.open else steps.get(model, []))
