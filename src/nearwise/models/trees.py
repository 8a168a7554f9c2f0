"""Decision trees as plain arrays, and the kernel that applies them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels import octets
from nearwise.kernels.arrays import Floats, Int32s, Int64s, Singles
from nearwise.kernels.compiler import compact_kernel, read_only
from nearwise.kernels.growing import BIN, COLUMN, GAPS_LEFT, LEFT, PLACE, SIZE
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime import pool

LEAF = -1
ROWS_A_JOB = 2048
"""Rows that stay in the processor's cache while every tree passes over them."""


def mixes(trees: int, outputs: int, random: np.random.Generator) -> Singles:
    """Trees by outputs by the lanes of a line of `stats`: each output's part in the targets of each tree.

    A tree takes seven targets, after the weight. Of more outputs it gets random mixtures.
    """
    mixed = np.zeros((trees, outputs, octets.WIDTH), np.float32)
    few = outputs < octets.WIDTH
    mixed[:, :, 1:] = np.eye(outputs, octets.WIDTH - 1) if few else random.normal(size=mixed[:, :, 1:].shape)
    return mixed


class Grown(NamedTuple):
    """Trees as `kernels.growing` leaves them, with every `PLACE` counted from the first tree's root."""

    nodes: Int32s
    roots: Int64s

    @classmethod
    def of_single_trees(cls, nodes: Int32s, counts: Int64s) -> Self:
        """Join trees that were grown one at a time, given their nodes end to end and how many each has."""
        roots = np.cumsum(counts) - counts
        starts = np.repeat(roots, counts).astype(np.int32)
        nodes[:, PLACE] += starts
        nodes[:, LEFT] += starts * (nodes[:, LEFT] > 0)
        return cls(nodes, roots)


