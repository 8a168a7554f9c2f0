"""The quick way through clean rows of whole numbers up to 255, which is how pixels come."""

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import kernel
from nearwise.runtime import pool

Bytes = NDArray[np.uint8]

_PIECE_BYTES = 1 << 18
"""The text that one job parses. With the two arrays made from it, it fits in a core's cache."""


def read_bytes(data: bytes, delimiter: str, width: int) -> Bytes | None:
    """The rows of `data`, which ends with a line break. None unless each line is `width` such numbers."""
    cuts = [0]
    while cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(data))

    def read(piece: int) -> Bytes | None:
        text = np.frombuffer(b"\n\n\n" + memoryview(data)[cuts[piece] : cuts[piece + 1]], np.uint8)
        values, ends = np.empty((2, len(text) - 3), np.uint8)
        if _mark(text[3:], text[2:], text[1:], text, ord(delimiter), values, ends):
            return None
        count = _gather(values, ends, width)
        return None if count < 0 else values[:count].copy()

    pieces = [piece for piece in pool.run(read, range(len(cuts) - 1)) if piece is not None]
    return np.concatenate(pieces).reshape(-1, width) if len(pieces) == len(cuts) - 1 else None


@kernel
def _mark(
    text: Bytes, ones: Bytes, tens: Bytes, hundreds: Bytes, delimiter: int, values: Bytes, ends: Bytes
) -> bool:
    """For each byte, the number that would end there, and in `ends` 1 if one does, plus 2 at a line's end.

    `ones`, `tens` and `hundreds` are `text` from one, two and three bytes earlier. With no branch and no
    carry from byte to byte, the loop runs on vectors. Returns whether anything is not such a number.
    """
    wrong = False
    for at in range(len(text)):
        byte = text[at]
        a, b, c = np.uint8(ones[at] - 48), np.uint8(tens[at] - 48), np.uint8(hundreds[at] - 48)
        digit, one, two, three = np.uint8(byte - 48) < 10, a < 10, b < 10, (b < 10) & (c < 10)
        value = np.uint16(a + (b if two else 0) * 10 + (c if three else 0) * 100)
        end = one & ((byte == np.uint8(delimiter)) | (byte == 10) | (byte == 13))
        after_return = ones[at] == 13
        wrong |= ~(digit | end | after_return) | (after_return & (byte != 10)) | (end & (value > 255))
        wrong |= digit & ((one & three) | ((a == 0) & ~two))  # a fourth digit, or a leading zero
        values[at] = value
        ends[at] = end + 2 * (byte == 10)
    return wrong


@kernel
def _gather(values: Bytes, ends: Bytes, width: int) -> int:
    """Move the numbers to the front of `values` and count them; -1 if a line has too few or many."""
    count = row_end = 0
    for at in range(len(ends)):
        end = ends[at]
        values[np.uint64(count)] = values[at]
        count += end & 1
        if end > 1:
            row_end += width
            if count != row_end:
                return -1
    return count
