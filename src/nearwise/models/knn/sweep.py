"""Every k on every split, from as few searches as give exactly what a loop over both would."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.knn.metric import FittedMetric, default_metric, gaps, influence
from nearwise.models.knn.vote import ClassCounts, Searcher, Tally, VotingRule, vote
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split, fewest_training_rows
from nearwise.search.index import Index
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples

_BATCH_BYTES = 1 << 28
_MANY_SEARCHES = 2000  # each builds an index, so that this many take seconds


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Labelled rows under one fixed distance."""

    rows: Any
    """An array or, for an estimator, a sparse matrix."""
    labels: NDArray[Any]
    classes: int
    build: Callable[[Any], Searcher]
    """Makes an index of some of the rows."""
    weights: Floats | None = None

    def leave_one_out(self, own: Int64s, rule: VotingRule, votes: bool) -> Tally:
        index, counts = self._indexed()
        return vote(index, self._take(own), counts, rule, own, votes=votes)

    def tallies(self, splits: Sequence[Split], rule: VotingRule, votes: bool) -> list[Tally]:
        held = np.flatnonzero(np.bincount(np.concatenate([split.test for split in splits])))
        # Folds hold each row out once, so searching each apart scores fewer pairs than one search of all.
        if sum(len(split.test) * len(split.train) for split in splits) <= len(held) * len(self.labels):
            return [self._apart(split, rule, votes) for split in splits]

        index, counts = self._indexed()
        tallies, places = [], []
        for split in splits:
            repeats = np.bincount(split.train, minlength=len(self.labels)).astype(np.float64)
            weights = repeats if self.weights is None else repeats * self.weights
            tallies.append(Tally(len(split.test), counts.weighed(weights), rule, votes=votes))
            places.append(np.full(len(held), -1))
            places[-1][np.searchsorted(held, split.test)] = np.arange(len(split.test))

        def count(positions: Int64s, neighbours: Neighbours) -> None:
            for tally, place in zip(tallies, places, strict=True):
                tally.count(place[positions], neighbours)

        depth = int(np.median([tally.depth for tally in tallies]))
        index.visit(self._take(held), min(depth, len(self.labels)), count)
        for split, tally in zip(splits, tallies, strict=True):
            # Searching deeper could mean wading through a whole held-out group, so search the split's rows.
            if len(short := np.flatnonzero(tally.undecided)):
                tally.fill(short, self._apart(Split(split.train, split.test[short]), rule, votes))
        return tallies

    def _apart(self, split: Split, rule: VotingRule, votes: bool) -> Tally:
        index, counts = self._indexed(split.train)
        return vote(index, self.rows[split.test], counts, rule, votes=votes)

    def _indexed(self, rows: Int64s | slice = slice(None)) -> tuple[Searcher, ClassCounts]:
        index = self.build(self.rows[rows])
        weights = None if self.weights is None else self.weights[rows]
        return index, ClassCounts.of(self.labels[rows], self.classes, index.duplicates, weights)

    def _take(self, ascending: Int64s) -> Any:
        return self.rows if len(ascending) == len(self.labels) else self.rows[ascending]


def batches(splits: Sequence[Split], rows: int, ks: int, classes: int) -> Iterator[list[Split]]:
    """As many splits at a time as fit in memory, with votes for this many classes."""
    batch, size = [], 0
    for split in splits:
        batch.append(split)
        size += 8 * (4 * rows + ks * (1 + classes) * len(split.test))
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def sweep(
    examples: Examples, settings: Settings, ks: Sequence[int], splits: Sequence[Split], votes: bool = False
) -> Iterator[tuple[Int64s, Tally]]:
    """Each split's held-out rows and their tally; for `LeaveOneOut`, all rows and one tally.

    Scaling is learned from each split's training rows. Splits that learn the same share their search.
    """
    features, classes = examples.features, len(examples.classes)
    fewest = fewest_training_rows(splits)
    if ks[-1] > fewest:
        raise InputError(f"k = {ks[-1]} is more than the {fewest} training rows of a split. Use a smaller k.")
    metric = default_metric(features) if settings.metric == "auto" else settings.metric
    rule = VotingRule(ks, settings.weights, settings.class_weight, metric == "euclidean")
    gappy = gaps(features.values)

    def alike(some: Iterable[Split]) -> Iterator[tuple[LabelledRows, list[int]]]:
        """The rows under each metric that the splits learn, and the positions of the splits that do."""
        found: dict[bytes, tuple[FittedMetric, list[int]]] = {}
        for position, split in enumerate(some):
            fitted = FittedMetric.learn(features, metric, settings.scale, split.train)
            found.setdefault(fitted.signature(gappy), (fitted, []))[1].append(position)
        for fitted, positions in found.values():
            build = partial(Index, metric=fitted.metric)
            yield LabelledRows(fitted.embed(features), examples.labels, classes, build), positions

    if isinstance(splits, LeaveOneOut):
        roles = influence(features, metric, settings.scale)
        firsts = np.unique(roles, return_index=True)[1]
        if len(firsts) > _MANY_SEARCHES:
            folds = progress.option("folds", 10)
            progress.note(f"Each row left out changes the scaling, so this is slow. {folds} is far quicker.")
        whole = Tally(len(examples), ClassCounts.of(examples.labels, classes), rule, votes=votes)
        with progress.task("Leaving each row out", len(examples)) as advance:
            for labelled, positions in alike(splits[int(row)] for row in firsts):
                own = np.flatnonzero(np.isin(roles, positions))
                whole.fill(own, labelled.leave_one_out(own, rule, votes))
                advance(len(own))
        yield np.arange(len(examples)), whole
        return

    for batch in batches(splits, len(examples), len(ks), classes if votes else 0):
        tallies: dict[int, Tally] = {}
        with progress.task("Validating neighbours", len(batch)) as advance:
            for labelled, positions in alike(batch):
                found = labelled.tallies([batch[i] for i in positions], rule, votes)
                tallies.update(zip(positions, found, strict=True))
                advance(len(positions))
        yield from ((split.test, tallies[position]) for position, split in enumerate(batch))
