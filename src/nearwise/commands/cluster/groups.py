"""Rows sorted into groups, and how the groups agree with the label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_SIZEABLE = 5  # fewer rows than this are strays, not a group


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups are numbered from 0, largest first. The last two arrays are None where there is no label."""

    of_row: NDArray[np.int32]
    sizes: NDArray[np.int64]
    commonest: NDArray[np.int64] | None = None
    """Each group's commonest class."""
    agreeing: NDArray[np.int64] | None = None
    """How many of each group's rows are of that class."""

    @classmethod
    def of(cls, keys: NDArray[np.integer], labels: NDArray[np.int32] | None) -> Self:
        """Rows with the same key form a group."""
        _, first, codes, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        order = np.lexsort((first, -sizes))
        of_row = np.argsort(order).astype(np.int32)[codes]
        if labels is None:
            return cls(of_row, sizes[order])
        # Only the pairs that occur are counted: there may be nearly as many groups as rows.
        classes = np.int64(labels.max() + 1)
        pairs, counts = np.unique(of_row * classes + labels, return_counts=True)
        ranked = np.lexsort((-counts, pairs // classes))
        best = ranked[np.unique(pairs[ranked] // classes, return_index=True)[1]]
        return cls(of_row, sizes[order], pairs[best] % classes, counts[best])

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def alone(self) -> int:
        """How many rows are a group by themselves."""
        return int((self.sizes == 1).sum())

    @property
    def purity(self) -> float | None:
        """The share of rows that are of their group's commonest class."""
        return None if self.agreeing is None else float(self.agreeing.sum() / len(self.of_row))

    @property
    def sizeable(self) -> int:
        """How many groups are more than a few stray rows."""
        return int((self.sizes >= _SIZEABLE).sum())

    @property
    def natural(self) -> bool:
        """Whether these are several sizeable groups, and neither fragments nor one mass."""
        rows, held = len(self.of_row), self.sizes[: self.sizeable].sum()
        return bool(self.sizeable >= 3 and held >= 0.95 * rows and self.sizes[0] <= rows / 2)

    @property
    def can_be_held_out(self) -> bool:
        """Whether most classes span several groups. No model can name a class that it has never seen."""
        if self.commonest is None or len(self) < 3:
            return False
        classes = self.commonest[self.sizes >= min(_SIZEABLE, self.sizes[0])]
        shared = np.bincount(classes, minlength=self.commonest.max() + 1)[self.commonest] > 1
        return bool(self.sizes[shared].sum() >= 0.8 * len(self.of_row))
