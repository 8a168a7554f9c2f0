"""Arithmetic on the rows of a C-ordered float32 matrix of eight columns, a whole row to an instruction.

The order of every sum is written out, so the results are the same on every processor.
"""

from typing import Any

from llvmlite import ir
from numba import types

from nearwise.kernels.intrinsics import intrinsic, lanes, splat

WIDTH = 8

_ROW = ir.VectorType(ir.FloatType(), WIDTH)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, at: int) -> Any:
    """Where a row lies, given its matrix as argument `at` and its number as the next."""
    data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
    row = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.int64)
    return builder.gep(builder.bitcast(data, _ROW.as_pointer()), [row])


@intrinsic
def clear(_: Any, matrix: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(ir.Constant(_ROW, None), _address(context, builder, signature, arguments, 0), align=4)

    return types.void(matrix, row), build


@intrinsic
def add(_: Any, matrix: Any, row: Any, source: Any, other: Any, factor: Any) -> Any:
    """matrix[row] += factor * source[other]"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, term = (_address(context, builder, signature, arguments, at) for at in (0, 2))
        scaled = builder.fmul(builder.load(term, align=4), splat(builder, arguments[4], WIDTH))
        builder.store(builder.fadd(builder.load(target, align=4), scaled), target, align=4)

    return types.void(matrix, row, source, other, types.float32), build


@intrinsic
def swap(_: Any, matrix: Any, row: Any, same: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        here, there = (_address(context, builder, signature, arguments, at) for at in (0, 2))
        first, second = builder.load(here, align=4), builder.load(there, align=4)
        builder.store(first, there, align=4)
        builder.store(second, here, align=4)

    return types.void(matrix, row, same, other), build


@intrinsic
def deviation(_: Any, matrix: Any, row: Any, means: Any, other: Any) -> Any:
    """The sum of (matrix[row] - matrix[row, 0] * means[other]) ** 2."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, mean = (
            builder.load(_address(context, builder, signature, arguments, at), align=4) for at in (0, 2)
        )
        apart = builder.fsub(sums, builder.fmul(mean, lanes(builder, sums, [0] * WIDTH)))
        squares = builder.fmul(apart, apart)
        for step in (4, 2, 1):
            squares = builder.fadd(squares, lanes(builder, squares, [at ^ step for at in range(WIDTH)]))
        return builder.extract_element(squares, ir.IntType(32)(0))

    return types.float32(matrix, row, means, other), build
