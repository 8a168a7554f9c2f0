"""Growing a regression tree on byte-sized bins, for forests and for boosting.

`bins` is columns by rows. A tree learns from the rows listed in `drawn`, and `stats` holds a line for each:
its weight, then up to seven targets times that weight. A split is worth the weighted squared error that it
removes, which for the indicators of classes is Gini's criterion. Growing reorders both arrays, so that each
node's rows lie together.

`nodes` has a line for each node, in the order of their making, with the fields named below.
"""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels import octets
from nearwise.kernels.arrays import Int32s, Singles
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.intrinsics import lowest_bit

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

GAP = 255
"""The bin of a gap. Values have the bins below it."""

START, STOP, COLUMN, BIN, GAPS_LEFT, LEFT, SIZE, PLACE = range(FIELDS := 8)
"""A node's span of `drawn`; its split, which sends the bins up to BIN left; its left child, which the right
one follows, or 0 in a leaf; the nodes in its subtree; and its position among the nodes taken depth first."""

_TOTAL, _MEAN, _BELOW, _WITH_GAPS = range(GAP + 1, GAP + 5)  # lines of `sums`, after one for each bin
_RANDOM = 4  # of `words`, after a bit for each bin that has rows
_MADE, _PLANNED, _SPLIT = range(5, 8)  # of `words`: how far a paused `grow` has come
_WORK = 1 << 24  # rows times columns tried, after which `grow` pauses: a few hundredths of a second
_LOOKS = 4  # for each column that a full-grown tree is to try
_ONE = np.float32(1)
_int = cast(type[int], np.int64)  # in a kernel, `int` would leave an unsigned number unsigned


def workspace(columns: int, seed: int) -> tuple[Singles, Words, Int32s]:
    """`sums`, `words` and `order`: a histogram, the state of growing, and the columns in order of trial."""
    words = np.array([0] * _RANDOM + [seed, 0, 0, 0], np.uint64)
    return np.zeros((_WITH_GAPS + 1, octets.WIDTH), np.float32), words, np.arange(columns, dtype=np.int32)


