"""Kernels for NVIDIA GPUs, in Triton, and the calls that launch them. Tensors are C-ordered."""

from math import log2
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from nearwise.kernels.distance import COSINE

_TILE, _STEP = 128, 64  # the tile's side, and the columns it takes in a step: the quickest on an H100
_ROWS = 32  # that one program of the other kernels takes


class Codes(NamedTuple):
    """Rows as the quantiser's bytes less 128, padded to whole tiles and steps."""

    values: torch.Tensor
    norms: torch.Tensor
    """Squared."""
    errors: torch.Tensor
    """How far rounding moved each row; infinite for one that cannot be searched."""


@triton.jit(do_not_specialize=["count"])
def _encode(
    rows, origin, scales, codes, norms, errors, count, columns, width,
    UNIT: tl.constexpr, LARGEST: tl.constexpr, ROWS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    starts, real = rows + row[:, None] * columns, row[:, None] < count
    factor = tl.full((ROWS,), 1, tl.float64)
    if UNIT:
        squares = tl.zeros((ROWS, STEP), tl.float64)
        for first in range(0, width, STEP):
            at = first + tl.arange(0, STEP)[None, :]
            x = tl.load(starts + at, real & (at < columns), other=0).to(tl.float64)
            squares += x * x
        norm = tl.sum(squares, 1)
        factor = tl.where(norm >= 1e-290, 1 / tl.sqrt(norm), 0)
    lost, total = tl.zeros((ROWS, STEP), tl.float64), tl.zeros((ROWS, STEP), tl.int32)
    for first in range(0, width, STEP):
        at = first + tl.arange(0, STEP)[None, :]
        x = tl.load(starts + at, real & (at < columns), other=0).to(tl.float64)
        exact = x * factor[:, None] - tl.load(origin + at, at < columns, other=0)
        exact = tl.minimum(tl.maximum(exact * tl.load(scales + at, at < columns, other=0), 0), 255)
        code = (exact + 0.5).to(tl.int32)
        lost += tl.where(tl.abs(x) <= LARGEST, (exact - code) * (exact - code), float("inf"))
        tl.store(codes + row[:, None] * width + at, (code - 128).to(tl.int8))
        total += (code - 128) * (code - 128)
    # No key between codes reaches 2^30, so a row of padding is never among the nearest.
    tl.store(norms + row, tl.sum(total, 1) + tl.where(row < count, 0, 1 << 30))
    tl.store(errors + row, tl.sqrt(tl.sum(lost, 1)), row < count)


def encode(
    rows: torch.Tensor, kind: int, origin: torch.Tensor, scales: torch.Tensor, largest: float
) -> Codes:
    """What `kernels.encode.encode` does. A row with NaN, or a value beyond `largest`, cannot be searched."""
    count, columns = rows.shape
    height, width = triton.cdiv(count, _TILE) * _TILE, triton.cdiv(columns, _STEP) * _STEP
    codes = Codes(
        rows.new_empty((height, width), dtype=torch.int8),
        rows.new_empty(height, dtype=torch.int32),
        rows.new_empty(count, dtype=torch.float64),
    )
    _encode[(height // 8,)](
        rows, origin, scales, *codes, count, columns, width, kind == COSINE, largest, 8, _STEP
    )
    return codes


@triton.jit(do_not_specialize=["groups", "query_tiles"])
def _group_scores(
    rows, norms, queries, least, width, groups, query_tiles,
    GROUP: tl.constexpr, TILE: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """least[query, group] = the least score in the group. A score is |x|^2 - 2 x.q, the key less |q|^2."""
    query = tl.program_id(0) % query_tiles * TILE + tl.arange(0, TILE)
    first_row = tl.program_id(0) // query_tiles * TILE
    row = first_row + tl.arange(0, TILE)
    products = tl.zeros((TILE, TILE), tl.int32)
    for first in range(0, width, STEP):
        at = first + tl.arange(0, STEP)
        q = tl.load(queries + query[:, None] * width + at[None, :])
        x = tl.load(rows + row[None, :] * width + at[:, None])
        products = tl.dot(q, x, products, out_dtype=tl.int32)
    scores = tl.reshape(tl.load(norms + row)[None, :] - 2 * products, (TILE, TILE // GROUP, GROUP))
    group = first_row // GROUP + tl.arange(0, TILE // GROUP)
    tl.store(least + query[:, None] * groups + group[None, :], tl.min(scores, 2))


@triton.jit
def _share(listed, ROWS: tl.constexpr):
    """The query that this program serves, and the places in its list of `listed` rows."""
    pieces = tl.cdiv(listed, ROWS)
    return tl.program_id(0) // pieces, tl.program_id(0) % pieces * ROWS + tl.arange(0, ROWS)


@triton.jit(do_not_specialize=["listed"])
def _member_scores(
    rows, norms, queries, chosen, scores, width, listed,
    GROUP: tl.constexpr, ROWS: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """scores[query] = the score of each row of the groups chosen[query]."""
    query, place = _share(listed, ROWS)
    group = tl.load(chosen + (query * listed + place) // GROUP, place < listed, other=0).to(tl.int32)
    row = group * GROUP + place % GROUP
    products = tl.zeros((ROWS, STEP), tl.int32)
    for first in range(0, width, STEP):
        at = first + tl.arange(0, STEP)[None, :]
        x = tl.load(rows + row[:, None] * width + at).to(tl.int32)
        products += x * tl.load(queries + query * width + at).to(tl.int32)
    tl.store(scores + query * listed + place, tl.load(norms + row) - 2 * tl.sum(products, 1), place < listed)


def _group_size(rows: Codes, depth: int) -> int:
    """Larger groups leave fewer to choose among, and more rows to score again. This evens the two costs.

    On an H100, choosing among scores costs as much for each as scoring 40 columns does.
    """
    height, width = rows.values.shape
    return min(_TILE, 1 << max(0, round(log2(height / depth / (1 + width / 40)) / 2)))


def scores_held(rows: Codes, depth: int) -> int:
    """How many 32-bit scores `nearest_codes` holds at once for one query."""
    group = _group_size(rows, depth)
    return max(len(rows.values) // group, depth * group)


def nearest_codes(rows: Codes, queries: Codes, depth: int) -> tuple[torch.Tensor, torch.Tensor]:
    """For each query, the `depth` rows with the nearest codes, and the squared distance of the farthest.

    All sums are in 32-bit integers, and so exact. The matrix of all scores is never stored: the tensor cores
    reduce it to the least in each group of consecutive rows. The n nearest rows lie in the n groups with the
    least scores, and only those groups are scored again.
    """
    (height, width), count, group = rows.values.shape, len(queries.errors), _group_size(rows, depth)
    groups, tiles, operands = height // group, len(queries.values) // _TILE, (*rows[:2], queries.values)
    least = rows.norms.new_empty((tiles * _TILE, groups))
    _group_scores[(tiles * height // _TILE,)](*operands, least, width, groups, tiles, group, _TILE, _STEP)
    chosen = least[:count].topk(min(depth, groups), largest=False, sorted=False).indices
    listed = chosen.shape[1] * group
    scores = rows.norms.new_empty((count, listed))
    programs = count * triton.cdiv(listed, _ROWS)
    _member_scores[(programs,)](*operands, chosen, scores, width, listed, group, _ROWS, _STEP)
    best, places = scores.topk(depth, largest=False, sorted=False)
    return chosen.gather(1, places // group) * group + places % group, best.amax(1) + queries.norms[:count]


@triton.jit
def _terms(row, query, weights, at, SUM: tl.constexpr):
    x, q = tl.load(row + at).to(tl.float64), tl.load(query + at).to(tl.float64)
    if SUM == "products":
        return x * q
    else:  # noqa: RET505 (Triton compiles what follows a return)
        difference = (x - q) * tl.load(weights + at)
        return difference * difference


@triton.jit
def _ordered_sum(rows, queries, weights, columns, SUM: tl.constexpr, ROWS: tl.constexpr):
    """Add terms in the order of `kernels.distance`. `rows` and `queries` hold each pair's addresses."""
    sums = tl.zeros((ROWS, 8), tl.float64)
    for first in tl.range(0, columns // 8 * 8, 8, loop_unroll_factor=4):
        sums += _terms(rows[:, None], queries[:, None], weights, first + tl.arange(0, 8)[None, :], SUM)
    even, odd = tl.split(tl.reshape(sums, (ROWS, 2, 2, 2)))
    even, odd = tl.split(even + odd)
    even, odd = tl.split(even + odd)
    total = even + odd
    for at in range(columns // 8 * 8, columns):
        total += _terms(rows, queries, weights, at, SUM)
    return total


@triton.jit(do_not_specialize=["listed"])
def _exact_keys(
    rows, queries, weights, candidates, keys, columns, listed, COSINE: tl.constexpr, ROWS: tl.constexpr
):
    query, place = _share(listed, ROWS)
    x = rows + tl.load(candidates + query * listed + place, place < listed, other=0) * columns
    q = queries + query * columns + tl.zeros((ROWS,), tl.int32)
    if COSINE:
        first = _ordered_sum(x, x, weights, columns, "products", ROWS)
        second = _ordered_sum(q, q, weights, columns, "products", ROWS)
        both = first * second
        norms = tl.where((both > 1e-290) & (both < 1e290), tl.sqrt(both), tl.sqrt(first) * tl.sqrt(second))
        key = 1 - _ordered_sum(x, q, weights, columns, "products", ROWS) / norms
        key = tl.where(tl.minimum(first, second) < 1e-290, 1, tl.minimum(tl.maximum(key, 0), 2))
    else:
        key = _ordered_sum(x, q, weights, columns, "squares", ROWS)
    tl.store(keys + query * listed + place, key, place < listed)


def exact_keys(
    rows: torch.Tensor, queries: torch.Tensor, kind: int, weights: torch.Tensor, candidates: torch.Tensor
) -> torch.Tensor:
    """`kernels.distance.key` of each query's candidates, to the bit, for Euclidean or cosine distance."""
    (count, listed), keys = candidates.shape, weights.new_empty(candidates.shape)
    _exact_keys[(count * triton.cdiv(listed, 16),)](
        rows, queries, weights, candidates, keys, rows.shape[1], listed, kind == COSINE, 16,
        enable_fp_fusion=False,
    )  # fmt: skip
    return keys
