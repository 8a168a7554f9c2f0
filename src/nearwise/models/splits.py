"""Which rows are held out, and which may predict them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Int64s
from nearwise.models.target import Target
from nearwise.options.validation import ValidationOptions
from nearwise.tables.features import Examples

_GROUPS_PLACED = 3000  # one by one, at about 10 microseconds each


@dataclass(frozen=True, eq=False)
class Split:
    train: Int64s
    test: Int64s

    @staticmethod
    def holding_out(held: NDArray[np.bool_]) -> "Split":
        return Split(np.flatnonzero(~held), np.flatnonzero(held))


@dataclass(frozen=True)
class LeaveOneOut(Sequence[Split]):
    """A split for each row. They are made only when asked for, since neighbours need none of them."""

    rows: int

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, position: Any) -> Any:
        row = range(self.rows)[position]
        if isinstance(row, range):
            return [self[each] for each in row]
        return Split.holding_out(np.arange(self.rows) == row)


def held_rows(splits: Sequence[Split]) -> list[Int64s]:
    """The held-out rows of each split. Those of leave-one-out come all together, and are answered so."""
    return [np.arange(len(splits))] if isinstance(splits, LeaveOneOut) else [split.test for split in splits]


def fewest_training_rows(splits: Sequence[Split]) -> int:
    return len(splits) - 1 if isinstance(splits, LeaveOneOut) else min(len(split.train) for split in splits)


@dataclass(frozen=True)
class Validation(ValidationOptions):
    def split(self, examples: Examples) -> Sequence[Split]:
        """Split the rows. No group is on both sides, and with times only earlier rows predict later ones."""
        labels, groups, times = Target.of(examples).strata(examples.labels), examples.groups, examples.times
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        if times is not None:
            return self._in_time(np.unique(times, return_inverse=True)[1], groups)
        units, unit = (np.arange(len(labels)), "row") if groups is None else (groups, "group")
        count = int(units.max(initial=-1)) + 1
        if count < 2:
            raise InputError(f"Validation holds some {unit}s out, so it needs at least 2, not {count}.")
        random = np.random.default_rng(self.seed)
        if self.splits:
            held = min(math.ceil(round(self.holdout * count, 9)), count - 1)
            return [Split.holding_out((random.permutation(count) < held)[units]) for _ in range(self.splits)]
        if self.folds == "loo" and groups is None:
            return LeaveOneOut(count)
        folds = count if self.folds == "loo" else min(self.folds, count)
        if self.folds not in ("loo", folds):
            progress.note(f"There are only {count} {unit}s, so there are {folds} folds, not {self.folds}.")
        if folds == count:
            fold = units
        elif groups is None:
            fold = _deal_rows(labels, folds, random)
        else:
            fold = _deal_groups(labels, groups, folds, random)
        return [Split.holding_out(fold == each) for each in range(folds)]

    def _in_time(self, moments: Int64s, groups: Int64s | None) -> list[Split]:
        """Cut time into one more period than there are folds. Rows of one moment stay together."""
        time = progress.option("time")
        if self.splits:
            raise InputError(
                f"{progress.option('splits')} draws rows at random, which {time} rules out. "
                f"Use {progress.option('folds')} with {time}."
            )
        period = moments
        if self.folds != "loo" and moments.max(initial=0) > self.folds:
            sizes = np.bincount(moments)
            middles = np.cumsum(sizes) - sizes / 2
            period = (middles * (self.folds + 1) // len(moments)).astype(np.int64)[moments]
        splits = []
        for each in np.unique(period)[1:]:
            past, held = period < each, period == each
            if groups is not None:
                past &= ~np.isin(groups, groups[held])
            if past.any():
                splits.append(Split(np.flatnonzero(past), np.flatnonzero(held)))
        if not splits:
            apart = "" if groups is None else " of another group"
            raise InputError(f"{time}: no row has an earlier row{apart} to learn from. Check the column.")
        return splits


def _deal_rows(labels: NDArray[np.int32], folds: int, random: np.random.Generator) -> Int64s:
    """Deal like cards, class after class: folds differ by at most one row, in all and in any class."""
    shuffled = random.permutation(len(labels))
    fold = np.empty(len(labels), np.int64)
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return fold


def _deal_groups(
    labels: NDArray[np.int32], groups: Int64s, folds: int, random: np.random.Generator
) -> Int64s:
    """Give each group, largest first, to the fold that so far has least of its classes.

    Beyond the largest few thousand, groups are small enough to be dealt as rows are.
    """
    sizes, class_sizes = np.bincount(groups), np.bincount(labels)
    by_group, starts = labels[np.argsort(groups, kind="stable")], np.cumsum(sizes) - sizes
    fold = np.empty(len(sizes), np.int64)
    shuffled = random.permutation(len(sizes))
    largest, rest = np.split(shuffled[np.argsort(-sizes[shuffled], kind="stable")], [_GROUPS_PLACED])
    fold[rest] = _deal_rows(by_group[starts[rest]], folds, random)
    shares, steps = np.zeros((len(class_sizes), folds)), 1 / class_sizes.clip(1)
    several, single = np.split(largest, [max(int(np.sum(sizes > 1)), folds)])
    for turn, group in enumerate(several):
        own = by_group[starts[group] : starts[group] + sizes[group]]
        fold[group] = turn if turn < folds else shares[own].sum(axis=0).argmin()  # no fold stays empty
        np.add.at(shares[:, fold[group]], own, steps[own])
    # A group of one row changes only its own class's shares. So list the shares that each fold would pass
    # through as it took such rows, and give the rows to the lowest of those.
    single_labels = by_group[starts[single]]
    for label in np.unique(single_labels):
        own = single[single_labels == label]
        levels = np.vstack([shares[label], np.full((len(own) - 1, folds), steps[label])]).cumsum(axis=0)
        fold[own] = np.argsort(levels.T, axis=None, kind="stable")[: len(own)] // len(own)
    return fold[groups]
