"""The exact key of one pair, to the same bits on every processor.

Two rows of bytes are summed in integers. Anything else is summed in float64 with no fused operations, in one
fixed order: eight running sums, added as a balanced tree, then the last few columns one by one.
"""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise.kernels import intrinsics as op
from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import inlined
from nearwise.kernels.intrinsics import F32, F64, I8, I16, I32, I64

EUCLIDEAN, MANHATTAN, COSINE = range(3)

WIDEST_BYTES = 16384
"""Sums of squared bytes over this many columns fit 31 bits."""


def _sum_columns(
    builder: ir.IRBuilder,
    columns: ir.Value,
    widths: tuple[int, ...],
    sums: ir.VectorType,
    term: Callable[[ir.Value, int], ir.Value],
) -> ir.Value:
    """Sum `term(first column, width)`, in steps of each width in turn while they fit. The last width is 1.

    `sums` has a lane for each row. A term has an equal run of lanes for each row.
    """
    add = builder.fadd if sums.element == F64 else builder.add
    done, result = I64(0), ir.Constant(sums, None)
    for width in widths:
        kind = ir.VectorType(
            sums.element, sums.count * (width if sums.element == F64 else max(1, width // 2))
        )
        total = cgutils.alloca_once_value(builder, result if width == 1 else ir.Constant(kind, None))
        end = builder.and_(columns, I64(-width))
        with cgutils.for_range_slice(builder, done, end, I64(width)) as (column, _):
            builder.store(add(builder.load(total), term(column, width)), total)
        done, vector = end, builder.load(total)
        while (count := vector.type.count) > sums.count:
            vector = add(*(op.lanes(builder, vector, range(first, count, 2)) for first in (0, 1)))
        result = vector if width in (1, widths[0]) else add(result, vector)
    return result


def _pair_sum(term: Callable[..., ir.Value], squared: bool) -> Callable[..., Any]:
    """An intrinsic that sums `term(builder, x, q, weights)` along rows[row] and queries[query].

    A tuple of rows gives a tuple of sums, which are quicker together: no addition waits for the one before.
    """

    def declare(_typing: Any, rows: Any, row: Any, queries: Any, query: Any, weights: Any) -> Any:
        several = isinstance(row, types.UniTuple)

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            left, i, right, j, scales = op.opened(context, builder, signature.args, values)
            columns = builder.extract_value(left.shape, 1)
            picked = cgutils.unpack_tuple(builder, i) if several else [i]

            def read(array: Any, dtype: Any, index: ir.Value, column: ir.Value, width: int) -> ir.Value:
                cell = context.get_data_type(dtype)
                first = builder.add(builder.mul(index, columns), column)
                start = op.address(builder, array.data, cell, first)
                return op.load(builder, start, ir.VectorType(cell, width))

            def floats(column: ir.Value, width: int) -> ir.Value:
                q, scale = widen(builder, read(right, queries.dtype, j, column, width)), None
                if weights is not types.none:
                    scale = read(scales, types.float64, I64(0), column, width)
                lines = [widen(builder, read(left, rows.dtype, i, column, width)) for i in picked]
                return op.joined(
                    builder, [term(builder, x, q, scale or ir.Constant(q.type, 1.0)) for x in lines]
                )

            def integers(column: ir.Value, width: int) -> ir.Value:
                q = read(right, queries.dtype, j, column, width)
                lines = [read(left, rows.dtype, i, column, width) for i in picked]
                return op.joined(builder, [_byte_term(builder, x, q, squared) for x in lines])

            kind = ir.VectorType(F64, len(picked))
            if rows.dtype == queries.dtype == types.uint8:
                whole = ir.VectorType(I32, len(picked))
                sums = builder.sitofp(_sum_columns(builder, columns, (32, 8, 1), whole, integers), kind)
            else:
                sums = _sum_columns(builder, columns, (8, 1), kind, floats)
            each = [builder.extract_element(sums, I32(lane)) for lane in range(len(picked))]
            return cgutils.pack_array(builder, each) if several else each[0]

        result = types.UniTuple(types.float64, len(row)) if several else types.float64
        return result(rows, row if several else types.int64, queries, types.int64, weights), generate

    return op.intrinsic(declare)


def widen(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    kind = ir.VectorType(F64, vector.type.count)
    if vector.type.element == I8:
        return builder.uitofp(vector, kind)
    return builder.fpext(vector, kind) if vector.type.element == F32 else vector


def _byte_term(builder: ir.IRBuilder, x: ir.Value, q: ir.Value, squared: bool) -> ir.Value:
    kind = ir.VectorType(I16, x.type.count)
    left = right = builder.sub(builder.zext(x, kind), builder.zext(q, kind))
    if not squared:
        right = builder.or_(builder.ashr(left, ir.Constant(kind, 15)), ir.Constant(kind, 1))  # the sign
    if kind.count > 1:
        return op.paired_products(builder, left, right)
    return builder.mul(*(builder.sext(value, ir.VectorType(I32, 1)) for value in (left, right)))


def square_term(builder: ir.IRBuilder, x: ir.Value, q: ir.Value, weights: Any) -> ir.Value:
    difference = builder.fmul(builder.fsub(x, q), weights)
    return builder.fmul(difference, difference)


def magnitude_term(builder: ir.IRBuilder, x: ir.Value, q: ir.Value, weights: Any) -> ir.Value:
    category = builder.fcmp_ordered("<", weights, ir.Constant(weights.type, None))
    differ = builder.uitofp(builder.fcmp_ordered("!=", x, q), x.type)
    return builder.select(category, differ, builder.fmul(op.magnitude(builder, builder.fsub(x, q)), weights))


squares = _pair_sum(square_term, squared=True)
magnitudes = _pair_sum(magnitude_term, squared=False)
products = _pair_sum(lambda builder, x, q, _weights: builder.fmul(x, q), squared=True)
norm_squared = _pair_sum(lambda builder, x, _q, _weights: builder.fmul(x, x), squared=True)


@inlined
def cosine_key(product: float, first: float, second: float) -> float:
    """The cosine distance of two rows, from their dot product and their squared norms."""
    if min(first, second) < 1e-290:
        return 1.0
    # One root of the product makes parallel rows exactly 0 apart; two roots cannot overflow.
    norms = sqrt(first * second) if 1e-290 < first * second < 1e290 else sqrt(first) * sqrt(second)
    return min(2.0, max(0.0, 1.0 - product / norms))


@inlined
def four_keys(
    kind: int,
    rows: Matrix,
    picked: Int64s,
    at: int,
    stop: int,
    queries: Matrix,
    query: int,
    weights: Floats | None,
    keys: Floats,
) -> None:
    """Set keys[i] to the key of row picked[i], for the four i from `at` or as many as come before `stop`.

    Weights may be None; a negative one marks a category. Queries are bytes only for a plain metric.
    """
    a, last = np.uint64(at), np.uint64(stop - 1)
    b, c, d = min(np.uint64(at + 1), last), min(np.uint64(at + 2), last), min(np.uint64(at + 3), last)
    four = picked[a], picked[b], picked[c], picked[d]
    if kind == EUCLIDEAN:
        sums = squares(rows, four, queries, query, weights)
    elif kind == MANHATTAN:
        sums = magnitudes(rows, four, queries, query, weights)
    else:
        sums = products(rows, four, queries, query, weights)
        firsts = norm_squared(rows, four, queries, query, weights)
        second = norm_squared(queries, query, queries, query, weights)
        for i in range(min(4, stop - at)):
            keys[at + i] = cosine_key(sums[i], firsts[i], second)
        return
    keys[a], keys[b], keys[c], keys[d] = sums
