"""The result of a search."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Neighbours:
    """For query i, training rows `rows[offsets[i]:offsets[i + 1]]`, ordered by key and then by row.

    Ties are decided on `keys`: a square root can make two different keys equal.
    """

    offsets: NDArray[np.int64]
    rows: NDArray[np.int64]
    keys: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.offsets) - 1
