"""The training rows in an order that depends on their content alone, and the folds that they are cut into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Int32s, Int64s
from nearwise.models.blend.targets import Singles
from nearwise.models.splits import Split, Validation
from nearwise.tables.features import Examples

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Fold:
    """Encoded rows to learn from and rows to answer, each in random order."""

    rows: Singles
    labels: Int32s
    held: Singles
    held_labels: Int32s
    classes: int

    def sample(self, rows: int | None, held: int | None) -> "Fold":
        """At most so many rows of each kind."""
        taught, asked = slice(rows), slice(held)
        return Fold(
            self.rows[taught], self.labels[taught], self.held[asked], self.held_labels[asked], self.classes
        )


def shuffled(examples: Examples, seed: int) -> tuple[Examples, Int64s]:
    """The examples in a random order that any order of the same rows gives, and where each came from."""
    random = np.random.default_rng(seed)
    content = np.ascontiguousarray(examples.features.values).view(np.uint8)
    factors = random.integers(1 << 64, size=content.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", content, factors)
    for ranks in (examples.labels, *map(_ranks, examples.features.texts.values())):
        hashes += ranks.astype(np.uint64) * random.integers(1 << 64, dtype=np.uint64)
    keys: list[NDArray[np.integer]] = [hashes]
    if examples.times is not None:
        keys.append(examples.times)
    if examples.groups is not None:  # a group's number may come from the file's order, but not its content
        groups = np.unique(examples.groups, return_inverse=True)[1]
        sums = np.zeros(groups.max() + 1, np.uint64)
        np.add.at(sums, groups, hashes * (hashes >> np.uint64(32)))
        keys.append(numbers := np.argsort(np.argsort(sums, kind="stable"))[groups])
        examples = replace(examples, groups=numbers)
    order = np.lexsort(keys)[random.permutation(len(examples))]
    return examples.take(order), order


def _ranks(texts: NDArray[np.object_]) -> NDArray[np.uint32]:
    return pl.Series(texts.tolist(), dtype=pl.String).rank("dense").to_numpy()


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
