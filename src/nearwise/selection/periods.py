"""Training rows that run in date order, whose later part shows what time does to a model."""

from dataclasses import replace

import numpy as np

from nearwise.kernels.arrays import Int64s
from nearwise.models.splits import Split
from nearwise.tables.features import Examples

SEASONS = 6
"""The periods over which a column's drift is measured. In a year's rows, one holds the height of summer."""

_IN_ORDER = 0.95  # the rank correlation of date and position; it allows for rows entered a little late
_FEWEST_ROWS = 100
_ROWS_COMPARED = 5000
_LATER = 0.25  # enough rows to measure an error, while the earlier ones still make nearly the whole model


def date_order(examples: Examples, dates: Int64s) -> Int64s | None:
    """The rows from earliest to latest, if they have times, or one of the columns `dates` runs up or down."""
    if examples.times is not None:
        return np.argsort(examples.times, kind="stable")
    spaced = examples.features.values[:: -(-len(examples) // _ROWS_COMPARED)]
    for days in spaced[:, dates].T:
        known = np.flatnonzero(days == days)
        ranks = np.searchsorted(np.sort(days[known]), days[known])
        if len(known) >= _FEWEST_ROWS and ranks.any():
            trend = np.corrcoef(known, ranks)[0, 1]
            if abs(trend) >= _IN_ORDER:
                return np.arange(len(examples))[:: 1 if trend > 0 else -1]
    return None


def last_period(examples: Examples, order: Int64s) -> Split:
    """The latest rows, less those whose group began earlier, to be answered from the rest."""
    cut = round(len(order) * (1 - _LATER))
    split = Split(np.sort(order[:cut]), np.sort(order[cut:]))
    if examples.groups is None:
        return split
    seen = np.isin(examples.groups[split.test], examples.groups[split.train])
    return replace(split, test=split.test[~seen])
