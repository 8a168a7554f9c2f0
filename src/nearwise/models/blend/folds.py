"""The training rows in an order that depends on their content alone, and the folds that they are cut into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.models.blend.targets import Singles, indicators
from nearwise.models.splits import Split, Validation
from nearwise.models.trust.fingerprints import Hashes, fingerprints
from nearwise.tables.features import Examples

FOLDS = 4
WIDE = 300
"""Among more encoded columns than this, a search for the telling ones starts from their `relevance`."""

_SCREENED = 5000  # rows; enough to notice a column that holds a hundredth of the signal
_ODD = np.uint64(2**32 + 15)  # any odd factor keeps different hashes different


@dataclass(frozen=True, eq=False)
class Fold:
    """Encoded rows to learn from and rows to answer, each in random order."""

    rows: Singles
    labels: Int32s
    held: Singles
    held_labels: Int32s
    classes: int

    @cached_property
    def relevance(self) -> Floats:
        """For each column, the share of its variance that lies between the classes."""
        rows, targets = self.rows[:_SCREENED], indicators(self.labels[:_SCREENED], self.classes)
        centred = rows - rows.mean(axis=0)
        between = ((targets.T @ centred) ** 2 / np.maximum(targets.sum(axis=0), 1)[:, None]).sum(axis=0)
        return np.asarray(between / (np.einsum("ij,ij->j", centred, centred) + 1e-3), np.float64)

    def sample(self, rows: int | None, held: int | None) -> "Fold":
        """At most so many rows of each kind."""
        taught, asked = slice(rows), slice(held)
        return Fold(
            self.rows[taught], self.labels[taught], self.held[asked], self.held_labels[asked], self.classes
        )


def shuffled(examples: Examples, seed: int) -> tuple[Examples, Int64s]:
    """The examples to learn from, in a random order that any order of the same rows gives.

    A group that is all copies of one labelled row counts once. Also returns each given row's place.
    """
    hashes = fingerprints(examples.features) * _ODD + examples.labels.astype(np.uint64)
    keys: list[NDArray[np.integer]] = [hashes] if examples.times is None else [hashes, examples.times]
    originals, groups = np.arange(len(examples)), examples.groups
    if groups is not None:
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        unlike = np.any([key != key[firsts][groups] for key in keys], axis=0)
        varied = np.bincount(groups, unlike) > 0
        originals = np.where(varied[groups], originals, firsts[groups])
        groups = _by_content(groups, hashes) if varied.any() else None
    order = np.lexsort(keys if groups is None else [*keys, groups])
    order = np.random.default_rng(seed).permutation(order[originals[order] == order])
    places = np.empty(len(examples), np.int64)
    places[order] = np.arange(len(order))
    return replace(examples, groups=groups).take(order), places[originals]


def _by_content(groups: Int64s, hashes: Hashes) -> Int64s:
    """The same groups, numbered by what they hold and not by where they came in the file."""
    sums = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(sums, groups, hashes * (hashes >> np.uint64(32)))
    return np.argsort(np.argsort(sums, kind="stable"))[groups]


def inner_splits(examples: Examples, seed: int) -> Sequence[Split]:
    """The splits that every choice is made on. There are none if no row can be held out."""
    units = len(examples if examples.groups is None else np.unique(examples.groups))
    try:
        return Validation(max(2, min(FOLDS, units)), seed=seed).split(examples)
    except InputError:
        return []


def best_for_others(losses: ArrayLike) -> list[int]:
    """From folds by candidates: for each fold the candidate that the others favour, then the best of all.

    A fold's held-out answers would be flattered by a choice that they had a part in.
    """
    table = np.asarray(losses, np.float64)
    total = table.sum(axis=0)
    return [int((total - own if len(table) > 1 else total).argmin()) for own in table] + [int(total.argmin())]