class Trees(NamedTuple):
    """All the trees' nodes, depth first, so that a node's left child is the next node."""

    roots: Int32s
    columns: Int32s
    """The column that a node tests, or `LEAF`."""
    thresholds: NDArray[np.float32]
    """A value at or below it goes left."""
    gaps_left: NDArray[np.bool_]
    links: Int32s
    """A node's right child, or a leaf's row of `shares`."""
    shares: Floats
    """What a leaf adds to each of a row's totals. Leaves may share a row."""
    sizes: NDArray[np.float32]
    """The weight of the training rows that reached a node."""

    @classmethod
    def of(cls, grown: Grown, edges: Singles, links: Int64s, shares: Floats, weights: Singles) -> Self:
        """`links` and `weights` give each leaf's row of `shares` and its size, in the order of `grown`."""
        nodes, count = grown.nodes, len(grown.nodes)
        leaves = nodes[:, LEFT] == 0
        inner, ends = nodes[~leaves], nodes[leaves, PLACE]
        places, columns = inner[:, PLACE], np.full(count, LEAF, np.int32)
        thresholds, gaps_left = np.zeros(count, np.float32), np.zeros(count, np.bool_)
        columns[places], gaps_left[places] = inner[:, COLUMN], inner[:, GAPS_LEFT]
        thresholds[places] = edges[inner[:, COLUMN], inner[:, BIN]]
        linked, before, sizes = np.empty(count, np.int32), np.zeros(count + 1), np.empty(count, np.float32)
        linked[places], linked[ends] = nodes[inner[:, LEFT] + 1, PLACE], links
        before[ends + 1] = weights
        # A subtree's nodes lie together, so its weight is a difference of these sums.
        before = before.cumsum()
        sizes[nodes[:, PLACE]] = before[nodes[:, PLACE] + nodes[:, SIZE]] - before[nodes[:, PLACE]]
        return cls(nodes[grown.roots, PLACE], columns, thresholds, gaps_left, linked, shares, sizes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        moved, nodes, shares = [], 0, 0
        for part in parts:
            links = part.links + np.where(part.columns == LEAF, np.int32(shares), np.int32(nodes))
            moved.append(part._replace(roots=part.roots + np.int32(nodes), links=links))
            nodes, shares = nodes + len(links), shares + len(part.shares)
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def importances(self, width: int) -> Floats:
        """For each of `width` columns, the variance that its splits add to the training rows' totals."""
        columns, links, sizes = map(read_only, (self.columns, self.links, self.sizes))
        inner = np.flatnonzero(columns != LEAF)
        left, right, gains = self.sizes[inner + 1], self.sizes[self.links[inner]], np.zeros(len(inner))
        for values in self.shares.T[: octets.WIDTH]:
            means = _node_means(columns, links, sizes, values.copy())
            gains += (means[inner + 1] - means[self.links[inner]]) ** 2
        variances = gains * left * right / np.maximum(left + right, 1)
        return np.bincount(self.columns[inner], variances, width).astype(np.float64)

    def totals(self, rows: NDArray[np.float32]) -> Floats:
        """For each row, the sum of the leaves that it reaches."""
        totals = np.zeros((len(rows), self.shares.shape[1]))
        roots, columns, thresholds, gaps_left, links, shares, _ = map(read_only, self)
        for span in pool.spans(len(rows), ROWS_A_JOB):
            pool.checkpoint()
            block, reached = read_only(rows[span]), np.empty((2, ROWS_A_JOB), np.uint32)
            _walk(block, roots, columns, thresholds, gaps_left, links, shares, reached, totals[span])
        return totals

    def contributions(self, rows: NDArray[np.float32], answers: Int32s, scoring: Floats) -> Floats:
        """Credit each split on a row's paths, by its column, with the change in the expected score.

        The score of answer `a` is the totals times `scoring[a]`.
        """
        credits = np.zeros(rows.shape)
        roots, columns, thresholds, gaps_left, links, _, sizes = map(read_only, self)
        for answer in np.unique(answers):
            own = np.flatnonzero(answers == answer)
            means = _node_means(columns, links, sizes, self.shares @ scoring[answer])
            blocks = [rows[own[span]] for span in pool.spans(len(own), ROWS_A_JOB // 4)]
            credit = partial(_credits, roots, columns, thresholds, gaps_left, links, means)
            credits[own] = np.vstack(pool.run(credit, blocks))
        return credits

    @classmethod
    def restore(cls, arrays: Arrays, width: int, shares: Floats) -> Self:
        """Check a file's trees over rows of `width` columns. The caller has checked the `shares`."""
        columns = checked(arrays, "columns", np.int32, (None,), LEAF, width - 1)
        nodes = len(columns)
        arrays = {"sizes": np.ones(nodes, np.float32), **arrays}  # without any, both sides count alike
        trees = cls(
            checked(arrays, "roots", np.int32, (None,), 0, nodes - 1),
            columns,
            checked(arrays, "thresholds", np.float32, (nodes,)),
            checked(arrays, "gaps_left", np.bool_, (nodes,)),
            checked(arrays, "links", np.int32, (nodes,), 0),
            shares,
            checked(arrays, "sizes", np.float32, (nodes,), 0),
        )
        # Every step goes forward and stays within its own tree, so a walk is short and ends at a leaf.
        inner = np.flatnonzero(columns != LEAF)
        ends = np.append(trees.roots, nodes)
        if (
            not len(trees.roots)
            or (np.diff(ends) <= 0).any()
            or (trees.links[inner] <= inner).any()
            or (trees.links[inner] >= ends[np.searchsorted(ends, inner, "right")]).any()
            or (trees.links[columns == LEAF] >= len(shares)).any()
        ):
            raise InputError("its nodes do not form trees")
        return trees


@compact_kernel
def _walk(
    rows: NDArray[np.float32],
    roots: Int32s,
    columns: Int32s,
    thresholds: NDArray[np.float32],
    gaps_left: NDArray[np.bool_],
    links: Int32s,
    shares: Floats,
    reached: NDArray[np.uint32],
    totals: Floats,
) -> None:
    """Add each row's leaves to its totals, a tree at a time so that the tree stays in the cache.

    The rows go down together, a level a pass, with no branch that depends on a value: the processor overlaps
    their steps, and has nothing to guess. Unsigned positions spare Numba's check for negative ones.
    """
    nodes, descending = reached[0], reached[1]
    for root in roots:
        for row in range(len(rows)):
            nodes[row], descending[row] = root, row
        count = 0 if columns[root] == LEAF else len(rows)
        while count:
            kept = np.uint64(0)
            for place in range(count):
                at = descending[place]
                node = nodes[at]
                value = rows[at, np.uint32(columns[node])]
                left = np.int32((value <= thresholds[node]) | ((value != value) & gaps_left[node]))
                child = np.uint32(links[node] + left * (np.int32(node) + 1 - links[node]))
                nodes[at], descending[kept] = child, at
                kept += np.uint64(columns[child] != LEAF)
            count = int(np.int64(kept))
        for row in range(len(rows)):
            leaf = np.uint32(links[nodes[row]])
            for label in range(shares.shape[1]):
                totals[row, label] += shares[leaf, label]


@compact_kernel
def _node_means(columns: Int32s, links: Int32s, sizes: NDArray[np.float32], leaves: Floats) -> Floats:
    """The mean score of the leaves under each node. Children come after their parent."""
    means = np.empty(len(columns))
    for node in range(len(columns) - 1, -1, -1):
        if columns[node] == LEAF:
            means[node] = leaves[links[node]]
        else:
            left, right = node + 1, links[node]
            share = sizes[left] / max(sizes[left] + sizes[right], 1e-30)
            means[node] = share * means[left] + (1 - share) * means[right]
    return means


@compact_kernel
def _credits(
    roots: Int32s,
    columns: Int32s,
    thresholds: NDArray[np.float32],
    gaps_left: NDArray[np.bool_],
    links: Int32s,
    means: Floats,
    rows: NDArray[np.float32],
) -> Floats:
    credits = np.zeros(rows.shape)
    for root in roots:
        for row in range(len(rows)):
            node = root
            while columns[node] != LEAF:
                value = rows[row, columns[node]]
                left = value <= thresholds[node] or (value != value and gaps_left[node])
                child = node + 1 if left else links[node]
                credits[row, columns[node]] += means[child] - means[node]
                node = child
    return credits
