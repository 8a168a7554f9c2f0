"""The one vote: from lists of neighbours to each class's votes and a winner, for many values of k at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.kernels.compiler import read_only
from nearwise.models.base import balanced
from nearwise.models.knn.vote_levels import CLOSE, count_levels
from nearwise.search.neighbours import Neighbours

UNDECIDED = -1
_LEAD = 1e-9  # what the winner of a tied vote gains in probability


class Searcher(Protocol):
    """What the vote needs of an index."""

    @property
    def duplicates(self) -> Int64s: ...

    def visit(self, queries: Any, k: int, visitor: Callable[[Int64s, Neighbours], None], /) -> None: ...


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """The class counts of each distinct row: row r has entries `starts[r]:starts[r + 1]`.

    Where no rows are collapsed, `starts` and `entries` are empty and entry r is row r. Where every entry
    weighs 1, `amounts` is empty. A plain model thus needs nothing beyond its labels.
    """

    starts: Int64s
    entries: Int64s
    """For each training row, its entry."""
    labels: NDArray[np.int32]
    amounts: Floats
    totals: Floats
    """The summed weight of each class."""
    weights: Floats | None = None
    """The multiplicity of each training row."""
    density: float = 1.0
    """The votes that a neighbour can be expected to cast, up to 1."""

    @staticmethod
    def of(
        labels: NDArray[Any], classes: int, duplicates: Int64s | None = None, weights: Floats | None = None
    ) -> "ClassCounts":
        starts = entries = np.empty(0, np.int64)
        if duplicates is not None and (duplicates != np.arange(len(duplicates))).any():
            pairs, entries = np.unique(duplicates * classes + labels, return_inverse=True)
            starts = np.searchsorted(pairs // classes, np.arange(len(duplicates) + 1))
            labels = pairs % classes
        unweighed = ClassCounts(starts, entries, np.asarray(labels, np.int32), np.empty(0), np.zeros(classes))
        return unweighed.weighed(weights)

    def weighed(self, weights: Floats | None) -> "ClassCounts":
        """The same rows with other multiplicities; 0 holds a row out."""
        amounts = np.bincount(self.entries, weights) if len(self.entries) else weights
        return replace(
            self,
            amounts=np.asarray(() if amounts is None else amounts, np.float64),
            totals=np.bincount(self.labels, amounts, len(self.totals)).astype(np.float64),
            weights=weights,
            density=1.0 if weights is None else float(np.minimum(weights, 1).mean()),
        )

    def __len__(self) -> int:
        return len(self.entries) or len(self.labels)

    def held_by(self, rows: Int64s) -> tuple[Int64s, Floats]:
        """The entries that these training rows are part of, and how large a part."""
        entries = self.entries[rows] if len(self.entries) else rows.astype(np.int64)
        return entries, np.ones(len(rows)) if self.weights is None else self.weights[rows]


@dataclass(frozen=True, eq=False)
class VotingRule:
    """How neighbours vote."""

    ks: Sequence[int]
    """The values of k, in ascending order."""
    weights: Literal["uniform", "distance"] | Floats = "uniform"
    """By distance, the nearest voter counts 1. An array gives the worth of each query's k votes."""
    class_weight: Literal["balanced"] | Floats | None = None
    squared: bool = True
    """Whether keys are squared distances."""


