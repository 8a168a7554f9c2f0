"""What each encoded column adds to a blend's answer."""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Singles
from nearwise.models.blend.gradients import integrated_gradients
from nearwise.models.blend.mixing import ClassMixer, Part
from nearwise.models.blend.training import Parts
from nearwise.models.target import Numbers, Target


def class_effects(parts: Parts, target: Target, rows: Singles, answers: Int32s) -> Floats:
    """On the answer's logit, measured from the mean of all the classes' logits."""
    (near, boosted), effects = ClassMixer().slopes(parts.weights), np.zeros(rows.shape)
    if parts.trees:
        scoring = (np.eye(target.width) - 1 / target.width)[:, -target.outputs :]
        effects += boosted * parts.trees.contributions(parts.encoding.with_gaps(rows), answers, scoring)
    if Part.NEIGHBOURS in parts.used:
        effects += near * integrated_gradients(parts.smooth_fit, parts.stretch, rows, answers)
    return effects


def number_effects(parts: Parts, target: Numbers, rows: Singles) -> Floats:
    """In the label's units, measured from a typical row. Each term's move is shared among the columns."""
    effects = np.zeros(rows.shape)
    for term in np.flatnonzero(parts.weights[:-1]):
        source, output = divmod(int(term), target.outputs)
        outputs = np.full(len(rows), output, np.int32)
        if source == 0:
            credits = integrated_gradients(parts.smooth_fit, parts.stretch, rows, outputs)
        elif source == 1 and parts.trend:
            credits = (rows - parts.trend.centre) * parts.trend.slopes[:, output]
        else:
            assert parts.trees
            credits = parts.trees.contributions(
                parts.encoding.with_gaps(rows), outputs, np.eye(target.outputs)
            )
        totals = credits.sum(axis=1, keepdims=True)
        totals[np.abs(totals) < 1e-3] = 1e-3
        ends = (target.values(np.tile(each, 2))[:, output, None] for each in (totals, 0 * totals))
        effects += parts.weights[term] * credits * np.subtract(*ends) / totals
    return effects
