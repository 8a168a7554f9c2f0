"""Scans, which make a candidate of each row that scores within a query's limit.

Both stop early, after a whole panel, when a query has no room for another panel of candidates, and return
the next panel to scan.
"""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Matrix
from nearwise.kernels.compiler import kernel
from nearwise.kernels.distance import key
from nearwise.kernels.intrinsics import float_bits, lowest_bit
from nearwise.kernels.shortlist import Shortlist, add_candidate
from nearwise.kernels.tile import score_panel

ROWS_A_STEP = 64
"""The rows that `scan_rows` takes as one panel. No instruction set's panel is larger."""


@kernel
def scan_panels(
    shortlist: Shortlist,
    start: int,
    stop: int,
    packed: tuple[Matrix, Int32s, Int32s],
    queries: Matrix,
    number_words: int | None,
    match_gain: int,
) -> int:
    """Run the tile over panels[start:stop] of the packed rows, which are the fields of `Panels`."""
    panels, biases, members = packed
    margins, hits = np.empty((len(queries), panels.shape[2]), np.int32), np.empty((len(queries), 2), np.int64)
    limits, full = shortlist.limits, shortlist.candidates.shape[1] - ROWS_A_STEP
    for panel in range(start, stop):
        most = 0
        count = score_panel(
            panels[panel], biases[panel], queries, limits, margins, hits, number_words, match_gain
        )
        for hit in range(count):
            query, mask = hits[hit, 0], hits[hit, 1]
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                row = members[panel, lane]
                if row >= 0:
                    most = max(most, add_candidate(shortlist, query, limits[query] - margins[hit, lane], row))
        if most > full:
            return panel + 1
    return stop


@kernel
def scan_rows(
    shortlist: Shortlist,
    start: int,
    stop: int,
    kind: int,
    rows: Matrix,
    queries: Matrix,
    weights: Floats | None,
) -> int:
    """Score rows by their exact keys: for jobs too small to repay packing."""
    full = shortlist.candidates.shape[1] - ROWS_A_STEP
    for panel in range(start, stop):
        most = 0
        for query in range(len(queries)):
            limit = shortlist.limits[query]
            for row in range(panel * ROWS_A_STEP, min(len(rows), (panel + 1) * ROWS_A_STEP)):
                score = float_bits(key(kind, rows, row, queries, query, weights))
                if score <= limit:
                    most = max(most, add_candidate(shortlist, query, score, row))
        if most > full:
            return panel + 1
    return stop


@kernel
def multiply(panels: Matrix, queries: Matrix, products: Int32s) -> None:
    """The tile as a matrix product: products[panel, query, lane], plus 2^30 so that every pair is a hit."""
    biases = np.zeros(panels.shape[2], np.int32)
    limits = np.full(len(queries), 2**30, np.int32)
    hits = np.empty((len(queries), 2), np.int64)
    for panel in range(len(panels)):
        score_panel(panels[panel], biases, queries, limits, products[panel], hits, None, 0)