class Tally:
    """The outcome for some queries, filled in as their neighbours arrive.

    `own` gives each query's training row, which is then left out of that query's vote.
    """

    def __init__(
        self,
        size: int,
        counts: ClassCounts,
        rule: VotingRule,
        own: Int64s | None = None,
        *,
        votes: bool = True,
    ) -> None:
        totals = counts.totals
        self.counts, self.rule = counts, rule
        self._own = counts.held_by(np.empty(0, np.int64) if own is None else own)
        voters = totals.sum() - self._own[1].max(initial=0)
        if rule.ks[-1] * (1 - CLOSE) > voters:
            raise InputError(
                f"k = {rule.ks[-1]} is more than the {voters:.10g} training rows that can vote"
                f"{'' if counts.weights is None else ', each counted by its weight'}. Use a smaller k."
            )
        self.winners = np.full((size, len(rule.ks)), UNDECIDED, np.int32)
        """Queries by values of k."""
        self.votes = np.zeros((size if votes else 0, len(rule.ks), len(totals)))
        """Queries by values of k by classes."""
        self.closest = np.zeros((len(self.votes), len(totals)))
        """Queries by classes: the key of its nearest voter or, if it has none, of the last voter of all."""

        if isinstance(rule.class_weight, str):
            class_weights = balanced(totals)
        else:
            class_weights = np.ones(len(totals)) if rule.class_weight is None else rule.class_weight
        self._counts = (
            read_only(counts.starts),
            read_only(counts.labels),
            read_only(counts.amounts),
            read_only(totals),
        )
        named = isinstance(rule.weights, str)
        self._terms = (
            np.array(rule.ks, np.float64),
            np.array(np.empty((0, 0)) if named else rule.weights, np.float64, order="C"),
            np.array(class_weights, np.float64),
            named and rule.weights == "distance",
            isinstance(rule.class_weight, str),
            bool(rule.squared),
        )

    @property
    def depth(self) -> int:
        """How many neighbours nearly always hold enough votes: five deviations above the mean."""
        k, density = self.rule.ks[-1], self.counts.density
        spare = 5 * math.sqrt(k * (1 - density)) + 8 * (1 - density)
        return math.ceil((k + spare) / density) + bool(len(self._own[0]))

    @property
    def undecided(self) -> NDArray[np.bool_]:
        """The queries whose neighbours have not yet held enough votes."""
        undecided: NDArray[np.bool_] = self.winners[:, -1] == UNDECIDED
        return undecided

    def count(self, queries: Int64s, neighbours: Neighbours) -> None:
        """Count list i for query `queries[i]`, or skip it where that is negative."""
        count_levels(
            read_only(queries),
            (read_only(neighbours.offsets), read_only(neighbours.rows), read_only(neighbours.keys)),
            self._counts,
            self._own,
            self._terms,
            (self.winners, self.votes, self.closest),
        )

    def fill(self, queries: Int64s, part: "Tally") -> None:
        """Take the outcome for these queries from a tally of them alone."""
        self.winners[queries] = part.winners
        if len(self.votes):
            self.votes[queries], self.closest[queries] = part.votes, part.closest

    def probabilities(self, step: int = 0) -> Floats:
        """Queries by classes, for `ks[step]`. The winner of a tie gains a little, to be the argmax."""
        votes, winners = self.votes[:, step], (np.arange(len(self.votes)), self.winners[:, step])
        shares: Floats = votes / np.maximum(votes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        tied = (shares >= shares[winners][:, None] - 2 * CLOSE).sum(axis=1) > 1
        shares[winners] += _LEAD * tied
        shares[tied] /= shares[tied].sum(axis=1, keepdims=True)
        return shares


def collect_votes(index: Searcher, queries: Any, tallies: Sequence[Tally]) -> None:
    """Fill the tallies from one search. A query whose list runs out of votes is searched again, deeper."""
    pending = np.arange(len(tallies[0].winners))

    def count(positions: Int64s, neighbours: Neighbours) -> None:
        for tally in tallies:
            tally.count(pending[positions], neighbours)

    depth, everyone = max(tally.depth for tally in tallies), len(tallies[0].counts)
    while len(pending):
        index.visit(queries, min(depth, everyone), count)
        short = np.flatnonzero(np.any([tally.undecided[pending] for tally in tallies], axis=0))
        if len(short) and depth >= everyone:
            raise InputError("Some distances are not numbers. Look for huge or missing values in the rows.")
        queries, pending, depth = queries[short], pending[short], 4 * depth


def vote(
    index: Searcher,
    queries: Any,
    counts: ClassCounts,
    rule: VotingRule,
    own: Int64s | None = None,
    *,
    votes: bool = True,
) -> Tally:
    tally = Tally(queries.shape[0], counts, rule, own, votes=votes)
    collect_votes(index, queries, [tally])
    return tally
