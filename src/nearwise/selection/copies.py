"""Copied rows, which would flatter any validation that let one copy answer for another."""

from dataclasses import replace

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Int64s
from nearwise.models.trust.fingerprints import Hashes, fingerprints
from nearwise.tables.features import Examples, Features

_NEGLIGIBLE = 0.01  # copies in so small a share of the rows lower an error by at most a hundredth of itself
# Columns that go together make a row likelier than independent ones would. The Titanic's passengers need a
# factor of about 7, and from 20 the copies put into a table of nine coded answers begin to pass for chance.
_DEPENDENCE = 10
_MANY_TIMES, _HANDFUL = 10, 20  # a file is seldom copied ten times over, or made of twenty rows
_CELLS = 1 << 21  # in the sample of rows from which chance is judged


def with_copies_grouped(examples: Examples, hashes: Hashes | None = None) -> Examples:
    """The same rows. If more of them repeat than chance explains, identical ones are put in one group."""
    hashes = fingerprints(examples.features) if hashes is None else hashes
    ordered = np.sort(hashes)
    copies = np.count_nonzero(ordered[1:] == ordered[:-1])
    if 2 * copies < _NEGLIGIBLE * len(examples):
        return examples
    _, kinds, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    if _by_chance(examples.features, hashes, sizes):
        return examples
    groups = kinds if examples.groups is None else _merged(examples.groups, kinds)
    if groups.min() == groups.max():  # nothing could be held out
        return examples
    progress.note(
        f"{copies:,} of the {len(examples):,} rows are copies of others, which is more than chance explains. "
        "Copies are held out together."
    )
    return replace(examples, groups=groups)


def _by_chance(features: Features, hashes: Hashes, sizes: Int64s) -> bool:
    """Whether rows drawn apart would repeat about as often. New rows will then repeat these too."""
    rows = len(hashes)
    # Every few rows in order of their hashes: the same sample however the file is ordered.
    step = -(-rows // max(1000, _CELLS // max(1, len(features.columns))))
    rows_drawn = features.take(np.argsort(hashes)[::step])
    values = rows_drawn.values
    log_chances, most_levels = np.zeros(len(values)), 0
    for column in [*values.T, *rows_drawn.texts.values()]:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        others = np.maximum(counts - 1, 1e-9)  # a row is no evidence that its own value comes again
        log_chances += np.log(others / len(values))[places]
        most_levels = max(most_levels, len(counts))
    pairs = rows / 2 * float(np.mean(-np.expm1(-_DEPENDENCE * rows * np.exp(log_chances))))
    most_repeated = (
        2 * (pairs + 4 * np.sqrt(pairs)) + _NEGLIGIBLE * rows
    )  # four deviations of a Poisson count
    # Rows met many times each are a population too, if no one column tells them apart; a handful always are.
    catalogue = len(sizes) * _MANY_TIMES <= rows and 2 * most_levels <= len(sizes)
    few_kinds = catalogue or len(sizes) <= min(_HANDFUL, rows // 3)
    return bool(few_kinds or sizes[sizes > 1].sum() <= most_repeated)


def _merged(groups: Int64s, kinds: Int64s) -> Int64s:
    """The user's groups, joined wherever they hold copies of one row."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups = np.unique(groups, return_inverse=True)[1]
    first, nodes = groups.max() + 1, groups.max() + kinds.max() + 2
    links = coo_array((np.ones(len(groups), np.bool_), (groups, first + kinds)), (nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1][groups], np.int64)
