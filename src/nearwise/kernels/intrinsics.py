"""Building blocks for generated code, and single instructions that Numba has no name for."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, extending

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def opened(context: Any, builder: ir.IRBuilder, kinds: Sequence[types.Type], values: Any) -> list[Any]:
    """The values, with arrays opened so that they have `data` and `shape`."""
    return [
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(kinds, values, strict=True)
    ]


def address(builder: ir.IRBuilder, pointer: ir.Value, kind: ir.Type, index: ir.Value | int) -> ir.Value:
    """Where item `index` lies in an array of `kind`."""
    index = I64(index) if isinstance(index, int) else index
    return builder.gep(builder.bitcast(pointer, kind.as_pointer()), [index], source_etype=kind)


def load(builder: ir.IRBuilder, pointer: ir.Value, kind: ir.Type, index: ir.Value | int = 0) -> ir.Value:
    return builder.load(address(builder, pointer, kind, index), align=1, typ=kind)


def store(builder: ir.IRBuilder, value: ir.Value, pointer: ir.Value, index: ir.Value | int = 0) -> None:
    builder.store(value, address(builder, pointer, value.type, index), align=1)


def lanes(
    builder: ir.IRBuilder, vector: ir.Value, chosen: Sequence[int], second: ir.Value = None
) -> ir.Value:
    """The chosen lanes of one vector, or of two laid end to end."""
    mask = ir.Constant(ir.VectorType(I32, len(chosen)), list(chosen))
    return builder.shuffle_vector(vector, vector if second is None else second, mask)


def joined(builder: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """Vectors of one type laid end to end. Their number is a power of two."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [lanes(builder, low, range(2 * low.type.count), high) for low, high in pairs]
    return vectors[0]


def splat(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    return lanes(builder, builder.insert_element(empty, value, I32(0)), [0] * count)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def fetch_line(builder: ir.IRBuilder, pointer: ir.Value) -> None:
    """Start fetching a byte's cache line. The address need not be valid."""
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))


def magnitude(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    name = f"llvm.fabs.v{vector.type.count}{vector.type.element.intrinsic_name}"
    return call(builder, name, vector.type, vector)


def paired_products(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """Multiply 16-bit lanes and add neighbours into 32 bits: the shape that LLVM turns into `vpmaddwd`."""
    count = left.type.count
    wide = ir.VectorType(I32, count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    return builder.add(*(lanes(builder, products, range(first, count, 2)) for first in (0, 1)))


@intrinsic
def lowest_bit(_typing: Any, mask: Any) -> Any:
    """The position of the lowest set bit. There must be one."""
    return types.int64(mask), lambda _context, builder, _signature, values: builder.cttz(values[0], I1(1))


@intrinsic
def float_bits(_typing: Any, value: Any) -> Any:
    """The bits of the nearest float32. From zero up, they are in the same order as the values."""

    def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        return builder.bitcast(builder.fptrunc(values[0], F32), I32)

    return types.int32(types.float64), generate


@intrinsic
def prefetch(_typing: Any, matrix: Any, row: Any) -> Any:
    """Start fetching a row, or the first kilobytes of a long one, from memory."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        array, index = opened(context, builder, signature.args, values)
        size = builder.extract_value(array.strides, 0)
        start = address(builder, array.data, I8, builder.mul(index, size))
        size = builder.select(builder.icmp_signed("<", size, I64(2048)), size, I64(2048))
        with cgutils.for_range_slice(builder, I64(0), builder.add(size, I64(32)), I64(64)) as (offset, _):
            fetch_line(builder, address(builder, start, I8, offset))

    return types.void(matrix, types.int64), generate
