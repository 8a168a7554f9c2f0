"""Scans, which make a candidate of each row that scores within a query's limit.

Each stops after a whole step when a query is short of room for candidates, and returns where to go on.
"""

import numpy as np

from nearwise.kernels.arrays import Int32s, Matrix
from nearwise.kernels.compiler import compact_kernel
from nearwise.kernels.intrinsics import lowest_bit
from nearwise.kernels.shortlist import CLOSED, Shortlist, add_candidate
from nearwise.kernels.tile import score_narrow_panel, score_panel

Packed = tuple[Matrix, Int32s, Int32s]
"""The fields of `Panels`."""

ROWS_A_STEP = 64
"""The rows that `scan_unpacked` takes at once."""


@compact_kernel
def scan_panels(
    shortlist: Shortlist,
    start: int,
    stop: int,
    packed: Packed,
    queries: Matrix,
    number_words: int | None,
    match_gain: int,
    run: int | None,
) -> int:
    """Run the tile over panels[start:stop]."""
    panels, biases, members = packed
    margins, hits = np.empty((len(queries), panels.shape[2]), np.int32), np.empty((len(queries), 2), np.int64)
    limits, full = shortlist.limits, shortlist.candidates.shape[1] - panels.shape[2]
    for panel in range(start, stop):
        most = 0
        operands = panels[panel], biases[panel], queries, limits, margins, hits, number_words, match_gain, run
        for hit in range(score_panel(operands)):
            query, mask = hits[hit, 0], hits[hit, 1]
            limit = limits[np.uint64(query)]
            while mask:
                lane = np.uint64(lowest_bit(mask))
                mask &= mask - 1
                row = members[panel, lane]
                if row >= 0:
                    most = max(most, add_candidate(shortlist, query, limit - margins[hit, lane], row))
        if most > full:
            return panel + 1
    return stop


@compact_kernel
def scan_both_ways(
    ours: Shortlist,
    theirs: Shortlist,
    their_limits: Int32s,
    most: int,
    start: int,
    stop: int,
    packed: Packed,
    queries: tuple[Matrix, Int32s, Int32s],
    number_words: int | None,
    match_gain: int,
    run: int | None,
) -> int:
    """Score our rows against theirs once, and make each a candidate for the other.

    It stops once a row has more than `most` candidates, which must leave room for a panel of them.
    Ours come as query words, biases and row numbers; theirs as panels, with `their_limits` for each lane. One
    panel can give one of their rows any number of candidates, so a row that has no more room is closed.
    """
    panels, biases, members = packed
    words, query_biases, query_rows = queries
    lanes, capacity = panels.shape[2], ours.candidates.shape[1]
    margins, hits = np.empty((len(words), lanes), np.int32), np.empty((len(words), 2), np.int64)
    before = np.empty(lanes, np.int32)
    for panel in range(start, stop):
        full = False
        for lane in range(lanes):
            before[lane] = their_limits[panel * lanes + lane]
        usual = panels[panel], biases[panel], words, ours.limits, margins, hits, number_words, match_gain, run
        for hit in range(score_panel(usual + (before, query_biases))):  # noqa: RUF005 (Numba has no star)
            query, mask = hits[hit, 0], hits[hit, 1]
            limit, own = ours.limits[np.uint64(query)], query_rows[np.uint64(query)]
            while mask and own >= 0:
                lane = lowest_bit(mask)
                mask &= mask - 1
                at, line = np.uint64(lane), panel * lanes + lane
                score, row = max(limit, before[at]) - margins[hit, at], members[panel, at]
                if score <= limit and row >= 0:
                    full |= add_candidate(ours, query, score, row) > most
                if score <= their_limits[np.uint64(line)]:
                    waiting = add_candidate(theirs, line, score, own)
                    full |= waiting > most
                    if waiting == capacity:
                        theirs.bounds[line], theirs.limits[line], theirs.waiting[line] = CLOSED, -1, 0
        if full:
            return panel + 1
    return stop


@compact_kernel
def scan_unpacked(
    shortlist: Shortlist, start: int, stop: int, rows: Matrix, panels: Matrix, number_words: int | None
) -> int:
    """Score steps of float32 rows as they lie. The tile's roles are swapped: its panels hold the queries."""
    lanes, full = panels.shape[2], shortlist.candidates.shape[1] - ROWS_A_STEP
    margins, hits = np.empty((ROWS_A_STEP, lanes), np.int32), np.empty((ROWS_A_STEP, 2), np.int64)
    for step in range(start, stop):
        most, first = 0, min(step * ROWS_A_STEP, len(rows) - ROWS_A_STEP)  # the last step overlaps
        for panel in range(len(panels)):
            block, limits = rows[first : first + ROWS_A_STEP], shortlist.limits[panel * lanes :]
            operands = panels[panel], None, block, None, margins, hits, number_words, 0, None, limits
            for hit in range(score_narrow_panel(operands)):
                row, mask = first + hits[hit, 0], hits[hit, 1]
                while mask and row >= step * ROWS_A_STEP:
                    lane = lowest_bit(mask)
                    mask &= mask - 1
                    score = limits[lane] - margins[hit, lane]
                    most = max(most, add_candidate(shortlist, panel * lanes + lane, score, row))
        if most > full:
            return step + 1
    return stop


@compact_kernel
def multiply(panels: Matrix, queries: Matrix, products: Int32s) -> None:
    """The tile as a matrix product: products[panel, query, lane], plus 2^30 so that every pair is a hit."""
    biases = np.zeros(panels.shape[2], np.int32)
    limits = np.full(len(queries), 2**30, np.int32)
    hits = np.empty((len(queries), 2), np.int64)
    for panel in range(len(panels)):
        score_panel((panels[panel], biases, queries, limits, products[panel], hits, None, 0))
