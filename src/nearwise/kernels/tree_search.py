"""Searching the KD-tree, whose nodes each have `LANES` children, so that one vector step measures them all.

Nodes are numbered as in a heap: the root is 0, and the children of n are n * LANES + 1 and on. `boxes` is
[low or high][column][node - 1], with NaN, which is within no bound, where there is no node. The leaves are
the nodes from `first_leaf` on, and each holds the next `LANES` positions of `points` and `members`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise.kernels import intrinsics as op
from nearwise.kernels.arrays import Floats, Int32s, Int64s, Matrix
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.distance import EUCLIDEAN, magnitude_term, square_term, widen
from nearwise.kernels.intrinsics import F64, I64, lowest_bit
from nearwise.kernels.lanes import LANES, lane_mask, load_lanes
from nearwise.kernels.ordering import RANKED, bucket_pass, cut, rank_pass, sort_tail

_VISITS = 2**19  # nodes in one call: some tens of milliseconds


@op.intrinsic
def _box_keys(
    _: Any, kind: Any, lows: Any, highs: Any, first: Any, query: Any, weights: Any, bound: Any, keys: Any
) -> Any:
    """Write a query's keys to `LANES` boxes from `first` on, and return the mask of those within `bound`.

    `lows` and `highs` are [column][box], with at most 15 columns. Without `highs`, the boxes are points.
    A box's key is that of its nearest point, summed in the order of distance.py. Rounding is monotonic, so
    it is never more than the key of a row inside, and a point's is that key to the bit.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
        metric, low, high, start, point, scales, top, out = op.opened(context, builder, signature.args, given)
        columns, stride = cgutils.unpack_tuple(builder, low.shape)
        total = cgutils.alloca_once(builder, ir.VectorType(F64, LANES))

        def column_term(term: Any, column: ir.Value) -> ir.Value:
            at = builder.add(builder.mul(column, stride), start)
            q = op.splat(builder, op.load(builder, point.data, F64, column), LANES)
            weight = op.splat(builder, op.load(builder, scales.data, F64, column), LANES)
            x = widen(builder, load_lanes(context, builder, lows, low, at))
            if highs is not types.none:
                upper = widen(builder, load_lanes(context, builder, highs, high, at))
                inside = builder.select(builder.fcmp_ordered("<", q, upper), q, upper)
                x = builder.select(builder.fcmp_ordered(">", inside, x), inside, x)
            return term(builder, x, q, weight)

        def add_up(term: Any) -> None:
            builder.store(ir.Constant(total.type.pointee, None), total)
            eight = builder.and_(columns, I64(8))
            with builder.if_then(builder.icmp_signed(">", eight, I64(0)), likely=False):
                sums = [column_term(term, I64(column)) for column in range(8)]
                while len(sums) > 1:
                    sums = [builder.fadd(*pair) for pair in zip(sums[::2], sums[1::2], strict=True)]
                builder.store(sums[0], total)
            with cgutils.for_range_slice(builder, eight, columns, I64(1)) as (column, _):
                builder.store(builder.fadd(builder.load(total), column_term(term, column)), total)

        with builder.if_else(builder.icmp_signed("==", metric, I64(EUCLIDEAN))) as branches:
            for branch, term in zip(branches, (square_term, magnitude_term), strict=True):
                with branch:
                    add_up(term)
        sums = builder.load(total)
        op.store(builder, sums, out.data)
        return lane_mask(builder, builder.fcmp_ordered("<=", sums, op.splat(builder, top, LANES)))

    return types.int64(types.int64, lows, highs, types.int64, query, weights, types.float64, keys), generate


@inlined
def _push(mask: int, first: int, lane_keys: Floats, nodes: Int64s, floors: Floats, waiting: int) -> int:
    """Stack the children in `mask` with their keys, the nearest on top, and return how many nodes wait."""
    nearest = lowest_bit(mask)
    least, mask = lane_keys[nearest], mask & (mask - 1)
    while mask:
        lane, top = lowest_bit(mask), np.uint64(waiting)
        key, nearer = lane_keys[lane], lane_keys[lane] < least
        nodes[top], floors[top] = first + (nearest if nearer else lane), least if nearer else key
        nearest, least = lane if nearer else nearest, key if nearer else least
        mask, waiting = mask & (mask - 1), waiting + 1
    nodes[np.uint64(waiting)], floors[np.uint64(waiting)] = first + nearest, least
    return waiting + 1


@compact_kernel
def search_tree(
    points: Matrix,
    members: Int32s,
    boxes: Matrix,
    first_leaf: int,
    kind: int,
    weights: Floats,
    queries: Floats,
    bounds: Floats,
    k: int,
    ties: bool,
    margin: float,
    done: int,
    offsets: Int64s,
    keys: Floats,
    rows: Int64s,
) -> tuple[int, int, bool]:
    """Answer queries from `done` on, into a ragged array, until time or room runs out.

    Returns how many are now done, the nodes visited, and whether it was room that ran out.

    Rows within the bound are only collected, and sorted when there are 2k or the search ends. That needs a
    tight bound from the start, so it is guessed: `margin` times the k-th key of the last few queries, which
    lie close by. The guess stands only if k rows turn up within it.
    """
    lows, highs, lane_keys, tags = boxes[0], boxes[1], np.empty(LANES, np.float64), np.empty(RANKED, np.int32)
    nodes, floors = np.empty(16 * LANES, np.int64), np.empty(16 * LANES, np.float64)  # no tree has 16 levels
    spare = np.empty(len(keys), np.float64), np.empty(len(keys), np.int64)
    buckets, usual, visited = np.empty(len(keys) + 1, np.int64), np.inf, 0
    while done < len(queries) and visited < _VISITS:
        query, bound = queries[done], min(bounds[done], usual * margin)
        start = stop = offsets[done]
        nodes[0], floors[0], waiting, enough = 0, 0.0, 1, start + 2 * k
        while waiting:
            while waiting and stop < enough:
                waiting -= 1
                if floors[np.uint64(waiting)] > bound:
                    continue
                node, visited = nodes[np.uint64(waiting)], visited + 1
                if node < first_leaf:
                    mask = _box_keys(kind, lows, highs, node * LANES, query, weights, bound, lane_keys)
                    if mask:
                        waiting = _push(mask, node * LANES + 1, lane_keys, nodes, floors, waiting)
                    continue
                if stop + LANES > len(keys):
                    return done, visited, True
                first = (node - first_leaf) * LANES
                mask = _box_keys(kind, points, None, first, query, weights, bound, lane_keys)
                while mask:
                    lane, end = lowest_bit(mask), np.uint64(stop)
                    keys[end], rows[end] = lane_keys[lane], members[np.uint64(first + lane)]
                    mask, stop = mask & (mask - 1), stop + 1
            if stop - start > RANKED:
                bucket_pass(keys, rows, start, stop, spare, buckets)
            elif stop - start > 4:
                rank_pass(keys, rows, start, stop, spare, tags)
            sort_tail(keys, rows, start, start, stop, spare)
            stop = cut(keys, start, stop, k, ties)
            if stop - start >= k:
                bound, enough = keys[start + k - 1], start + 2 * (stop - start)
            elif bound < bounds[done]:  # guess once more, and after that not at all
                bound = min(bounds[done], 2 * margin * bound if 0 < bound <= usual * margin else np.inf)
                nodes[0], floors[0], waiting, stop = 0, 0.0, 1, start
        if stop - start >= k:
            usual = bound if usual > 4 * bound else (usual + bound) / 2
        done += 1
        offsets[done] = stop
    return done, visited, False
