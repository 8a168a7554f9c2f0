"""The exact key of one pair, to the same bits on every processor.

Two rows of bytes are summed in integers. Anything else is summed in float64 with no fused operations, in one
fixed order: eight running sums, added as a balanced tree, then the last few columns one by one.
"""

from collections.abc import Callable
from math import sqrt
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise.kernels import intrinsics as op
from nearwise.kernels.arrays import Floats, Matrix
from nearwise.kernels.compiler import inlined
from nearwise.kernels.intrinsics import F32, F64, I8, I16, I32, I64

EUCLIDEAN, MANHATTAN, COSINE = range(3)

WIDEST_BYTES = 16384
"""Sums of squared bytes over this many columns fit 31 bits."""


def _total(builder: ir.IRBuilder, vector: ir.Value, add: Any) -> ir.Value:
    while (count := vector.type.count) > 1:
        vector = add(*(op.lanes(builder, vector, range(first, count, 2)) for first in (0, 1)))
    return builder.extract_element(vector, I32(0))


def _sum_columns(
    builder: ir.IRBuilder, columns: ir.Value, widths: tuple[int, ...], scalar: Any, term: Any
) -> ir.Value:
    """Sum `term(first column, width)`, in steps of each width in turn while they fit."""
    add = builder.fadd if scalar == F64 else builder.add
    done, result = I64(0), ir.Constant(scalar, None)
    for width in widths:
        kind = ir.VectorType(scalar, width if scalar == F64 else max(1, width // 2))
        start = builder.insert_element(ir.Constant(kind, None), result, I32(0))
        total = cgutils.alloca_once_value(builder, start)
        end = builder.and_(columns, I64(-width))
        with cgutils.for_range_slice(builder, done, end, I64(width)) as (column, _):
            builder.store(add(builder.load(total), term(column, width)), total)
        done, result = end, _total(builder, builder.load(total), add)
    return result


def _pair_sum(term: Callable[[Any, Any, Any, Any], Any], squared: bool) -> Callable[..., Any]:
    """An intrinsic that sums `term(builder, x, q, weights)` along rows[row] and queries[query]."""

    def declare(_typing: Any, rows: Any, row: Any, queries: Any, query: Any, weights: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            left, i, right, j, scales = op.arguments(context, builder, signature, values)
            columns = builder.extract_value(left.shape, 1)

            def read(array: Any, dtype: Any, index: Any, column: ir.Value, width: int) -> ir.Value:
                cell = context.get_data_type(dtype)
                first = builder.add(builder.mul(index, columns), column)
                start = op.address(builder, array.data, cell, first)
                return op.load(builder, start, ir.VectorType(cell, width))

            def pair(column: ir.Value, width: int) -> tuple[Any, Any]:
                return read(left, rows.dtype, i, column, width), read(right, queries.dtype, j, column, width)

            def floats(column: ir.Value, width: int) -> ir.Value:
                x, q = (_widen(builder, vector) for vector in pair(column, width))
                if weights is types.none:
                    return term(builder, x, q, ir.Constant(x.type, 1.0))
                return term(builder, x, q, read(scales, types.float64, I64(0), column, width))

            def integers(column: ir.Value, width: int) -> ir.Value:
                return _byte_term(builder, *pair(column, width), squared)

            if rows.dtype == queries.dtype == types.uint8:
                return builder.sitofp(_sum_columns(builder, columns, (32, 8, 1), I32, integers), F64)
            return _sum_columns(builder, columns, (8, 1), F64, floats)

        return types.float64(rows, types.int64, queries, types.int64, weights), generate

    return op.intrinsic(declare)


def _widen(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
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


def _square(builder: ir.IRBuilder, x: ir.Value, q: ir.Value, weights: Any) -> ir.Value:
    difference = builder.fmul(builder.fsub(x, q), weights)
    return builder.fmul(difference, difference)


def _magnitude(builder: ir.IRBuilder, x: ir.Value, q: ir.Value, weights: Any) -> ir.Value:
    category = builder.fcmp_ordered("<", weights, ir.Constant(weights.type, None))
    differ = builder.uitofp(builder.fcmp_ordered("!=", x, q), x.type)
    return builder.select(category, differ, builder.fmul(op.magnitude(builder, builder.fsub(x, q)), weights))


squares = _pair_sum(_square, squared=True)
magnitudes = _pair_sum(_magnitude, squared=False)
products = _pair_sum(lambda builder, x, q, _weights: builder.fmul(x, q), squared=True)
norm_squared = _pair_sum(lambda builder, x, _q, _weights: builder.fmul(x, x), squared=True)


@inlined
def cosine_key(product: float, first: float, second: float) -> float:
    """From the dot product and the two squared norms."""
    if min(first, second) < 1e-290:
        return 1.0
    # One root of the product makes parallel rows exactly 0 apart; two roots cannot overflow.
    norms = sqrt(first * second) if 1e-290 < first * second < 1e290 else sqrt(first) * sqrt(second)
    return min(2.0, max(0.0, 1.0 - product / norms))


@inlined
def key(kind: int, rows: Matrix, row: int, queries: Matrix, query: int, weights: Floats | None) -> Any:
    """Weights may be None; a negative one marks a category. Queries are bytes only for a plain metric."""
    if kind == EUCLIDEAN:
        return squares(rows, row, queries, query, weights)
    if kind == MANHATTAN:
        return magnitudes(rows, row, queries, query, weights)
    first = norm_squared(rows, row, queries, query, weights)
    second = norm_squared(queries, query, queries, query, weights)
    return cosine_key(products(rows, row, queries, query, weights), first, second)
