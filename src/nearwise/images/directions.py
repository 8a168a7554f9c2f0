"""How much edge runs in each direction near each point of a lattice."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import kernel

Strip = NDArray[np.float32]


def gradient(strip: Strip) -> tuple[Strip, Strip]:
    """Sobel's slopes down and across. Each canvas loses its outermost pixels."""
    smooth, slope = strip[:-2] + strip[2:] + 2 * strip[1:-1], strip[2:] - strip[:-2]
    return slope[..., :-2] + slope[..., 2:] + 2 * slope[..., 1:-1], smooth[..., 2:] - smooth[..., :-2]


def pool(down: Strip, across: Strip, directions: int, lattice: int, reach: float = 0.45) -> Strip:
    """A row for each canvas: its vectors, split between the two nearest directions and summed in windows."""
    side, count, _ = down.shape
    pooled = np.zeros((lattice, directions, lattice, count), np.float32)
    _pool(
        down.reshape(side, -1),
        across.reshape(side, -1),
        _compass(directions),
        _windows(side, lattice, reach),
        pooled,
    )
    return np.ascontiguousarray(pooled.reshape(-1, count).T)


@cache
def _compass(directions: int) -> NDArray[np.float32]:
    """For each direction, the two linear forms whose lesser is a vector's part in it, where positive."""
    step = 2 * np.pi / directions
    before, after = (np.arange(directions) + turn for turn in (-1, 1))
    forms = [np.cos(before * step), -np.sin(before * step), -np.cos(after * step), np.sin(after * step)]
    return np.round(np.stack(forms, axis=1) / np.sin(step), 5).astype(np.float32)


@cache
def _windows(side: int, lattice: int, reach: float) -> NDArray[np.float32]:
    offsets = (np.arange(side) + 0.5) * lattice / side - np.arange(lattice)[:, None] - 0.5
    return np.round(np.maximum(np.exp(-0.5 * (offsets / reach) ** 2) - 0.02, 0), 5).astype(np.float32)


@kernel
def _pool(down: Strip, across: Strip, compass: Strip, windows: Strip, pooled: Strip) -> None:
    """`down` and `across` are [row, canvas * column]; `pooled` is [lattice column, direction, lattice row, canvas]."""
    lattice, side = windows.shape
    length, count = down.shape[1], pooled.shape[3]
    part = np.zeros(length, np.float32)
    for direction in range(len(compass)):
        a, b = compass[direction, 0], compass[direction, 1]
        c, d = compass[direction, 2], compass[direction, 3]
        bands = np.zeros((lattice, length), np.float32)
        for y in range(side):
            for x in range(length):
                lesser = min(a * down[y, x] + b * across[y, x], c * down[y, x] + d * across[y, x])
                part[x] = max(lesser, np.float32(0))
            for row in range(lattice):
                weight = windows[row, y]
                if weight:
                    for x in range(length):
                        bands[row, x] += weight * part[x]
        for row in range(lattice):
            for x in range(side):
                for i in range(count):
                    part[i] = bands[row, i * side + x]
                for column in range(lattice):
                    weight = windows[column, x]
                    if weight:
                        for i in range(count):
                            pooled[column, direction, row, i] += weight * part[i]
