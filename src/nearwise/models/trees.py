"""Decision trees as plain arrays, and the kernel that applies them. scikit-learn grows them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.kernels.compiler import compact_kernel, read_only
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime import pool

LEAF = -1
ROWS_A_JOB = 2048
"""Rows that stay in the processor's cache while every tree passes over them."""

GrownTree = Any
"""The `tree_` of a fitted scikit-learn tree, which carries no types."""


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
    def of(cls, grown: Sequence[GrownTree], leaves: Sequence[Int64s], shares: Floats) -> Self:
        """`leaves` gives, for each tree, the row of `shares` of each of its leaves, by rising node number."""
        starts = np.cumsum([0] + [tree.node_count for tree in grown])
        order, links = [], []
        for tree, rows, start in zip(grown, leaves, starts, strict=False):
            nodes = _depth_first(tree)
            link = np.argsort(nodes)[tree.children_right] + start
            link[tree.children_left < 0] = rows
            order.append(nodes + start)
            links.append(link)
        positions = np.concatenate(order)

        def joined(name: str) -> NDArray[Any]:
            values: NDArray[Any] = np.concatenate([getattr(tree, name) for tree in grown])[positions]
            return values

        # Rounded down, a threshold parts float32 values as before. One that parts off gaps is infinite.
        exact = np.minimum(joined("threshold"), np.finfo(np.float32).max)
        thresholds = exact.astype(np.float32)
        np.nextafter(thresholds, np.float32(-np.inf), out=thresholds, where=thresholds > exact)
        return cls(
            starts[:-1].astype(np.int32),
            np.maximum(joined("feature"), LEAF).astype(np.int32),
            thresholds,
            joined("missing_go_to_left").astype(np.bool_),
            np.concatenate(links)[positions].astype(np.int32),
            shares,
            joined("weighted_n_node_samples").astype(np.float32),
        )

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
            credits[own] = np.vstack(
                pool.run(partial(_credits, roots, columns, thresholds, gaps_left, links, means), blocks)
            )
        return credits

    @classmethod
    def restore(cls, arrays: Arrays, width: int, shares: Floats) -> Self:
        """Check a file's trees over rows of `width` columns. The caller has checked the `shares`."""
        columns = checked(arrays, "columns", np.int32, (None,), LEAF, width - 1)
        nodes = len(columns)
        trees = cls(
            checked(arrays, "roots", np.int32, (None,), 0, nodes - 1),
            columns,
            checked(arrays, "thresholds", np.float32, (nodes,)),
            checked(arrays, "gaps_left", np.bool_, (nodes,)),
            checked(arrays, "links", np.int32, (nodes,), 0),
            shares,
            # A file without sizes counts both sides of a split alike.
            checked(arrays, "sizes", np.float32, (nodes,), 0)
            if "sizes" in arrays
            else np.ones(nodes, np.float32),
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


def _depth_first(tree: GrownTree) -> Int64s:
    """A tree's nodes, depth first. One that was grown best leaf first numbers them otherwise."""
    inner = np.flatnonzero(tree.children_left >= 0)
    if (tree.children_left[inner] == inner + 1).all():
        return np.arange(tree.node_count)
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += right[node], left[node]
    return np.array(order)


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
