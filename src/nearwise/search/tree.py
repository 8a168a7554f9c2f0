"""The KD-tree, for few columns. Its leaves give exact keys, so nothing is left to check."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Int64s, Matrix, round_up
from nearwise.kernels.compiler import read_only
from nearwise.kernels.lanes import LANES
from nearwise.kernels.tree_build import enclose, split
from nearwise.kernels.tree_search import search_tree
from nearwise.runtime import pool
from nearwise.search.neighbours import Neighbours
from nearwise.search.panels import aligned
from nearwise.search.refinement import BlockResult, SearchRequest, require_room
from nearwise.search.space import Space

TREE_COLUMNS = 8
"""The most columns that the tree takes. With more, a scan of bytes is quicker on all but very many rows."""

# Points that one thread puts in order: from about 0.2 ms, which repays handing them over, to about 20 ms.
_LEAST_SHARE, _MOST_SHARE = 2**13, 2**19


def _in_tree_order(rows: Matrix, weights: Floats) -> tuple[Matrix, Int32s]:
    """The `points` and `members` of `kernels.tree_build`."""
    count, padded = len(rows), round_up(len(rows), LANES)
    points = aligned((rows.shape[1], padded), np.promote_types(rows.dtype, np.float32))
    points[:, count:], members = np.nan, np.arange(padded, dtype=np.int32)
    share = min(_MOST_SHARE, max(2 * _LEAST_SHARE, padded * 2 // (3 * pool.thread_count() - 1)))
    pool.run(lambda part: np.copyto(points[:, part], rows[part].T), pool.spans(count, 2**16))

    def divide(span: range) -> list[range]:
        """Order a span that is small enough, or else halve it and return the halves."""
        middle = split(points, members, weights, span.start, span.stop, len(span) > share)
        return [range(span.start, middle), range(middle, span.stop)] if len(span) > share else []

    spans = [range(padded)]
    while spans:
        spans = [half for halves in pool.run(divide, spans) for half in halves]
    return points, members


@dataclass(frozen=True, eq=False)
class KdTree:
    """The arrays that `kernels.tree_search` describes."""

    space: Space
    weights: Floats
    points: Matrix
    members: Int32s
    boxes: Matrix
    first_leaf: int
    pieces: int = 1

    @staticmethod
    def build(space: Space) -> "KdTree":
        weights = read_only(np.ones(space.rows.shape[1])) if space.weights is None else space.weights
        points, members = _in_tree_order(space.rows, weights)
        leaves, levels = len(members) // LANES, [0]  # each level's first node
        while LANES ** (len(levels) - 1) < leaves:
            levels.append(levels[-1] * LANES + 1)
        count = round_up(levels[-1] + leaves - 1, LANES)
        boxes = aligned((2, len(points), count), points.dtype)
        boxes.fill(np.nan)
        if leaves > 1:
            enclose(points, points, 0, len(members), boxes, levels[-1] - 1)
        for start, stop in reversed(list(pairwise(levels[1:]))):
            enclose(boxes[0], boxes[1], start * LANES, min(stop * LANES, count), boxes, start - 1)
        return KdTree(space, weights, points, members, boxes, levels[-1])

    @property
    def nbytes(self) -> int:
        return self.points.nbytes + self.members.nbytes + self.boxes.nbytes

    def order(self, queries: Matrix) -> Int64s:
        """An order in which queries follow their neighbours, whose nodes and bounds then serve them too."""
        return _in_tree_order(self.space.queries(queries), self.weights)[1][: len(queries)].astype(np.int64)

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult:
        (count, columns), held = queries.shape, len(self.space.rows)
        k, asked = min(request.k, held + 1), np.array(queries, np.float64)
        # A ball's count is about Poisson, so guess one that holds three standard deviations more than k.
        margin = (1 + 3 / k**0.5) ** ((2 if self.space.metric.squared else 1) / columns)
        tree = (self.points, self.members, self.boxes, self.first_leaf, self.space.kind, self.weights)
        room = (count + 1) * (k if k <= held else 32) + 2 * LANES
        offsets, keys, rows = np.zeros(count + 1, np.int64), np.empty(room), np.empty(room, np.int64)
        done = visited = 0
        while done < count:
            pool.checkpoint()
            done, visits, full = search_tree(
                *tree, asked, bounds, k, request.ties, margin, done, offsets, keys, rows
            )
            visited += visits
            if full:
                require_room(count, len(keys))
                keys, rows = np.resize(keys, 2 * len(keys)), np.resize(rows, 2 * len(rows))
        found, none = Neighbours(offsets, rows[: offsets[-1]], keys[: offsets[-1]]), np.zeros(count, np.bool_)
        return BlockResult(found, none, none, visited)  # a node costs about as much as an exact check
