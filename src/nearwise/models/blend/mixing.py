"""How the parts' answers become one: a weighted sum of terms, with weights fitted on held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import ClassVar

import numpy as np

from nearwise.kernels.arrays import Bools, Floats
from nearwise.models.blend.folds import Fold
from nearwise.models.target import Labels, Numbers, Target, softmax
from nearwise.runtime import pool

_LEAST_GAIN = 0.003  # a part must lower the loss by this share, or it only costs time and space


class Part(Flag):
    NEIGHBOURS = auto()
    TREES = auto()


class Mixer(ABC):
    SOURCES: ClassVar[tuple[Part, ...]]
    """The part that each term comes from."""

    @staticmethod
    def of(target: Target) -> "Mixer":
        return NumberMixer(target) if isinstance(target, Numbers) else ClassMixer()

    @abstractmethod
    def terms(self, near: Floats | None, boosted: Floats | None) -> Floats:
        """Terms by rows by outputs, from the scores of the two parts. Those of a missing part are 0."""

    @abstractmethod
    def fit(self, terms: Floats, labels: Labels, parts: Part) -> tuple[Floats, float]:
        """The weights of least loss that use only these parts, and that loss."""

    def among(self, parts: Part) -> Bools:
        """Mark the terms that come from these parts."""
        return np.array([bool(source & parts) for source in self.SOURCES])

    def used(self, weights: Floats) -> Part:
        return Part(sum(part.value for part in Part if weights[self.among(part)].any()))

    def weigh(
        self, answers: Sequence[Floats], folds: Sequence[Fold], choices: Sequence[Part]
    ) -> tuple[Floats, list[Floats]]:
        """Fit the weights to the `terms` of each fold's held-out rows.

        Also returns each fold's `mixed` terms, under weights that were fitted without that fold.
        """

        def fitted_without(left_out: int) -> Floats:
            others = [(answers[at], fold, fold.jury) for at, fold in enumerate(folds) if at != left_out]
            if not any(len(jury) for *_, jury in others):  # neighbours can learn a class from one example
                parts = Part.NEIGHBOURS if Part.NEIGHBOURS in choices else choices[0]
                return self.fit(np.empty((len(self.SOURCES), 0, 2)), np.empty(0, np.int32), parts)[0]
            labels = np.concatenate([fold.held_labels[jury] for _, fold, jury in others])
            terms = np.concatenate([each[:, jury] for each, _, jury in others], axis=1)
            fits = [self.fit(terms, labels, parts) for parts in choices]
            least = min(loss for _, loss in fits)
            return next(weights for weights, loss in fits if loss <= least * (1 + _LEAST_GAIN))

        *own, weights = pool.run(fitted_without, range(len(folds) + 1))
        return weights, list(map(mixed, answers, own))


def mixed(terms: Floats, weights: Floats) -> Floats:
    return np.asarray(sum(weight * term for weight, term in zip(weights, terms, strict=True)))


class ClassMixer(Mixer):
    """The terms are the neighbours' scores, their logarithms and the trees' logits. Their sum is logits."""

    SOURCES = (Part.NEIGHBOURS, Part.NEIGHBOURS, Part.TREES)

    _ALONE = (1.0, 0.6, 1.0)  # each part's usual weights by itself, which a few rows hardly move
    _FIRMNESS = 2.0  # the penalty on moving them, in units of one row's log loss
    _LEAST_SHARE = 0.001  # of its usual weight, so that a useless part still orders the classes
    _FLOOR = 0.02  # a score is too noisy to tell smaller shares apart

    def terms(self, near: Floats | None, boosted: Floats | None) -> Floats:
        known = near if boosted is None else boosted
        assert known is not None
        terms = np.zeros((len(self.SOURCES), *known.shape))
        if near is not None:
            terms[0], terms[1] = near, np.log(np.maximum(near, 0) + self._FLOOR)
        if boosted is not None:
            terms[2] = boosted
        return terms

    def slopes(self, weights: Floats) -> tuple[float, float]:
        """How fast a logit rises with the neighbours' score, around a half, and with the trees'."""
        return weights[0] + weights[1] / (0.5 + self._FLOOR), weights[2]

    def fit(self, terms: Floats, labels: Labels, parts: Part) -> tuple[Floats, float]:
        """Newton's method on the log loss, with every weight above 0."""
        allowed, firmness = self.among(parts), self._FIRMNESS
        usual = np.array(self._ALONE) * allowed / len(parts)
        least = self._LEAST_SHARE * usual
        right = terms[:, np.arange(len(labels)), labels]

        def losses(weights: Floats) -> tuple[float, float, Floats]:
            probabilities = softmax(mixed(terms, weights))
            loss = -float(np.log(probabilities[np.arange(len(labels)), labels] + 1e-300).sum())
            return loss + firmness / 2 * float(((weights - usual) ** 2).sum()), loss, probabilities

        weights = usual
        penalised, loss, probabilities = losses(weights)
        for _ in range(20):
            weighted = terms * probabilities
            means = weighted.sum(axis=2)
            slope = (means - right).sum(axis=1) + firmness * (weights - usual)
            curve = np.einsum("aij,bij->ab", weighted, terms) - means @ means.T
            curve += firmness * np.eye(len(usual))
            free = allowed & ((weights > least) | (slope < 0))
            step = np.zeros(len(usual))
            step[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
            if step @ slope < 1e-3:
                break
            for size in 0.5 ** np.arange(8):
                trial = np.maximum(weights - size * step, least)
                if (result := losses(trial))[0] < penalised:
                    weights, (penalised, loss, probabilities) = trial, result
                    break
        return weights, loss


@dataclass(frozen=True)
class NumberMixer(Mixer):
    """The kernel, the trend and the trees each give two terms: a value, and one by way of the logarithm.

    The last term is a constant. The sum has two outputs, both standardised: the answer, and the same by way
    of the logarithms alone, which is nearer the median.
    """

    SOURCES = (*[Part.NEIGHBOURS] * 4, Part.TREES, Part.TREES, Part(0))
    _FIRMNESS = 10.0  # the penalty on unequal weights, in units of one row's squared error

    target: Numbers

    def terms(self, near: Floats | None, boosted: Floats | None) -> Floats:
        scores = [*([None] * 2 if near is None else np.hsplit(near, 2)), boosted]
        terms = np.zeros((len(self.SOURCES), max(len(each) for each in scores if each is not None), 2))
        for at, each in enumerate(scores):
            if each is not None:
                values = self.standardised(self.target.values(each))
                terms[2 * at], terms[2 * at + 1] = values, values[:, 1:]
        terms[-1] = 1
        return terms

    def standardised(self, values: Floats) -> Floats:
        return (values - self.target.centres[0]) / self.target.scales[0]

    def fit(self, terms: Floats, labels: Labels, parts: Part) -> tuple[Floats, float]:
        """Least squares with no negative weight: the most negative one is dropped until none is left."""
        free = self.among(parts)
        usual = free / free.sum()
        if not len(labels):
            return usual, 0.0
        rows, truth = terms[:, :, 0], self.standardised(self.target.tamed(labels))
        means = rows.mean(axis=1)
        centred = rows - means[:, None]
        penalty = self._FIRMNESS * np.mean((usual @ centred - truth + truth.mean()) ** 2) + 1e-9
        gram, moments = centred @ centred.T + penalty * np.eye(len(free)), centred @ truth + penalty * usual
        while True:
            weights = np.zeros(len(free))
            weights[free] = np.linalg.solve(gram[np.ix_(free, free)], moments[free])
            if weights.min() >= 0:
                break
            free[weights.argmin()] = False
        weights[-1] = truth.mean() - weights @ means
        return weights, float(((weights @ rows - truth) ** 2).sum())
