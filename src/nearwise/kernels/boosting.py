"""Rounds of gradient boosting. Each grows one tree for all the outputs.

`scores` is outputs by rows, and `targets` the same for the rows that teach, which come first. The other rows
are held out: they follow the trees, and move none.
"""

import numpy as np

from nearwise.kernels import octets
from nearwise.kernels.arrays import Int32s, Singles
from nearwise.kernels.compiler import inlined, kernel
from nearwise.kernels.growing import (
    BIN,
    COLUMN,
    GAP,
    GAPS_LEFT,
    LEFT,
    START,
    STOP,
    Bytes,
    Words,
    grow,
    random_below,
)

_ZERO, _ONE = np.float32(0), np.float32(1)
_LEAST_WEIGHT = np.float32(0.05)  # added to a row's curvature, so that one surprising row cannot rule a split
_SETTLED = np.float32(0.1)  # how much a row's curvature counts towards its being drawn, beside its residual


@inlined
def _exp(x: np.float32) -> np.float32:
    """A short series, squared eight times. Unlike the library's it vectorises, and is the same everywhere."""
    x = x if x < np.float32(40) else np.float32(40)
    x = (x if x > np.float32(-40) else np.float32(-40)) * np.float32(1 / 256)
    x = _ONE + x * (_ONE + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
    for _ in range(8):
        x *= x
    return x


@kernel
def boost_rounds(
    bins: Bytes, targets: Singles, importance: Singles, scores: Singles, softmax: bool,
    rate: np.float32, l2: np.float32, least: np.float32, sample: np.float32, tried: int,
    luck: Singles, mixes: Singles,
    trees: Int32s, steps: Singles,
    fitted: Singles, weights: Singles, needs: Singles, drawn: Int32s, stats: Singles, reached: Bytes,
    gains: Singles, sums: Singles, words: Words, order: Int32s,
) -> None:  # fmt: skip
    """Fill `trees`, which is rounds by nodes by fields, and `steps`, rounds by outputs and a count by nodes.

    The loss is the log loss of the scores' `softmax`, in which a single output stands against 0, or else the
    squared error. A tree grows on about `sample` rows, drawn by how much they have to teach and weighed back
    (Ibragimov and Gusev, 2019). Its leaves then take a Newton step on all the rows. `luck` holds two uniform
    numbers a row. `mixes` has a line for each round and output: the output's part in each of the tree's
    targets. `importance` weighs the rows, and `least` is as in `grow`. The arrays from `fitted` on are room
    to work in. A tree has at most 255 nodes.
    """
    outputs, count = targets.shape
    for turn in range(len(trees)):
        for row in range(count):
            weights[row], needs[row] = _ZERO, _ONE if outputs == 1 else _ZERO
        for output in range(outputs):
            for row in range(count):
                fitted[output, row] = _exp(scores[output, row]) if softmax else scores[output, row]
                needs[row] += fitted[output, row]
        for output in range(outputs if softmax else 0):
            for row in range(count):
                fitted[output, row] /= needs[row]
        for row in range(count):
            needs[row] = _ZERO
        for output in range(outputs):
            for row in range(count):
                value = fitted[output, row]
                residual = targets[output, row] - value
                needs[row] += residual * residual
                weights[row] += value * (_ONE - value) if softmax else _ONE
        for row in range(count):
            needs[row] = np.sqrt(needs[row] + _SETTLED * weights[row] * weights[row]) + np.float32(1e-9)
            needs[row] *= importance[row]
        total = 0.0
        for row in range(count):
            total += needs[row]
        scale, shift, taken = np.float32(sample / total), np.uint64(random_below(words, count)), np.uint64(0)
        for row in range(count):
            drawn[taken] = row
            taken += np.uint64(luck[np.uint64(row) + shift] < needs[row] * scale)
        taken += np.uint64(taken == 0)
        for at in range(taken):
            one = np.uint32(drawn[at])
            chance = needs[one] * scale
            back = importance[one] / chance if chance < _ONE else importance[one]
            octets.clear(stats, at)
            for output in range(outputs):
                residual = targets[output, one] - fitted[output, one]
                octets.add(stats, at, mixes, turn * outputs + output, residual * back)
            stats[at, 0] = (weights[one] + _LEAST_WEIGHT) * back

        nodes = trees[turn]
        nodes[0, START], nodes[0, STOP] = 0, taken
        made = grow(bins, drawn, stats, nodes, gains, 1, tried, least, True, sums, words, order)
        for row in range(len(reached)):
            reached[row] = 0
        for node in range(made):  # a pass without branches for each split; parents come before children
            if nodes[node, LEFT]:
                here = np.uint8(node)
                left = np.uint8(nodes[node, LEFT])
                column = np.uint32(nodes[node, COLUMN])
                above, highest = np.uint8(nodes[node, BIN]), np.uint8(GAP - nodes[node, GAPS_LEFT])
                for row in range(len(reached)):
                    right = (bins[column, row] > above) & (bins[column, row] <= highest)
                    reached[row] = np.uint8(left + right) if reached[row] == here else reached[row]

        for output in range(outputs):
            for node in range(made):
                stats[node, 0], stats[node, 1], stats[node, 2] = _ZERO, l2, _ZERO
            for row in range(count):
                value, leaf = fitted[output, row], reached[row]
                stats[leaf, 0] += (targets[output, row] - value) * importance[row]
                stats[leaf, 1] += (value * (_ONE - value) if softmax else _ONE) * importance[row]
                stats[leaf, 2] += _ONE
            for node in range(made):
                gains[node] = rate * stats[node, 0] / stats[node, 1]
                steps[turn, output, node], steps[turn, outputs, node] = gains[node], stats[node, 2]
            for row in range(len(reached)):
                scores[output, row] += gains[reached[row]]
