"""Copies, near-copies and oversampled rows, which flatter a validation that lets them answer each other.

Rows also repeat by chance, and then new rows will repeat them too. The labels tell the two apart: a copy
always has its original's label, and a chance repeat only about as often as the nearest other row has.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Int32s, Int64s
from nearwise.models.plan import ENOUGH_GROUPS, Plan
from nearwise.models.target import Target
from nearwise.search.spacing import components
from nearwise.selection.vicinity import FEWEST_CLUSTERS, MOST_TIMES, PlainSpace, Vicinity
from nearwise.tables.features import Examples, Features

_NEGLIGIBLE = 0.01  # copies in so small a share of the rows lower an error by at most a hundredth of itself
_NOTICEABLE = 0.05  # the least share that a sample, or a judgement by labels, can tell from none
_DEVIATIONS = 3.0  # by which a count must exceed what chance gives
_JUDGED = 400  # repeated rows whose labels are compared with their neighbours'
_APART = np.uint64(0x9E3779B97F4A7C15)  # any large odd factor keeps the groups' hashes apart
_CELLS = 1 << 21  # in the sample of rows from which the columns' frequencies are taken


@dataclass(frozen=True, eq=False)
class Copies:
    kinds: Int64s | None = None
    """A number for each row, shared by copies of each other. None if there are no copies to speak of."""
    near: bool = False
    """Whether some of those differ a little."""
    mixed: bool = False
    """Whether chance repeats are among them too."""
    oversampled: Bools | None = None
    """The rows that were made by interpolating between others of their class, as SMOTE does."""


def find_copies(plan: Plan) -> Copies:
    """Judge the repeated rows. Those within one of the user's groups are held out together, so ignored."""
    # Two numbers count as the same label if they lie in the same tenth of all.
    examples = replace(plan.examples, labels=Target.of(plan.examples).strata(plan.examples.labels))
    _, firsts, kinds = np.unique(plan.hashes, return_index=True, return_inverse=True)
    space = PlainSpace(examples.features, firsts)
    if space.neighbours > 2 and np.ptp(examples.labels):
        glance = space.glance()
        if examples.classes and (oversampled := _oversampled(examples.labels, space, glance)) is not None:
            return Copies(oversampled=oversampled[firsts][kinds])
        # The edge of a patch may cut a few rows off a large cluster, so all the rows have the last word.
        if _has_near_copies(examples, glance) and _has_near_copies(examples, whole := space.whole(firsts)):
            return Copies(components(_links(examples, whole), len(firsts))[kinds], near=True)
    rows = np.arange(len(examples))
    if plan.groups is not None:
        rows = np.unique(plan.keys + plan.groups.astype(np.uint64) * _APART, return_index=True)[1]
    repeats = _Repeats(space, rows, kinds[rows], examples.labels[rows])
    if not repeats.are_copies():
        return Copies()
    return Copies(kinds, mixed=_twins_by_chance(examples.features, firsts).mean() > _NOTICEABLE)


