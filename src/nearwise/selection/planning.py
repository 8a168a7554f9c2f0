"""The one plan by which `fit`, `predict`, `compare`, `study` and `audit` hold rows out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Bools, Floats, Int64s
from nearwise.models.base import HeldOut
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
    error_weights: Floats | None = None
    """How much each row counts in an error: its weight, or its share among its copies."""
    oversampled: Bools | None = None
    """The rows that were interpolated from others. Nothing can be held out from those."""

    @cached_property
    def dates(self) -> Int64s:
        """The positions of the columns of dates."""
        return np.flatnonzero([column.date for column in self.examples.features.columns])

    @cached_property
    def moments(self) -> Int64s | None:
        """Each row's rank in time: the user's, or by a column of dates. A row with no date ranks first.

        Of the well-filled columns it takes the most recent: a sale's date, and not the customer's birthday.
        """
        if self.examples.times is not None:
            return self.examples.times

        def merit(days: Floats) -> tuple[bool, float]:
            known = days[days == days]
            return 2 * len(known) > len(days) and len(np.unique(known)) > 1 / _LATER, float(np.median(known))

        columns = self.examples.features.values[:, self.dates].T.astype(np.float64)
        filled = [days for days in columns if np.count_nonzero(days == days) >= _FEWEST_DATES]
        if not filled:
            return None
        return np.unique(np.nan_to_num(max(filled, key=merit), nan=-1e300), return_inverse=True)[1]

    def weighed(self, held: HeldOut) -> HeldOut:
        """The same answers, each counting as much as its row should in an error."""
        if self.error_weights is None:
            return held
        return replace(held, weights=held.weights * self.error_weights[held.rows])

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
    """Look for copies and oversampled rows, and plan to hold a row's copies out with it."""
    plan = CheckedPlan(examples, fingerprints(examples.features), seed, error_weights=examples.weights)
    copies = find_copies(plan)
    if (groups := copies.kinds) is None:
        return replace(plan, oversampled=copies.oversampled)
    if not copies.mixed and plan.error_weights is None:  # copies of a rare class's rows do not make it common
        plan = replace(plan, error_weights=1 / np.bincount(groups)[groups])
    repeats = len(examples) - groups.max() - 1
    if plan.groups is not None:  # the user's groups are joined wherever they hold copies of one row
        first = plan.groups.max() + 1
        groups = components(np.stack([plan.groups, first + groups]), first + groups.max() + 1)[plan.groups]
    if not groups.any():  # nothing could be held out
        return replace(plan, error_weights=examples.weights)
    progress.note(
        f"{repeats:,} of the {len(examples):,} rows are copies {'or near-copies ' if copies.near else ''}"
        "of others, which is more than chance explains. Copies are held out together."
    )
    return replace(plan, examples=replace(examples, groups=groups), copies=True)
