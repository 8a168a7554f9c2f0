"""The list of valid codes."""

import os
import re
from collections.abc import Iterable

from nearwise import progress
from nearwise.errors import InputError

_CODE = re.compile(r"[(+ ]*[0-9][0-9 ()./-]*")
_GROUPING = re.compile(r"[^0-9]")


def read_codes(allowed: str | os.PathLike[str] | Iterable[object]) -> set[str]:
    """The codes in a file or a collection. Spaces, dashes, dots and brackets in a code are dropped."""
    entries = _file_entries(allowed) if isinstance(allowed, str | os.PathLike) else map(str, allowed)
    codes = set()
    for entry in entries:
        if not _CODE.fullmatch(entry):
            raise InputError(f"{progress.option('allowed')} takes codes of digits, not {entry[:40]!r}.")
        codes.add(_GROUPING.sub("", entry))
    return codes


def _file_entries(path: str | os.PathLike[str]) -> Iterable[str]:
    """One code a line, or a table with one column of codes. What stands above the first code is a heading."""
    from nearwise.formats.opening import open_source
    from nearwise.options.files import ReadOptions

    opened = open_source(path, ReadOptions(header=False))
    table = opened.read(frozenset(opened.names))
    columns = [table.text(name).to_list() for name in table.names]
    coded = [cells for cells in columns if 2 * sum(map(bool, map(_CODE.fullmatch, cells))) >= len(cells)]
    if len(coded) > 1 and len(table) > 1:
        raise InputError(
            f"{path} has {len(coded)} columns of digits. Keep only the codes, one a line, without spaces."
        )
    for cells in coded:
        first = next(row for row, cell in enumerate(cells) if _CODE.fullmatch(cell))
        for row, cell in enumerate(cells[first:], first):
            if _CODE.fullmatch(cell):
                yield cell
            elif cell:
                raise InputError(f"{table.where(row)}: {cell[:40]!r} is not a code. A code has only digits.")
