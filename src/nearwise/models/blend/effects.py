"""What each encoded column adds to a blend's answer."""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Singles
from nearwise.models.blend.gradients import integrated_gradients
from nearwise.models.blend.mixing import ClassMixer, Part
from nearwise.models.blend.parts import Parts
from nearwise.models.target import Labels, Numbers, Target


def effects(parts: Parts, rows: Singles, answers: Labels) -> Floats:
    """Rows by encoded columns: what each adds to the row's answer."""
    if isinstance(target := parts.neighbours.target, Numbers):
        return _on_numbers(parts, target, rows)
    return _on_classes(parts, target, rows, answers)


def _on_classes(parts: Parts, target: Target, rows: Singles, answers: Int32s) -> Floats:
    """The effects on the answer's logit, measured from the mean of all the classes' logits."""
    (near, boosted), sums = ClassMixer().slopes(parts.weights), np.zeros(rows.shape)
    if parts.trees:
        scoring = (np.eye(target.width) - 1 / target.width)[:, -target.outputs :]
        sums += boosted * parts.trees.contributions(parts.encoding.with_gaps(rows), answers, scoring)
    if Part.NEIGHBOURS in parts.used:
        sums += near * integrated_gradients(parts.smooth_fit, parts.stretch, rows, answers)
    return sums


def _on_numbers(parts: Parts, target: Numbers, rows: Singles) -> Floats:
    """The effects in the label's units, from a typical row. Each term's move is shared among the columns."""
    sums = np.zeros(rows.shape)
    for term in np.flatnonzero(parts.weights[:-1]):
        source, output = divmod(int(term), target.outputs)
        outputs = np.full(len(rows), output, np.int32)
        if source == 0:
            credits = integrated_gradients(parts.smooth_fit, parts.stretch, rows, outputs)
        elif source == 1 and parts.trend:
            credits = (rows - parts.trend.centre) * parts.trend.slopes[:, output]
        else:
            assert parts.trees
            seen = parts.encoding.with_gaps(rows)
            credits = parts.trees.contributions(seen, outputs, np.eye(target.outputs))
        totals = credits.sum(axis=1, keepdims=True)
        totals[np.abs(totals) < 1e-3] = 1e-3
        ends = (target.values(np.tile(each, 2))[:, output, None] for each in (totals, 0 * totals))
        sums += parts.weights[term] * credits * np.subtract(*ends) / totals
    return sums
