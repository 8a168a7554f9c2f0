"""The plan of validation: which training rows get a held-out answer, and which rows may give it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Bools, Floats, Int64s
from nearwise.models.fingerprints import Hashes, fingerprints
from nearwise.models.splits import LeaveOneOut, Split, Validation
from nearwise.models.target import Target
from nearwise.tables.features import Examples

SAMPLE = 5000
"""The held-out rows that it takes to choose between settings, or to calibrate probabilities."""
ENOUGH_GROUPS = 200
"""A group's rows tend to be wrong together, so an error rests on the number of groups that are held out."""

_ODD = np.uint64(2**32 + 15)  # any odd factor keeps different hashes different


class Draw(NamedTuple):
    """The training rows that are drawn to get a held-out answer."""

    rows: Int64s
    weights: Floats
    """How many rows each stands for, since the classes may be sampled unevenly."""
    splits: Sequence[Split] = ()
    """Their `test` parts, end to end, are the rows. With none, each row is left out alone."""
    learned_from: float = 1.0
    """The share of the training rows that the models giving the answers have."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Says how rows are held out. That depends on what they hold, and never on their order in the file."""

    examples: Examples
    """The training rows. Their groups are the user's, joined with any groups of copies."""
    hashes: Hashes
    seed: int = 0
    wanted: float = SAMPLE
    """About how many rows need an answer."""
    evenly: bool = False
    """Whether to draw alike from all classes."""
    barred: Bools | None = None
    """Marks the rows that may be learned from, but get no held-out answer."""

    @classmethod
    def of(cls, examples: Examples, seed: int = 0, wanted: float = SAMPLE) -> Self:
        return cls(examples, fingerprints(examples.features), seed, wanted)

    @property
    def independent(self) -> bool:
        """Whether a row may be answered by any other."""
        return self.examples.groups is None and self.examples.times is None

    @cached_property
    def keys(self) -> Hashes:
        """Each row's hash, its label included."""
        labels = self.examples.labels
        return np.asarray(self.hashes * _ODD + labels.view(f"u{labels.itemsize}"))

    @cached_property
    def groups(self) -> Int64s | None:
        """Each row's group. Groups are numbered from 0 in the order of their contents' hashes."""
        if self.examples.groups is None:
            return None
        groups = np.unique(self.examples.groups, return_inverse=True)[1]
        sums = np.zeros(groups.max() + 1, np.uint64)
        np.add.at(sums, groups, self.keys * (self.keys >> np.uint64(32)))
        return np.argsort(np.argsort(sums, kind="stable"))[groups]

    @cached_property
    def order(self) -> Int64s:
        """The rows, sorted by their content, so that the order of the file does not matter."""
        given = [self.keys, self.examples.weights, self.examples.times, self.groups]
        keys = [each for each in given if each is not None]
        return np.lexsort(keys) if len(keys) > 1 else np.argsort(self.keys)

    def splits(self, validation: Validation) -> Sequence[Split]:
        order, examples = self.order, replace(self.examples.select([]), groups=self.groups)
        splits = validation.split(examples.take(order))
        if isinstance(splits, LeaveOneOut):
            return splits
        return [Split(np.sort(order[split.train]), np.sort(order[split.test])) for split in splits]

    def folds(self) -> Sequence[Split]:
        return self.splits(Validation(min(Validation.folds, max(2, len(self.examples))), seed=self.seed))

    def enough(self, splits: Sequence[Split], least: int = 1) -> Sequence[Split]:
        """As few of these folds as hold out the rows that are wanted. In time order, the latest stay."""
        share = self.wanted / sum(len(split.test) for split in splits)
        if self.groups is not None:
            share = max(share, ENOUGH_GROUPS / (self.groups.max() + 1))
        return splits[-max(least, math.ceil(len(splits) * min(share, 1))) :]

    def draw(self, splits: Sequence[Split] = (), *, refits: bool = False) -> Draw:
        """Draw from the splits' `test` rows. If each split `refits` a model, take all those of a few."""
        count = len(self.examples)
        if refits and self.examples.times is None:
            splits = self.enough(splits)
        rows = np.concatenate([split.test for split in splits]) if splits else np.arange(count)
        if self.barred is not None:
            rows = rows[~self.barred[rows]]
        strata = Target.of(self.examples).strata(self.examples.labels[rows])
        drawn, weights = sample(strata, self.keys[rows], math.inf if refits else self.wanted, self.evenly)
        asked = np.zeros(count, np.bool_)
        asked[rows[drawn]] = True
        splits = [replace(split, test=test) for split in splits if len(test := split.test[asked[split.test]])]
        share = np.mean([len(split.train) for split in splits]) / count if splits else 1
        return Draw(rows[drawn], weights, splits, float(share))


def sample(
    strata: NDArray[Any], keys: NDArray[Any], size: float, evenly: bool = False, least: int = 1
) -> tuple[Int64s, Floats]:
    """The positions of about `size` rows, rising, and how many rows each of them stands for.

    They are evenly spaced within each stratum in the order of `keys`, and each stratum gives `least` or more.
    """
    if len(strata) <= size:
        return np.arange(len(strata)), np.ones(len(strata))
    order, sizes = np.lexsort((keys, strata)), np.bincount(strata)
    shares = 1 / np.count_nonzero(sizes) if evenly else sizes / len(strata)
    quotas, ordered = np.ceil(size * shares).clip(least).clip(max=sizes).astype(np.int64), strata[order]
    ranks = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[ordered]
    drawn = np.sort(order[ranks * quotas[ordered] % sizes[ordered] < quotas[ordered]])
    return drawn, (sizes / np.maximum(quotas, 1))[strata[drawn]]