@dataclass(frozen=True, eq=False)
class _Repeats:
    """Some rows of a table. Identical ones are of one kind, which is a place in `space.distinct`."""

    space: PlainSpace
    rows: Int64s
    kinds: Int64s
    labels: Int32s

    @cached_property
    def sizes(self) -> Int64s:
        """For each row, how many rows are of its kind."""
        return np.bincount(self.kinds)[self.kinds]

    @cached_property
    def _cells(self) -> Int64s:
        return np.sort(self.labels * np.int64(len(self.space.distinct)) + self.kinds)

    def are_copies(self) -> bool:
        """Repeats are copies unless the columns or the labels show that chance could have made them."""
        repeated = np.mean(self.sizes > 1)
        if repeated < _NEGLIGIBLE or len(self.space.distinct) <= min(FEWEST_CLUSTERS, len(self.rows) // 5):
            return False
        if self._multiplied():
            return True
        twins = _twins_by_chance(self.space.features, self.rows[np.argsort(self.kinds)])
        # With kinds enough to validate on, every twin too many counts. With few, new rows are bound to repeat
        # them as long as chance gives a row any twin at all.
        many = len(self.space.distinct) >= ENOUGH_GROUPS and twins.mean() > 1
        found, usual = repeated, -np.expm1(-twins).mean()
        if many:
            found, usual = np.mean(self.sizes - 1), twins.mean()
        evidence = len(self.rows) * (found * np.log(found / (usual + 1e-300)) - found + usual)  # G-test
        if found < usual + _NEGLIGIBLE or evidence < _DEVIATIONS**2:
            return False
        # Where hardly a row stands alone, so will hardly a new one, unless the labels agree as copies' do.
        firsts = np.unique(self.kinds, return_index=True)[1]
        disputed = np.bincount(self.kinds, self.labels != self.labels[firsts][self.kinds]) > 0
        if repeated > 1 - _NEGLIGIBLE and disputed.mean() > _NOTICEABLE:
            return False
        chance = self._share_by_chance()
        unexplained = np.mean((self.sizes > 1) * (1 - chance) ** (1 if many else self.sizes - 1))
        return bool(unexplained > (_NOTICEABLE if chance else _NEGLIGIBLE))

    def _multiplied(self) -> bool:
        """Whether too many labelled rows occur exactly r times, as in a file that was given twice.

        Independent draws from any population make counts that are a mixture of Poisson counts. Of those,
        r * f[r] ** 2 <= (r + 1) * f[r - 1] * f[r + 1], where f[r] rows occur r times. The square root of a
        count has a standard deviation of a half.
        """
        roots = np.sqrt(np.append(np.bincount(np.unique(self._cells, return_counts=True)[1]), 0))
        roots = roots[: MOST_TIMES + 2]  # designed tables have larger cells of one size
        times, slack = np.arange(2, len(roots) - 1), _DEVIATIONS / 2
        most = np.sqrt((roots[1:-2] + slack) * (roots[3:] + slack)) * (1 + 1 / times) ** 0.25 + slack
        return bool(np.maximum(roots[2:-1] ** 2 - most**2, 0).sum() > _NEGLIGIBLE * len(self.rows))

    def _share_by_chance(self) -> float:
        """The largest share of the repeats that can be chance.

        Chance repeats disagree on the label about as often as the nearest other rows do, and copies never.
        """
        repeated = np.lexsort((self.labels, self.kinds))
        repeated = repeated[self.sizes[repeated] > 1]
        judged = repeated[:: -(-len(repeated) // _JUDGED)]

        def agreeing(kinds: Int64s, rows: Int64s) -> Int64s:
            cells = self.labels[rows] * np.int64(len(self.space.distinct)) + kinds
            return self._cells.searchsorted(cells, "right") - self._cells.searchsorted(cells)

        sizes = self.sizes[repeated]
        twins = np.mean((sizes - agreeing(self.kinds[repeated], repeated)) / (sizes - 1)) * len(judged)
        if not twins:
            return 0.0
        kinds = np.empty(len(self.space.features), np.int64)
        kinds[self.space.distinct] = np.arange(len(self.space.distinct))
        others = kinds[self.space.nearest_other(self.space.distinct[self.kinds[judged]])]
        neighbours = np.sum(1 - agreeing(others, judged) / np.bincount(self.kinds)[others])
        most = twins + _DEVIATIONS * np.sqrt(twins)
        return float(most / max(neighbours, most))


def _twins_by_chance(features: Features, rows: Int64s) -> Floats:
    """For a sample of these rows, how many twins each would have if the columns were drawn independently."""
    drawn = features.take(rows[:: -(-len(rows) // max(1000, _CELLS // len(features.columns)))])
    log_chances = np.zeros(len(drawn))
    for column in [*drawn.values.T, *drawn.texts.values()]:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        others = np.maximum(counts - 1, 1e-9)  # a row is no evidence that its own value comes again
        log_chances += np.log(others / len(drawn))[places]
    return len(rows) * np.exp(log_chances)


def _links(examples: Examples, vicinity: Vicinity) -> Int64s:
    """The pairs of near-copies. A cluster that holds all the rows of a class is that class, and no copy."""
    links, labels = vicinity.links(len(examples)), examples.labels[vicinity.rows]
    alike = np.bincount(links[0], labels[links[0]] == labels[links[1]], len(labels))
    sizes = np.bincount(examples.labels)[labels]
    return links[:, (alike + 1 < sizes)[links].all(axis=0)]


def _has_near_copies(examples: Examples, glance: Vicinity) -> bool:
    """Whether many rows have near-copies, whose labels agree with theirs far more than the next row's."""
    (places, others), labels = _links(examples, glance), examples.labels[glance.rows]
    counts = np.bincount(places, minlength=len(labels))
    if examples.groups is not None:
        apart = np.not_equal(*examples.groups[glance.rows[[places, others]]])
        places, others = places[apart], others[apart]
    copied, links = np.unique(places, return_counts=True)
    twins = np.sum((labels[places] != labels[others]) / np.repeat(links, links))
    following = glance.nearest[copied, counts[copied]]
    return len(copied) > _NOTICEABLE * len(labels) and _far_more(
        np.sum(labels[copied] != labels[following]), twins
    )


def _oversampled(labels: Int32s, space: PlainSpace, glance: Vicinity) -> Bools | None:
    """Rows that lie between two others, in the classes where far more do than in some other class."""
    if len(space.fractional) < 3:
        return None
    seen = labels[glance.rows[::4]]
    sizes, found = np.bincount(seen), np.bincount(seen, glance.interpolated(space.fractional, 4))
    if found.sum() <= _NOTICEABLE * len(seen):
        return None
    # A patch may hold one class alone, so the classes are compared on all their rows.
    rows, made = space.distinct, np.zeros(len(labels), np.bool_)
    made[rows] = space.whole(rows).interpolated(space.fractional)
    sizes = np.bincount(labels[rows])
    found = np.bincount(labels[rows], made[rows])
    least = np.min((found + _DEVIATIONS) / np.maximum(sizes, 1))
    classes = [
        label
        for label in np.flatnonzero(found)
        if _far_more(found[label], sizes[label] * least) and not space.is_flat(rows[labels[rows] == label])
    ]
    made &= np.isin(labels, classes)
    if made.sum() <= _NOTICEABLE * len(rows):
        return None
    # Once those are gone, the rows that the others were made from are among their neighbours.
    while len(left := rows[np.isin(labels[rows], classes) & ~made[rows]]) > 2:
        made[left] = more = space.whole(left).interpolated(space.fractional)
        if more.mean() <= least + _NEGLIGIBLE:
            break
    return made


def _far_more(count: float, other: float) -> bool:
    """Whether one count is over twice another, and by more than chance explains."""
    return bool(count > 2 * other and count - other > _DEVIATIONS * np.sqrt(count + other))
