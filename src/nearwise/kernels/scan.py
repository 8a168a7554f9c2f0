"""Scans, which make a candidate of each row that scores within a query's limit.

Both stop early, after a whole panel, when a query has no room for another panel of candidates, and return
the next panel to scan.
"""

import numpy as np

from nearwise.kernels.arrays import Int32s, Matrix
from nearwise.kernels.compiler import compact_kernel
from nearwise.kernels.intrinsics import lowest_bit
from nearwise.kernels.shortlist import Shortlist, add_candidate
from nearwise.kernels.tile import score_panel


@compact_kernel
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
    limits, full = shortlist.limits, shortlist.candidates.shape[1] - panels.shape[2]
    for panel in range(start, stop):
        most = 0
        count = score_panel(
            panels[panel], biases[panel], queries, limits, margins, hits, number_words, match_gain
        )
        for hit in range(count):
            query, mask = hits[hit, 0], hits[hit, 1]
            while mask:
                lane = np.uint64(lowest_bit(mask))
                mask &= mask - 1
                row = members[panel, lane]
                if row >= 0:
                    most = max(
                        most,
                        add_candidate(shortlist, query, limits[np.uint64(query)] - margins[hit, lane], row),
                    )
        if most > full:
            return panel + 1
    return stop


@compact_kernel
def multiply(panels: Matrix, queries: Matrix, products: Int32s) -> None:
    """The tile as a matrix product: products[panel, query, lane], plus 2^30 so that every pair is a hit."""
    biases = np.zeros(panels.shape[2], np.int32)
    limits = np.full(len(queries), 2**30, np.int32)
    hits = np.empty((len(queries), 2), np.int64)
    for panel in range(len(panels)):
        score_panel(panels[panel], biases, queries, limits, products[panel], hits, None, 0)
