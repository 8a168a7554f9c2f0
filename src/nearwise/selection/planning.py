"""The one plan by which `fit`, `predict`, `compare`, `study` and `audit` hold rows out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Bools, Int64s
from nearwise.models.fingerprints import fingerprints
from nearwise.models.plan import Plan
from nearwise.models.splits import Split
from nearwise.search.spacing import components
from nearwise.selection.copies import find_copies
from nearwise.tables.features import Examples

_FEWEST_DATES = 100  # rows with a date; a quarter of fewer would show nothing
_LATER = 0.25  # enough rows to measure an error, while the earlier ones still make nearly the whole model


@dataclass(frozen=True, eq=False)
class CheckedPlan(Plan):
    """A plan for rows that have been checked for whatever would flatter their validation."""

    copies: bool = False
    """Whether the groups hold copies together."""
    oversampled: Bools | None = None
    """The rows that were interpolated from others. Nothing can be held out from those."""

    @cached_property
    def dates(self) -> Int64s:
        return np.flatnonzero([column.date for column in self.examples.features.columns])

    @cached_property
    def moments(self) -> Int64s | None:
        """Each row's rank in time: the user's, or by the column with the most dates. No date ranks first."""
        if self.examples.times is not None:
            return self.examples.times
        days = (each for each in self.examples.features.values[:, self.dates].T.astype(np.float64))
        ranks = [
            np.unique(np.nan_to_num(each, nan=-1e300), return_inverse=True)[1]
            for each in days
            if np.count_nonzero(each == each) >= _FEWEST_DATES
        ]
        return max(ranks, key=np.max, default=None)

    def last_period(self) -> Split | None:
        """The latest rows of a dated table, less those whose group began earlier, and the rows before them.

        With the user's times there is none, since every fold is then of later rows.
        """
        if self.moments is None or self.examples.times is not None:
            return None
        known = self.moments[self.moments > 0]
        later = self.moments > (np.quantile(known, 1 - _LATER, method="lower") if len(known) else 0)
        asked = later if self.barred is None else later & ~self.barred
        if self.groups is not None:
            asked = asked & ~np.isin(self.groups, self.groups[~later])
        return Split(np.flatnonzero(~later), np.flatnonzero(asked)) if asked.any() else None

    @property
    def oversampling(self) -> str:
        """What to tell the user about the `oversampled` rows."""
        assert self.oversampled is not None
        return (
            f"{self.oversampled.sum():,} of the {len(self.examples):,} rows lie on lines between others of "
            "their class, as after oversampling with SMOTE, so they would give each other's labels away."
        )


def plan_validation(examples: Examples, seed: int) -> CheckedPlan:
    plan = CheckedPlan(examples, fingerprints(examples.features), seed)
    copies = find_copies(plan)
    if (groups := copies.kinds) is None:
        return replace(plan, oversampled=copies.oversampled)
    repeats = len(examples) - groups.max() - 1
    if plan.groups is not None:  # the user's groups are joined wherever they hold copies of one row
        first = plan.groups.max() + 1
        groups = components(np.stack([plan.groups, first + groups]), first + groups.max() + 1)[plan.groups]
    if not groups.any():  # nothing could be held out
        return plan
    progress.note(
        f"{repeats:,} of the {len(examples):,} rows are copies {'or near-copies ' if copies.near else ''}"
        "of others, which is more than chance explains. Copies are held out together."
    )
    return replace(plan, examples=replace(examples, groups=groups), copies=True)
