"""The one generator of the innermost loop: a panel of rows against a block of queries.

A *word* is 32 bits of one row: four bytes, two 16-bit values or one float32. A panel is laid out
[word][row], so one vector load takes the same word of several rows; queries are laid out [query][word].

A pair's *score* grows with its distance. The tile computes `limit - score`, the *margin*, and reports the
pairs whose margin is not negative. For bytes, `score = bias - gain`, where the gain comes from

    (x - q)^2 = x^2 - 2 x q + q^2       |x - q| = x - 2 min(x, q) + q       [x != q] = 1 - [x == q]

so each takes one dot product a word. For floats, the score is the bits of the summed differences.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise.kernels import intrinsics as op
from nearwise.kernels.intrinsics import F32, I8, I16, I32, I64
from nearwise.kernels.machine import ARM_DOT, ISA, InstructionSet


class Operands(NamedTuple):
    """The generated loop's inputs and outputs, as LLVM values."""

    panel: ir.Value
    biases: ir.Value
    queries: ir.Value
    limits: ir.Value
    margins: ir.Value
    """Out: for each query with a hit, the margins of the whole panel."""
    hits: ir.Value
    """Out: for each query with a hit, its position and a bit for each row hit."""
    query_count: ir.Value
    words: ir.Value
    number_words: ir.Value
    """None for squared differences. Otherwise the words of numbers, which come before those of categories."""
    match_gain: ir.Value


