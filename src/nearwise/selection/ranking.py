"""How well held-out answers rank the rows, above all those of a class that is looked for."""

import math
from dataclasses import replace

import numpy as np

from nearwise.models.base import HeldOut
from nearwise.models.decision import Decision
from nearwise.models.scoring import auc, f1_of, found_by_rank, loss, rounded
from nearwise.models.trust.expectation import TOP, Expectation
from nearwise.tables.features import Examples

_Z = 1.96  # for 95% confidence


def with_ranking(expected: Expectation, examples: Examples, held: HeldOut, decision: Decision) -> Expectation:
    """Add the log loss, the AUC and the figures about any class that is looked for."""
    truth, scores, sought = examples.labels[held.rows], held.output.class_scores, decision.sought
    expected = replace(expected, log_loss=loss("logloss", truth, held.output, held.weights))
    area = auc(truth, scores, sought)
    if math.isnan(area) or sought is None:
        return replace(expected, auc=None if math.isnan(area) else rounded(area))
    own = truth == sought
    _, taken, found = found_by_rank(own, scores[:, sought], held.weights)
    top = np.interp(TOP * taken[-1], np.append(0, taken), np.append(0, found)) / (TOP * taken[-1])
    # Hanley and McNeil's standard error, with a group counted once in each class.
    ones, others = (len(np.unique(held.units(examples)[side])) for side in (own, ~own))
    fewer = min(ones, others)
    mild = (area * fewer + 1) / (fewer + 2)  # a few rows in perfect order prove little
    pairs = (ones - 1) * (mild / (2 - mild) - mild**2) + (others - 1) * (2 * mild**2 / (1 + mild) - mild**2)
    half = _Z * math.sqrt((mild * (1 - mild) + pairs) / (ones * others))
    called = decision.answers(held.output) == sought
    return replace(
        expected,
        auc=rounded(area),
        auc_interval=(rounded(max(area - half, 0)), rounded(min(area + half, 1))),
        positive=examples.classes[sought],
        positive_share=rounded(found[-1] / taken[-1]),
        top_precision=rounded(top),
        f1=None if decision.cut is None else rounded(f1_of(own, called, held.weights)),
    )


def ranks_worse(one: Expectation, other: Expectation) -> bool:
    """Whether one AUC is below the other by more than chance explains."""
    if not (one.auc_interval and other.auc_interval and one.auc is not None and other.auc is not None):
        return False
    return other.auc - one.auc > math.hypot(one.auc_interval[1] - one.auc, other.auc - other.auc_interval[0])