@inlined
def random_below(words: Words, limit: int) -> int:
    """Knuth's linear congruential generator, of which only the high bits are used."""
    words[_RANDOM] = words[_RANDOM] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return _int((words[_RANDOM] >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@inlined
def _gain(sums: Singles, left: int, least: np.float32) -> np.float32:
    """The error removed by parting the rows summed in that line from the others, over the node's weight."""
    whole, weight = sums[_TOTAL, 0], sums[left, 0]
    gain: np.float32 = octets.deviation(sums, left, sums, _MEAN)
    # The small term keeps rounding errors from making much of a side that weighs next to nothing.
    return gain / (weight * abs(whole - weight) + np.float32(1e-6) * whole * whole + least * whole)  # type: ignore[no-any-return]


@inlined
def _plan_split(
    bins: Bytes, drawn: Int32s, stats: Singles, nodes: Int32s, node: int, tried: int, looks: int,
    least: np.float32, sums: Singles, words: Words, order: Int32s,
) -> np.float32:  # fmt: skip
    """Note the best split on `tried` random columns that vary. Returns its worth, or below 0 for none.

    Once there is a split, it `looks` at no more than so many columns: in a sparse table few vary.
    """
    start, stop, best = np.uint32(nodes[node, START]), np.uint32(nodes[node, STOP]), -_ONE
    octets.clear(sums, _TOTAL)
    octets.clear(sums, _MEAN)
    octets.add(sums, _MEAN, stats, start, _ONE / stats[start, 0])
    mixed = False
    for at in range(start, stop):
        octets.add(sums, _TOTAL, stats, at, _ONE)
        mixed |= octets.deviation(stats, at, sums, _MEAN) > np.float32(1e-10) * stats[at, 0] * stats[at, 0]
    octets.clear(sums, _MEAN)
    octets.add(sums, _MEAN, sums, _TOTAL, _ONE / sums[_TOTAL, 0])

    place = 0
    while mixed and tried > 0 and place < len(order) and (place < looks or best < 0):
        other = place + random_below(words, len(order) - place)
        column = np.uint32(order[other])
        order[other], order[place] = order[place], column
        place += 1
        first, same = bins[column, np.uint32(drawn[start])], np.uint64(start)
        while same < stop and bins[column, np.uint32(drawn[same])] == first:
            same += np.uint64(1)
        if same == stop:
            continue
        tried -= 1
        for row in range(start, stop):
            value = np.uint64(bins[column, np.uint32(drawn[row])])
            octets.add(sums, value, stats, row, _ONE)
            words[value >> np.uint64(6)] |= np.uint64(1) << (value & np.uint64(63))
        gaps, last = sums[GAP, 0] > 0, -1
        octets.clear(sums, _BELOW)
        for word in range(_RANDOM):
            filled, words[word] = words[word], 0
            while filled:
                now = word * 64 + lowest_bit(filled)
                filled &= filled - np.uint64(1)
                if last >= 0:
                    gain = _gain(sums, _BELOW, least)
                    # Where no gap was seen, one follows the greater part of the rows.
                    left = not gaps and sums[_BELOW, 0] + sums[_BELOW, 0] > sums[_TOTAL, 0]
                    if gaps and now != GAP:
                        octets.clear(sums, _WITH_GAPS)
                        octets.add(sums, _WITH_GAPS, sums, _BELOW, _ONE)
                        octets.add(sums, _WITH_GAPS, sums, GAP, _ONE)
                        turned = _gain(sums, _WITH_GAPS, least)
                        if turned > gain:
                            gain, left = turned, True
                    if gain > best:
                        best, nodes[node, COLUMN], nodes[node, GAPS_LEFT] = gain, column, left
                        nodes[node, BIN] = GAP - 1 if now == GAP else (last + now - 1) >> 1
                octets.add(sums, _BELOW, sums, now, _ONE)
                octets.clear(sums, now)
                last = now
    return best * sums[_TOTAL, 0]  # type: ignore[no-any-return]


@inlined
def grow(
    bins: Bytes, drawn: Int32s, stats: Singles, nodes: Int32s, gains: Singles, roots: int, tried: int,
    least: np.float32, best_first: bool, sums: Singles, words: Words, order: Int32s,
) -> int:  # fmt: skip
    """Split the first `roots` nodes, whose spans are set, until `nodes` is full or no leaf can be split.

    Returns the number of nodes, or 0 if it has paused for Ctrl-C's sake and must be called again. Taking the
    `best_first` matters only if `nodes` does fill up, and it then never pauses. A side of a split that weighs
    about `least`, or less, is worth only part of its gain.
    """
    count, planned, node, work = roots + _int(words[_MADE]), _int(words[_PLANNED]), _int(words[_SPLIT]) - 1, 0
    looks = len(order) if best_first else _LOOKS * tried
    while True:
        while planned < count:
            if work > _WORK and not best_first:
                words[_MADE], words[_PLANNED], words[_SPLIT] = count - roots, planned, node + 1
                return 0
            work += (nodes[planned, STOP] - nodes[planned, START]) * tried
            nodes[planned, LEFT] = 0
            if count + 2 <= len(nodes):
                gains[planned] = _plan_split(
                    bins, drawn, stats, nodes, planned, tried, looks, least, sums, words, order
                )
            planned += 1
        node = 0 if best_first else node + 1
        for other in range(count if best_first else 0):
            node = other if gains[other] > gains[node] else node
        if count + 2 > len(nodes) or node == count or (best_first and gains[node] < 0):
            break
        if gains[node] < 0:
            continue
        start, stop, column = nodes[node, START], nodes[node, STOP], np.uint32(nodes[node, COLUMN])
        middle, highest, gap = np.uint32(start), nodes[node, BIN], GAP if nodes[node, GAPS_LEFT] else -1
        for at in range(np.uint32(start), np.uint32(stop)):
            value = bins[column, np.uint32(drawn[at])]
            drawn[at], drawn[middle] = drawn[middle], drawn[at]
            octets.swap(stats, at, stats, middle)
            middle = np.uint32(middle + np.uint32((value <= highest) | (value == gap)))
        nodes[count, START], nodes[count, STOP] = start, middle
        nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
        nodes[node, LEFT], gains[node] = count, -1
        count += 2

    for node in range(count - 1, -1, -1):
        left = nodes[node, LEFT]
        nodes[node, SIZE] = 1 + nodes[left, SIZE] + nodes[left + 1, SIZE] if left else 1
    for node in range(count):
        if node < roots:
            nodes[node, PLACE] = nodes[node - 1, PLACE] + nodes[node - 1, SIZE] if node else 0
        left = nodes[node, LEFT]
        if left:
            nodes[left, PLACE] = nodes[node, PLACE] + 1
            nodes[left + 1, PLACE] = nodes[left, PLACE] + nodes[left, SIZE]
    return count


@compact_kernel
def grow_whole(
    bins: Bytes, drawn: Int32s, stats: Singles, nodes: Int32s, gains: Singles, roots: int, tried: int,
    sums: Singles, words: Words, order: Int32s,
) -> int:  # fmt: skip
    """Several trees, each until its leaves are pure. `nodes` has room for twice the rows."""
    return grow(bins, drawn, stats, nodes, gains, roots, tried, np.float32(0), False, sums, words, order)
