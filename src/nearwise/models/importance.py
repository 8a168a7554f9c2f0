"""What drives a model as a whole: how far each column moves held-out answers towards their true labels."""

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.plan import sample
from nearwise.models.target import Labels, Target

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 600, 60, 60_000


def witnesses(target: Target, labels: Labels, keys: Labels, columns: int, share: float = 1) -> Int64s:
    """The held-out rows to measure on, or a `share` of as many. Rare classes get as many as common ones."""
    count = share * np.clip(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS)
    return sample(target.strata(labels), keys, count, evenly=True)[0]


def importances(target: Target, labels: Labels, effects: Floats) -> Floats:
    """Shares that sum to 1, or are all 0. A class's `effects` are those for the row's true class.

    A column that fits only noise speaks for the truth as often as against it, and gets about nothing.
    """
    if target.names:
        weights = 1 / np.bincount(labels)[labels]
    else:  # by rank, so that no wild label decides
        weights = np.sort(labels).searchsorted(labels) - np.sort(-labels).searchsorted(-labels) + 0.0
    gains = np.maximum((weights[:, None] * effects).sum(axis=0), 0)
    shares: Floats = gains / (gains.sum() or 1)
    return shares.round(4)
