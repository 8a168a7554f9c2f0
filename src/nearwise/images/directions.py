"""How much edge faces each direction near each point of a lattice."""

from functools import cache

import numpy as np

from nearwise.kernels.arrays import Singles
from nearwise.kernels.compiler import kernel

_REACH = 0.45
"""The standard deviation of a lattice point's window, in lattice steps."""
_GRAIN = np.float32(0.2)
"""Edges count as the square root of their strength, but those below this (of a full edge's 4) for less."""


def edge_sums(strip: Singles, directions: int, lattice: int) -> Singles:
    """A row for each canvas of a strip. Each edge is split between the two directions nearest its own."""
    side, count, _ = strip.shape
    slopes = np.zeros((2, side - 2, count * side), np.float32)
    _slopes(strip.reshape(side, -1), slopes[0], slopes[1])
    sums = np.zeros((lattice, directions * lattice * count), np.float32)
    _pool(slopes[0], slopes[1], _compass(directions), _windows(side - 2, lattice), sums)
    return np.ascontiguousarray(sums.reshape(-1, count).T)


@cache
def _compass(directions: int) -> Singles:
    """For each direction, two linear forms. The lesser, if positive, is a vector's part in that direction.

    Like the windows, they are rounded so that the last bit of a platform's sine cannot reach the features.
    """
    step = 2 * np.pi / directions
    before, after = ((np.arange(directions) + turn) * step for turn in (-1, 1))
    forms = [np.cos(before), -np.sin(before), -np.cos(after), np.sin(after)]
    return np.asarray(np.round(np.stack(forms, axis=1) / np.sin(step), 5), np.float32)


@cache
def _windows(side: int, lattice: int) -> Singles:
    offsets = (np.arange(side) + 0.5) * lattice / side - np.arange(lattice)[:, None] - 0.5
    return np.asarray(np.round(np.maximum(np.exp(-0.5 * (offsets / _REACH) ** 2) - 0.02, 0), 5), np.float32)


@kernel
def _slopes(strip: Singles, down: Singles, across: Singles) -> None:
    """Sobel's slopes. The last two columns of each canvas mix it with the next, and are never read."""
    for y in range(len(down)):
        above, level, below = strip[y], strip[y + 1], strip[y + 2]
        for x in range(len(level) - 2):
            rising, falling = above[x + 2] - below[x], below[x + 2] - above[x]
            dy = falling - rising + np.float32(2) * (below[x + 1] - above[x + 1])
            dx = falling + rising + np.float32(2) * (level[x + 2] - level[x])
            gain = np.float32(1) / np.sqrt(np.sqrt(dy * dy + dx * dx) + _GRAIN)
            down[y, x], across[y, x] = dy * gain, dx * gain


@kernel
def _pool(down: Singles, across: Singles, compass: Singles, windows: Singles, sums: Singles) -> None:
    """Slopes are [row, canvas * column]; `sums` is [lattice column, direction * lattice row * canvas]."""
    lattice, side = windows.shape
    length = down.shape[1]
    size = lattice * length // (side + 2)
    part = np.zeros(length + size, np.float32)
    for direction in range(len(compass)):
        a, b = compass[direction, 0], compass[direction, 1]
        c, d = compass[direction, 2], compass[direction, 3]
        bands = np.zeros(lattice * length, np.float32)
        for y in range(side):
            for x in range(length):
                one, other = a * down[y, x] + b * across[y, x], c * down[y, x] + d * across[y, x]
                lesser = one if one < other else other
                part[x] = lesser if lesser > 0 else np.float32(0)
            for row in range(lattice):
                weight, band = windows[row, y], bands[row * length :]
                if weight:
                    for x in range(length):
                        band[x] += weight * part[x]
        for x in range(side):
            for i in range(size):
                part[i] = bands[np.uint64(i * (side + 2) + x)]
            for column in range(lattice):
                weight, total = windows[column, x], sums[column, direction * size :]
                if weight:
                    for i in range(size):
                        total[i] += weight * part[i]
