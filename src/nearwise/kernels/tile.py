"""The one generator of the innermost loop: a panel of rows against a block of queries.

A *word* is 32 bits of one row: four bytes, two 16-bit values or one float32. A panel is laid out
[word][row], so one vector load takes the same word of several rows; queries are laid out [query][word].

A pair's *score* grows with its distance. The tile computes `limit - score`, the *margin*, and reports the
pairs whose margin is not negative. For bytes, `score = bias - gain`, where the gain comes from

    (x - q)^2 = x^2 - 2 x q + q^2       |x - q| = x - 2 min(x, q) + q       [x != q] = 1 - [x == q]

so each takes one dot product a word. For floats, the score is the bits of the summed differences.

Without a dot product of bytes, *coarse* codes are still twice as fast as 16-bit values. A query's codes are
even, q = 128 + 2c with c from -64 to 63, so two products x c never pass 2 * 255 * 64 and cannot saturate 16
bits. The words come in *runs*, which are summed in 16 bits and only then widened. Each run starts with a word
that holds the row's and the query's own terms, so that each 16-bit sum ends as

    32767 - floor(sum of (x - q)^2 / 4)

That is never above 32767. If it wraps around, it comes out too high and the pair seems nearer than it is. So
the score stays a lower bound whatever the data, and the length of a run decides only the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise.kernels import intrinsics as op
from nearwise.kernels.intrinsics import F32, I8, I16, I32, I64
from nearwise.kernels.machine import ARM_DOT, ISA, NARROW, InstructionSet

Totals = list[list[ir.Value]]
"""[query][vector]: where each register of sums is kept."""
Step = Callable[..., ir.Value]


class Operands(NamedTuple):
    """The generated loop's inputs and outputs, as LLVM values."""

    panel: ir.Value
    biases: ir.Value
    queries: ir.Value
    limits: ir.Value
    """Each query's limit, or None."""
    margins: ir.Value
    """Out: for each query with a hit, the margins of the whole panel."""
    hits: ir.Value
    """Out: for each query with a hit, its position and a bit for each row hit."""
    query_count: ir.Value
    words: ir.Value
    number_words: ir.Value
    """None for squared differences. Otherwise the words of numbers, which come before those of categories."""
    match_gain: ir.Value
    run: ir.Value = None
    """For coarse codes, the words in a run after its first."""
    lane_limits: ir.Value = None
    """Each row's limit. Where a query has one too, the larger counts."""
    query_biases: ir.Value = None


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

    def squares(self, total: ir.Value, rows: ir.Value, query: ir.Value) -> ir.Value:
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

        def of_query(array: ir.Value, query: ir.Value) -> ir.Value:
            return op.splat(builder, op.load(builder, array, I32, query), isa.lanes)

        def limit(query: ir.Value, vector: int) -> ir.Value:
            if at.lane_limits is None:
                return of_query(at.limits, query)
            lanes = op.load(builder, at.lane_limits, self.sums, vector)
            own = lanes if at.limits is None else of_query(at.limits, query)
            return builder.select(builder.icmp_signed(">", own, lanes), own, lanes)

        def start(query: ir.Value, vector: int) -> ir.Value:
            if self.floats:
                return ir.Constant(self.sums, None)
            margin = builder.sub(limit(query, vector), op.load(builder, at.biases, self.sums, vector))
            return (
                margin if at.query_biases is None else builder.sub(margin, of_query(at.query_biases, query))
            )

        totals = [
            [cgutils.alloca_once_value(builder, start(q, v)) for v in range(isa.vectors)] for q in queries
        ]
        if at.run is not None:
            self.emit_runs(at, queries, totals)
        elif at.number_words is None:
            self.emit_words(at, queries, totals, self.squares, I64(0), at.words)
        else:
            magnitudes = partial(self.magnitudes, one=self.weight(I64(1)))
            self.emit_words(at, queries, totals, magnitudes, I64(0), at.number_words)
            matches = partial(self.matches, gain=self.weight(at.match_gain))
            self.emit_words(at, queries, totals, matches, at.number_words, at.words)
        sums = [[builder.load(total) for total in line] for line in totals]
        if not self.floats:
            return sums
        return [
            [builder.sub(limit(query, vector), bits) for vector, bits in enumerate(line)]
            for query, line in zip(queries, sums, strict=True)
        ]

    def emit_word(
        self, at: Operands, queries: list[ir.Value], totals: Totals, step: Step, word: ir.Value
    ) -> None:
        """Replace each total with `step(total, rows, query)` for one word."""
        builder, isa = self.builder, self.isa
        line = op.address(builder, at.panel, I32, builder.mul(word, I64(isa.panel)))
        vectors = [op.load(builder, line, self.cells, vector) for vector in range(isa.vectors)]
        if isa is NARROW:
            # These queries stream from memory, in a pattern that the processor does not foresee.
            following = builder.mul(builder.add(queries[-1], I64(1)), at.words)
            ahead = builder.add(builder.add(following, I64(1024)), builder.mul(word, I64(isa.queries)))
            op.fetch_line(
                builder, builder.bitcast(op.address(builder, at.queries, I32, ahead), I8.as_pointer())
            )
        for query, row in zip(queries, totals, strict=True):
            # Going through an integer hides how the queries' addresses are related. LLVM then keeps each in a
            # register, where it would otherwise spend an addition on each in every step.
            own = builder.add(
                builder.ptrtoint(at.queries, I64), builder.shl(builder.mul(query, at.words), I64(2))
            )
            value = op.load(builder, builder.inttoptr(own, I32.as_pointer()), I32, word)
            value = builder.bitcast(op.splat(builder, value, isa.lanes), self.cells)
            for total, vector in zip(row, vectors, strict=True):
                builder.store(step(builder.load(total), vector, value), total)

    def emit_words(
        self,
        at: Operands,
        queries: list[ir.Value],
        totals: Totals,
        step: Step,
        begin: ir.Value,
        end: ir.Value,
    ) -> None:
        with cgutils.for_range_slice(self.builder, begin, end, I64(1)) as (word, _):
            self.emit_word(at, queries, totals, step, word)

    def emit_runs(self, at: Operands, queries: list[ir.Value], totals: Totals) -> None:
        """Add twice each run's 16-bit sums to the totals. The cells of these instruction sets are 16 bits."""
        assert self.isa.pairs
        builder, (of_bytes, of_halves) = self.builder, self.isa.pairs
        halves = [[cgutils.alloca_once(builder, self.cells) for _ in line] for line in totals]

        def add_products(total: ir.Value, *words: ir.Value) -> ir.Value:
            as_bytes = (builder.bitcast(word, ir.VectorType(I8, 4 * self.isa.lanes)) for word in words)
            return builder.add(total, op.call(builder, of_bytes, self.cells, *as_bytes))

        stride = builder.add(at.run, I64(1))
        with cgutils.for_range_slice(builder, I64(0), at.words, stride) as (first, _):
            self.emit_word(at, queries, halves, lambda _, rows, query: builder.add(rows, query), first)
            self.emit_words(
                at, queries, halves, add_products, builder.add(first, I64(1)), builder.add(first, stride)
            )
            for total, half in zip(chain(*totals), chain(*halves), strict=True):
                twice = op.call(builder, of_halves, self.sums, builder.load(half), ir.Constant(self.cells, 2))
                builder.store(builder.add(builder.load(total), twice), total)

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


def _scorer(isa: InstructionSet) -> Callable[..., Any]:
    """An intrinsic that takes a tuple of the `Operands`, less the two that are the shape of `queries`.

    The queries are a multiple of `isa.queries`, and the outputs have a line for each.
    """

    def declare(_typing: Any, operands: types.BaseTuple) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
            given = op.opened(context, builder, operands, cgutils.unpack_tuple(builder, values[0]))
            shape = cgutils.unpack_tuple(builder, given[2].shape)
            given = [
                None if kind is types.none else value.data if isinstance(kind, types.Array) else value
                for kind, value in zip(operands, given, strict=True)
            ]
            tile = Tile(builder, isa, floats=operands[0].dtype == types.float32)
            return tile.emit(Operands(*given[:6], *shape, *given[6:]))

        return types.int64(operands), generate

    return op.intrinsic(declare)


score_panel, score_narrow_panel = _scorer(ISA), _scorer(NARROW)
