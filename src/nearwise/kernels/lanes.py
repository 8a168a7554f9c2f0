"""Comparing `LANES` consecutive values at once. The result is a mask with a bit for each lane."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from nearwise.kernels import intrinsics as op
from nearwise.kernels.intrinsics import I64

LANES = 16


def load_lanes(context: Any, builder: ir.IRBuilder, kind: Any, array: Any, start: ir.Value) -> ir.Value:
    cell = context.get_data_type(kind.dtype)
    return op.load(builder, op.address(builder, array.data, cell, start), ir.VectorType(cell, LANES))


def lane_mask(builder: ir.IRBuilder, truths: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), I64)


def _comparison(operator: str, nan_passes: bool) -> Callable[..., Any]:
    """An intrinsic that compares values[start:][:LANES] with one value."""

    def declare(_typing: Any, values: Any, start: Any, value: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
            array, first, other = op.opened(context, builder, signature.args, given)
            compare = builder.fcmp_unordered if nan_passes else builder.fcmp_ordered
            compare = compare if isinstance(values.dtype, types.Float) else builder.icmp_signed
            vector = load_lanes(context, builder, values, array, first)
            return lane_mask(builder, compare(operator, vector, op.splat(builder, other, LANES)))

        return types.int64(values, types.int64, values.dtype), generate

    return op.intrinsic(declare)


below, above = _comparison("<", nan_passes=False), _comparison(">", nan_passes=True)


@op.intrinsic
def bit_count(_typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, values: builder.ctpop(values[0])
