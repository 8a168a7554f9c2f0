"""Bounds on input, set well above real use. docs/formats.md states them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nearwise.errors import InputError

COLUMNS = 100_000
LINE_BYTES = 16 << 20
SPARSE_CELLS = 1 << 30
SHEET_CELLS = 100_000_000
SPARE_SHEET_CELLS = 5_000_000
"""Past this extent, which takes 160 MB, a twentieth of a sheet's cells must be filled."""
UNPACKED_BYTES = 64 << 20
EXPANSION = 250
"""Past `UNPACKED_BYTES`, how many times its packed size a file may be. Digits pack about ninefold."""
CELL_BYTES = 2
"""What a cell counts for against a budget: a digit and a comma, as in the tersest CSV."""

_budget: ContextVar[int | None] = ContextVar("budget", default=None)


class TooLarge(InputError):
    """Input past a limit that the caller set."""


@contextmanager
def budget(size: int) -> Iterator[None]:
    """Within the block, no file may unpack to more than `size` bytes, however well it was packed."""
    token = _budget.set(size)
    try:
        yield
    finally:
        _budget.reset(token)


def check_budget(name: str, unpacked: int) -> None:
    if (most := _budget.get()) is not None and unpacked > most:
        raise TooLarge(f"{name} unpacks to more than the limit of {most / 2**20:g} MB. Send less at a time.")


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"{name} has {count:,} columns; the limit is {COLUMNS:,}. Use fewer columns.")


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    check_budget(name, unpacked)
    if unpacked > max(UNPACKED_BYTES, EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {EXPANSION} times its size, which is the limit. "
            "If it is sound, unpack it yourself or save it as CSV."
        )


def check_cells(name: str, rows: int, columns: int) -> None:
    """Refuse a table that omits its empty cells and would be too large with them."""
    check_budget(name, CELL_BYTES * rows * columns)
    if rows * columns > SPARSE_CELLS:
        raise InputError(
            f"{name} has {rows:,} rows of {columns:,} columns; with every cell written out, "
            f"the limit is {SPARSE_CELLS:,} cells. Use fewer rows or columns."
        )
