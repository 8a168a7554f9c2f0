"""How the parts' answers become probabilities: a softmax of their weighted sum, fitted on held-out rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s
from nearwise.models.blend.folds import Fold
from nearwise.models.target import Target, softmax
from nearwise.runtime import pool

TERMS = 3
"""The neighbours' scores, their logarithms, and the trees' logits."""
NEIGHBOURS, TREES = np.array([True, True, False]), np.array([False, False, True])

Terms = NDArray[np.bool_]
"""Which terms take part."""

_ALONE = np.array([1.0, 0.6, 1.0])  # each part's usual weights by itself, which a few rows hardly move
_FIRMNESS = 2.0  # the penalty on moving them, in units of one row's log loss
_LEAST_SHARE = 0.001  # of its usual weight, so that a part still orders the classes where it proves useless
_FLOOR = 0.02  # a score is too noisy to tell smaller shares apart
_LEAST_GAIN = 0.003  # a part must lower the loss by this share, or it only costs time and space


def terms(scores: Floats | None, logits: Floats | None) -> Floats:
    """Terms by rows by classes. Those of a missing part are 0."""
    known = scores if logits is None else logits
    assert known is not None
    stacked = np.zeros((TERMS, *known.shape))
    if scores is not None:
        stacked[0], stacked[1] = scores, np.log(np.maximum(scores, 0) + _FLOOR)
    if logits is not None:
        stacked[2] = logits
    return stacked


def mixed(stacked: Floats, weights: Floats) -> Floats:
    """The logits of the mixture."""
    return np.asarray(sum(weight * term for weight, term in zip(weights, stacked, strict=True)))


def slopes(weights: Floats) -> tuple[float, float]:
    """How fast the mixture's logit rises with the neighbours' score, around a half, and with the trees'."""
    return weights[0] + weights[1] / (0.5 + _FLOOR), weights[2]


def weigh(
    answers: Sequence[Floats], folds: Sequence[Fold], choices: Sequence[Terms], target: Target
) -> tuple[Floats, Floats]:
    """Fit the weights to the `terms` of each fold's held-out rows.

    Also returns those rows' logits, each under weights that were fitted without its fold.
    """

    def fitted_without(left_out: int) -> Floats:
        others = [at for at in range(len(folds)) if at != left_out]
        stacked = np.concatenate(
            [np.empty((TERMS, 0, target.width)), *(answers[at][:, : folds[at].judges] for at in others)],
            axis=1,
        )
        labels = np.concatenate([np.empty(0, np.int32), *(folds[at].head().held_labels for at in others)])
        return _choose(stacked, labels, choices)

    *own, weights = pool.run(fitted_without, range(len(folds) + 1))
    return weights, np.vstack([np.empty((0, target.width)), *map(mixed, answers, own)])


def _choose(stacked: Floats, labels: Int32s, choices: Sequence[Terms]) -> Floats:
    """The weights of the first choice of parts whose loss is about the least."""
    if not len(labels):  # nothing to go by; neighbours can learn a class from one example
        choices = [parts for parts in choices if not parts[TREES].any()] or choices
    fits = [_fit(stacked, labels, parts) for parts in choices]
    least = min(loss for _, loss in fits)
    return next(weights for weights, loss in fits if loss <= least * (1 + _LEAST_GAIN))


def _fit(stacked: Floats, labels: Int32s, parts: Terms) -> tuple[Floats, float]:
    """Newton's method on the log loss, with every weight above 0. Returns the weights and that loss."""
    usual = _ALONE * parts / (2 if parts.all() else 1)
    least = _LEAST_SHARE * usual
    right = stacked[:, np.arange(len(labels)), labels]

    def losses(weights: Floats) -> tuple[float, float, Floats]:
        probabilities = softmax(mixed(stacked, weights))
        loss = -float(np.log(probabilities[np.arange(len(labels)), labels] + 1e-300).sum())
        return loss + _FIRMNESS / 2 * float(((weights - usual) ** 2).sum()), loss, probabilities

    weights = usual
    penalised, loss, probabilities = losses(weights)
    for _ in range(20):
        weighted = stacked * probabilities
        means = weighted.sum(axis=2)
        slope = (means - right).sum(axis=1) + _FIRMNESS * (weights - usual)
        curve = np.einsum("aij,bij->ab", weighted, stacked) - means @ means.T + _FIRMNESS * np.eye(TERMS)
        free = parts & ((weights > least) | (slope < 0))
        step = np.zeros(TERMS)
        step[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        if step @ slope < 1e-3:
            break
        for size in 0.5 ** np.arange(8):
            trial = np.maximum(weights - size * step, least)
            if (result := losses(trial))[0] < penalised:
                weights, (penalised, loss, probabilities) = trial, result
                break
    return weights, loss