@dataclass(frozen=True)
class Tile:
    builder: ir.IRBuilder
    isa: InstructionSet
    floats: bool

    @property
    def sums(self) -> ir.VectorType:
        return ir.VectorType(I32, self.isa.lanes)

    @property
    def cells(self) -> ir.VectorType:
        cell, depth = (F32, 1) if self.floats else (I8, 4) if self.isa.dot else (I16, 2)
        return ir.VectorType(cell, depth * self.isa.lanes)

    def dot(self, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        builder, kind = self.builder, self.sums
        if self.isa.dot is None:
            return builder.add(total, op.paired_products(builder, left, right))
        if self.isa is ARM_DOT:
            # LLVM's host detection omits this feature, and llvmlite's `add` knows no attribute with a value.
            set.add(builder.function.attributes, '"target-features"="+neon,+dotprod"')
            return op.call(builder, self.isa.dot, kind, total, left, right)
        # Newer LLVMs declare byte operands, and upgrade this older signature when they parse it.
        return op.call(builder, self.isa.dot, kind, total, *(builder.bitcast(v, kind) for v in (left, right)))

    def add_float(self, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        total = self.builder.bitcast(total, self.cells)
        fused = op.call(self.builder, f"llvm.fmuladd.v{self.isa.lanes}f32", self.cells, left, right, total)
        return self.builder.bitcast(fused, self.sums)

    def squares(self, total: ir.Value, rows: ir.Value, query: ir.Value, _weight: ir.Value) -> ir.Value:
        if self.floats:
            difference = self.builder.fsub(rows, query)
            return self.add_float(total, difference, difference)
        return self.dot(total, rows, query)

    def magnitudes(self, total: ir.Value, rows: ir.Value, query: ir.Value, one: ir.Value) -> ir.Value:
        builder = self.builder
        if self.floats:
            return self.add_float(total, op.magnitude(builder, builder.fsub(rows, query)), one)
        return self.dot(total, builder.select(builder.icmp_unsigned("<", rows, query), rows, query), one)

    def matches(self, total: ir.Value, rows: ir.Value, query: ir.Value, gain: ir.Value) -> ir.Value:
        builder = self.builder
        if self.floats:
            differ = builder.uitofp(builder.fcmp_unordered("!=", rows, query), self.cells)
            return self.add_float(total, differ, gain)
        return self.dot(total, builder.zext(builder.icmp_unsigned("==", rows, query), self.cells), gain)

    def weight(self, value: ir.Value) -> ir.Value:
        convert = self.builder.sitofp if self.floats else self.builder.trunc
        return op.splat(self.builder, convert(value, self.cells.element), self.cells.count)

    def emit(self, at: Operands) -> ir.Value:
        """Generate the loop over the queries; its value is how many of them have a hit."""
        builder = self.builder
        found = cgutils.alloca_once_value(builder, I64(0))
        with cgutils.for_range_slice(builder, I64(0), at.query_count, I64(self.isa.queries)) as (first, _):
            queries = [builder.add(first, I64(offset)) for offset in range(self.isa.queries)]
            margins = self.emit_margins(at, queries)
            signs = reduce(builder.and_, chain(*margins))
            with builder.if_then(builder.icmp_unsigned("!=", self.mask([signs]), I64(0))):
                for query, row in zip(queries, margins, strict=True):
                    self.emit_hit(at, found, query, row)
        return builder.load(found)

    def emit_margins(self, at: Operands, queries: list[ir.Value]) -> list[list[ir.Value]]:
        builder, isa = self.builder, self.isa

        def limit(query: ir.Value) -> ir.Value:
            return op.splat(builder, op.load(builder, at.limits, I32, query), isa.lanes)

        def start(query: ir.Value, vector: int) -> ir.Value:
            if self.floats:
                return ir.Constant(self.sums, None)
            return builder.sub(limit(query), op.load(builder, at.biases, self.sums, vector))

        totals = [
            [cgutils.alloca_once_value(builder, start(q, v)) for v in range(isa.vectors)] for q in queries
        ]
        stretches: list[tuple[Any, ...]] = [(self.squares, I64(0), at.words, None)]
        if at.number_words is not None:
            stretches = [
                (self.magnitudes, I64(0), at.number_words, self.weight(I64(1))),
                (self.matches, at.number_words, at.words, self.weight(at.match_gain)),
            ]
        for step, begin, end, weight in stretches:
            with cgutils.for_range_slice(builder, begin, end, I64(1)) as (word, _):
                line = op.address(builder, at.panel, I32, builder.mul(word, I64(isa.panel)))
                rows = [op.load(builder, line, self.cells, vector) for vector in range(isa.vectors)]
                for query, row in zip(queries, totals, strict=True):
                    value = op.load(builder, at.queries, I32, builder.add(builder.mul(query, at.words), word))
                    value = builder.bitcast(op.splat(builder, value, isa.lanes), self.cells)
                    for total, vector in zip(row, rows, strict=True):
                        builder.store(step(builder.load(total), vector, value, weight), total)
        return [
            [builder.sub(limit(q), builder.load(t)) if self.floats else builder.load(t) for t in row]
            for q, row in zip(queries, totals, strict=True)
        ]

    def mask(self, margins: list[ir.Value]) -> ir.Value:
        """A bit for each margin that is not negative."""
        builder = self.builder
        bits = [builder.icmp_signed(">=", margin, ir.Constant(self.sums, None)) for margin in margins]
        return builder.zext(
            builder.bitcast(op.joined(builder, bits), ir.IntType(len(bits) * self.isa.lanes)), I64
        )

    def emit_hit(self, at: Operands, found: ir.Value, query: ir.Value, margins: list[ir.Value]) -> None:
        """Write unconditionally and advance only on a hit: a branch here would be mispredicted."""
        builder = self.builder
        slot, mask = builder.load(found), self.mask(margins)
        line = op.address(builder, at.margins, I32, builder.mul(slot, I64(self.isa.panel)))
        for vector, margin in enumerate(margins):
            op.store(builder, margin, line, vector)
        hit = op.address(builder, at.hits, I64, builder.mul(slot, I64(2)))
        op.store(builder, query, hit, 0)
        op.store(builder, mask, hit, 1)
        builder.store(builder.add(slot, builder.zext(builder.icmp_unsigned("!=", mask, I64(0)), I64)), found)


@op.intrinsic
def score_panel(
    _typing: Any,
    panel: Any,
    biases: Any,
    queries: Any,
    limits: Any,
    margins: Any,
    hits: Any,
    number_words: Any,
    match_gain: Any,
) -> Any:
    """See `Operands`. The queries are a multiple of `ISA.queries`; the outputs have a line for each."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        *arrays, numbers, gain = op.arguments(context, builder, signature, values)
        shape = cgutils.unpack_tuple(builder, arrays[2].shape)
        numbers = None if number_words is types.none else numbers
        operands = Operands._make([*(array.data for array in arrays), *shape, numbers, gain])
        return Tile(builder, ISA, floats=panel.dtype == types.float32).emit(operands)

    return types.int64(panel, biases, queries, limits, margins, hits, number_words, types.int64), generate
