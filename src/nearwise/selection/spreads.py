"""Learning from held-out errors which rows are hard, so that their intervals can be wider."""

from dataclasses import replace

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.base import HeldOut
from nearwise.models.blend.boosting import ROUGH, boost
from nearwise.models.blend.folds import FOLDS, Fold, inner_splits
from nearwise.models.target import Numbers, Standardised, quantile_bins
from nearwise.models.trust.intervals import Intervals, spread_rows
from nearwise.selection.planning import CheckedPlan

_FEWEST_ROWS = 60  # fewer errors show no pattern
_MOST_SLOPE = 1.5  # by which the trees' answers are stretched, since boosting stops short
_POWERS = -1.0, 2.0  # of the answer, as which errors may grow; the line also serves beyond the rows
_FLOOR = 0.05  # of the typical error, added before the logarithm: an answer that is exactly right is luck


def fit_intervals(
    plan: CheckedPlan,
    held: HeldOut,
    target: Numbers,
    later: HeldOut | None = None,
    *,
    forecasts: bool = False,
) -> tuple[Intervals, HeldOut]:
    """Fit the logarithm of the error's size by a line in that of the answer, and boost what is left.

    Each held-out row gets its spread from the trees of the other folds. If the answers are `forecasts`, the
    intervals are even: a period's errors tend to share a sign, and the next period's may have the other.
    They also widen by as much as the errors grow when the `later` rows are answered from the past alone.
    """
    order = np.argsort(plan.order)[held.rows].argsort()
    places = np.random.default_rng(plan.seed).permutation(order)  # whatever the order of the file
    examples, answers = plan.examples.take(held.rows[places]), held.output.answers[places]
    errors = examples.labels - answers
    unit = max(float(np.median(np.abs(errors))), float(np.abs(errors).mean()) / 10, 1e-300)
    sizes = np.log(np.abs(errors) / unit + _FLOOR)
    rows = spread_rows(examples.features, answers, target)
    centred = rows[:, 0] - rows[:, 0].mean(dtype=np.float64)
    sizes -= sizes.mean()
    growth = float(np.clip(_slope(centred, sizes), *np.multiply(_POWERS, target.scales[1])))
    sizes -= growth * centred
    groups = None if plan.groups is None else plan.groups[held.rows[places]]
    if groups is None and plan.moments is not None:  # a pattern must carry over from one period to another
        groups = quantile_bins(plan.moments[held.rows[places]].astype(np.float64), FOLDS).astype(np.int64)
    splits = inner_splits(replace(examples, labels=sizes, groups=groups, times=None), plan.seed)
    logs, trees = np.zeros(len(sizes)), None
    if len(sizes) >= _FEWEST_ROWS and len(splits) > 1 and sizes.any():
        seen = rows.copy()
        if forecasts:  # an answer that drifts would tell the trees the date
            seen[:, 0] = 0
        folds = [
            Fold(seen[s.train], sizes[s.train], seen[s.test], sizes[s.test], Standardised(), len(s.test))
            for s in splits
        ]
        boosted = boost(folds, seen, lambda encoded: encoded, plan.seed, ROUGH)
        logs[np.concatenate([each.test for each in splits])] = np.vstack(boosted.held_out)[:, 0]
        slope = min(max(_slope(logs, sizes), 0), _MOST_SLOPE)
        logs *= slope
        trees = boosted.trees._replace(shares=slope * boosted.trees.shares) if slope else None
    spreads = np.empty(len(logs))
    spreads[places] = unit * np.exp(growth * rows[:, 0].astype(np.float64) + logs)
    ratios = errors / spreads[places]
    if later:
        ratios *= _growth_ahead(plan.examples.labels, held, later)
    if forecasts:
        ratios = np.sort(np.abs(ratios)) * (-1) ** np.arange(len(ratios))
    intervals = Intervals(target, np.sort(ratios), unit, growth, trees)
    return intervals, replace(held, output=replace(held.output, spreads=spreads))


def _growth_ahead(labels: Floats, held: HeldOut, later: HeldOut) -> float:
    """The factor, 1 or more, by which the `later` answers miss more than the `held` ones for those rows."""
    rows, usual, ahead = np.intersect1d(held.rows, later.rows, return_indices=True)
    before = np.abs(held.output.answers[usual] - labels[rows]).sum()
    after = np.abs(later.output.answers[ahead] - labels[rows]).sum()
    return float(after / before) if after > before > 0 else 1.0


def _slope(foretold: Floats, sizes: Floats) -> float:
    """The slope of a line through the origin, or 0 if it is within its standard error."""
    covariance, variance = float(foretold @ sizes), float(foretold @ foretold)
    return covariance / variance if abs(covariance) > sizes.std() * variance**0.5 + 1e-6 else 0.0
