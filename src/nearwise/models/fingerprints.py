"""Recognising a row that has been seen before, by a 64-bit hash of its values."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.storage.arrays import Arrays, shaped
from nearwise.runtime import pool
from nearwise.tables.features import Features

Hashes = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_BYTES_A_JOB = 1 << 21


def fingerprints(features: Features) -> Hashes:
    """Each row's 32-bit words times fixed odd factors, summed. Model files hold these: do not change it."""
    values = features.values
    row_bytes = values.shape[1] * values.itemsize
    factors = np.arange(1, -(-row_bytes // 4) + 1, dtype=np.uint64) * _GOLDEN
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):  # SplitMix64
        factors = (factors ^ (factors >> np.uint64(shift))) * np.uint64(multiplier)
    hashes = np.empty(len(values), np.uint64)

    def digest(span: slice) -> None:
        rows = values[span]
        if rows.dtype.kind == "f":  # zero and NaN each have several spellings in bits
            rows = np.where(rows == rows, rows + 0, np.nan)
        cells = np.ascontiguousarray(rows).view(np.uint8)
        words = (np.pad(cells, [(0, 0), (0, -row_bytes % 4)]) if row_bytes % 4 else cells).view("<u4")
        hashes[span] = np.einsum("ij,j->i", words, factors | np.uint64(1))

    pool.run(digest, pool.spans(len(values), _BYTES_A_JOB, row_bytes))
    for strings in features.texts.values():
        sums = np.array([zlib.crc32(text.encode(errors="replace")) for text in strings], np.uint64)
        hashes = (hashes + sums) * _GOLDEN
    return hashes


@dataclass(frozen=True, eq=False)
class KnownRows:
    """The training rows' fingerprints, sorted, and the number type in which they were taken."""

    hashes: Hashes
    dtype: np.dtype[Any]

    @cached_property
    def repeated(self) -> float:
        """The share of the training rows that another one repeats by chance, as a new row then may."""
        same = self.hashes[1:] == self.hashes[:-1]
        return float(np.mean(np.append(same, False) | np.append(False, same)))

    def among(self, features: Features) -> NDArray[np.bool_]:
        """Which of these rows are identical to a training row."""
        values = features.values
        with np.errstate(invalid="ignore", over="ignore"):
            cast = values.astype(self.dtype, copy=False)
        hashes = fingerprints(replace(features, values=cast))
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        known: NDArray[np.bool_] = self.hashes[places] == hashes
        if cast is not values:  # a row that the cast has changed was no training row
            before, after = values[known], cast[known]
            known[known] = ((before == after) | ((before != before) & (after != after))).all(axis=1)
        return known

    def arrays(self) -> Arrays:
        return {"fingerprints": self.hashes, "fingerprint_type": np.empty(0, self.dtype)}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self | None:
        if "fingerprints" not in arrays:
            return None
        hashes = shaped(arrays, "fingerprints", np.uint64, (None,))
        if not len(hashes):
            raise InputError('the array "fingerprints" is empty')
        return cls(hashes, shaped(arrays, "fingerprint_type", np.generic, (0,)).dtype)
