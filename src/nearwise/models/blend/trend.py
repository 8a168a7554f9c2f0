"""A straight-line fit of a number to the encoded rows. Unlike trees, it carries on beyond them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.blend.folds import Fold
from nearwise.models.storage.arrays import Arrays, checked

_RIDGE = 1.0
_MOST_COLUMNS, _MOST_CELLS = 500, 1 << 23  # the work grows as their product


@dataclass(frozen=True, eq=False)
class Trend:
    centre: Floats
    slopes: Floats
    """Encoded columns by the target's outputs."""
    level: Floats

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        """Ridge regression on the fold's most relevant columns."""
        width = fold.rows.shape[1]
        columns = fold.most_relevant(_MOST_COLUMNS)
        fold = fold.head(_MOST_CELLS // min(width, _MOST_COLUMNS))
        targets, weights = fold.target.matrix(fold.labels), fold.row_weights.astype(np.float64)
        centre, level = (weights @ each / weights.sum() for each in (fold.rows, targets))
        rows = (fold.rows - centre)[:, columns] * np.sqrt(weights)[:, None]
        slopes = np.zeros((width, len(level)))
        moments = rows.T @ ((targets - level) * np.sqrt(weights)[:, None])
        slopes[columns] = np.linalg.solve(rows.T @ rows + _RIDGE * np.eye(len(moments)), moments)
        return cls(centre, slopes, level)

    def scores(self, rows: Singles) -> Floats:
        sums: Floats = (rows - self.centre) @ self.slopes + self.level
        return sums.round(6)  # the size of a batch reaches the last bits

    def arrays(self) -> Arrays:
        return {f"trend_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, arrays: Arrays, width: int, outputs: int) -> Self:
        shapes = {"centre": (width,), "slopes": (width, outputs), "level": (outputs,)}
        parts = (checked(arrays, f"trend_{name}", np.float64, shapes[name], -1e9, 1e9) for name in shapes)
        return cls(*parts)
