"""The sizes that a Parquet file declares in its footer, which Polars reads but does not show.

The footer is a struct in Thrift's compact protocol, whose fields go by the numbers in parquet.thrift.
"""

import io
from pathlib import Path
from typing import IO, Any

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_ROW_GROUPS, _COLUMNS, _META_DATA, _NUM_VALUES, _TOTAL_UNCOMPRESSED_SIZE = 4, 1, 3, 5, 6


def declared_size(path: Path) -> tuple[int, int]:
    """How many values the file holds, counting each item of a list, and the bytes of its pages, unpacked."""
    with path.open("rb") as file:
        file.seek(-8, io.SEEK_END)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), io.SEEK_END)
        footer = _value(file, _STRUCT)
    chunks = [chunk[_META_DATA] for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS]]
    return sum(one[_NUM_VALUES] for one in chunks), sum(one[_TOTAL_UNCOMPRESSED_SIZE] for one in chunks)


def _value(file: IO[bytes], kind: int) -> Any:
    """Read a whole number, a list, or a struct as a dictionary. Other values are skipped."""
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(file)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind in (_LIST, _SET):
        count, item = divmod(file.read(1)[0], 16)
        return [_value(file, item) for _ in range(_varint(file) if count == 15 else count)]
    if kind == _STRUCT:
        fields, number = {}, 0
        while header := file.read(1)[0]:
            step, kind = divmod(header, 16)
            number = number + step if step else _value(file, _I16)
            if kind not in (_TRUE, _FALSE):  # the header holds the value
                fields[number] = _value(file, kind)
        return fields
    size = _varint(file) if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
    file.seek(size, io.SEEK_CUR)
    return None


def _varint(file: IO[bytes]) -> int:
    value = shift = 0
    while (byte := file.read(1)[0]) > 127:
        value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift
