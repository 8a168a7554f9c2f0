"""The quick way through clean rows of whole numbers up to 255, which is how pixels come."""

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels import pool
from nearwise.kernels.compiler import kernel

_PIECE_BYTES = 1 << 20


def read_bytes(data: bytes, delimiter: str, width: int) -> NDArray[np.uint8] | None:
    """The rows of `data`, which ends with a line break. None unless each line is `width` such numbers."""
    cuts = [0]
    while cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(data))
    text = np.frombuffer(data, np.uint8)

    def read(piece: int) -> NDArray[np.uint8] | None:
        lines = text[cuts[piece] : cuts[piece + 1]]
        values = np.empty(len(lines), np.uint8)
        count = _scan(lines, ord(delimiter), width, values)
        return None if count < 0 else values[:count]

    pieces = [piece for piece in pool.run(read, range(len(cuts) - 1)) if piece is not None]
    return np.concatenate(pieces).reshape(-1, width) if len(pieces) == len(cuts) - 1 else None


@kernel
def _scan(text: NDArray[np.uint8], delimiter: int, width: int, values: NDArray[np.uint8]) -> int:
    """Write the numbers row after row and return their count, or -1. `values` is as long as `text`.

    Only line ends branch: the lengths of pixel values are too irregular to predict.
    """
    count = row_end = value = digits = wrong = 0
    for at in range(len(text)):
        byte = np.int64(text[at])
        if byte < 14 and byte != delimiter:
            if byte == 13 and at + 1 < len(text) and text[at + 1] == 10:
                continue
            row_end += width
            if byte != 10 or wrong or count + 1 != row_end:
                return -1
            byte = np.int64(delimiter)
        is_digit = np.int64(np.uint64(byte - 48) < np.uint64(10))
        leading_zero = (digits > 0) & (value == 0)
        wrong |= (is_digit & leading_zero) | ((1 - is_digit) & ((byte != delimiter) | (digits == 0)))
        values[np.uint64(count)] = value
        value = (value * 10 + byte - 48) & -is_digit
        digits = is_digit
        wrong |= value >> 8
        count += 1 - is_digit
    return -1 if wrong else count
