"""The rows that k-means works on, and how they are measured against centres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels import octets
from nearwise.kernels.arrays import Floats, Int32s, Matrix, Singles
from nearwise.kernels.compiler import kernel
from nearwise.models.design import blocks

Places = NDArray[np.uint32]

_TILE = 256  # rows whose sums stay in the first cache


def squares(rows: Matrix) -> Matrix:
    summed: Matrix = np.einsum("ij,ij->i", rows, rows)
    return summed


@dataclass(frozen=True, eq=False)
class Rows:
    values: Matrix

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def squares(self) -> Matrix:
        return squares(self.values)

    def products(self, centres: Matrix, span: slice) -> Matrix:
        """The dot product of each centre with each row of the span, as a matrix of centres by rows."""
        return centres @ self.values[span].T

    def distances(self, centres: Matrix) -> Matrix:
        """The squared distances, as centres by rows. They come from dot products, so they are not exact."""
        distances = self.products(-2 * centres, slice(0, len(self)))
        distances += self.squares
        distances += squares(centres)[:, None]
        np.maximum(distances, 0, out=distances)
        return distances

    def errors(self, centres: Matrix, groups: Int32s) -> Floats:
        """Each row's squared distance from its own centre."""
        parts = [squares(self.values[span] - centres[groups[span]]) for span in blocks(*self.values.shape)]
        return np.concatenate(parts, dtype=np.float64)


class SparseRows(Rows):
    """Rows that are mostly the zeros of categories' indicators. Their products are in single precision."""

    @cached_property
    def _entries(self) -> tuple[Places, Places, Matrix]:
        """Where each row's entries start, their columns, and their values."""
        rows, columns = self.values.nonzero()
        starts = rows.searchsorted(np.arange(len(self) + 1))
        return starts.astype(np.uint32), columns.astype(np.uint32), self.values[rows, columns]

    def products(self, centres: Matrix, span: slice) -> Matrix:
        starts, columns, values = self._entries
        return _products(starts[span.start : span.stop + 1], columns, values, centres)

    def errors(self, centres: Matrix, groups: Int32s) -> Floats:
        return _errors(*self._entries, centres, groups)


@kernel
def _products(starts: Places, columns: Places, values: Matrix, centres: Matrix) -> Matrix:
    """`Rows.products` for sparse rows. A vector register holds the sums for eight centres at a time."""
    count = len(starts) - 1
    products = np.empty((len(centres), count), centres.dtype)
    table: Singles = np.zeros((centres.shape[1], octets.WIDTH), np.float32)
    sums: Singles = np.empty((_TILE, octets.WIDTH), np.float32)
    for first in range(0, len(centres), octets.WIDTH):
        lanes = min(octets.WIDTH, len(centres) - first)
        for lane in range(lanes):
            for column in range(len(table)):
                table[column, lane] = centres[first + lane, column]
        for top in range(0, count, _TILE):
            height = min(_TILE, count - top)
            for row in range(height):
                octets.clear(sums, row)
                for at in range(starts[top + row], starts[top + row + 1]):
                    octets.add(sums, row, table, columns[at], np.float32(values[at]))
            for lane in range(lanes):
                line = products[first + lane, top:]
                for row in range(height):
                    line[row] = sums[row, lane]
    return products


@kernel
def _errors(starts: Places, columns: Places, values: Matrix, centres: Matrix, groups: Int32s) -> Floats:
    """`Rows.errors` for sparse rows. Where a row is 0, its error is the centre's own square.

    `norms` and `covered` are summed in the same order, so a row that lies on its centre gets exactly 0.
    """
    norms, errors = np.zeros(len(centres)), np.empty(len(groups))
    for centre in range(len(centres)):
        for column in range(centres.shape[1]):
            norms[centre] += np.float64(centres[centre, column]) ** 2
    for row in range(len(groups)):
        apart = covered = 0.0
        for at in range(starts[row], starts[row + 1]):
            own = np.float64(centres[groups[row], columns[at]])
            apart += (values[at] - own) ** 2
            covered += own**2
        errors[row] = apart + max(norms[groups[row]] - covered, 0.0)
    return errors
