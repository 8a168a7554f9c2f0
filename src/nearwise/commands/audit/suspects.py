"""Which labels are probably wrong, given each row's held-out probabilities.

Labels are taken to be the truth, except that some share of them was changed to another class at random. That
share and the model's probabilities give each label's chance of being wrong, and the list is cut where its
expected F1 is highest.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.models.base import ModelOutput
from nearwise.search.space import spread

# These three were chosen on half of the UCI tables and on digits, with and without changed labels.
_DEVIATIONS = 2.0  # of caution, in choosing the rows that show the share of wrong labels
_LEAST_CHANCE = 0.1  # a label less likely than this to be wrong is not worth a look...
_ALWAYS_LISTED = 0.98  # ...unless the model is this sure: real slips are not random, and hide among hard rows

_MOST_NOISE = 0.6  # of the error of guessing: a model whose surest answers are worse cannot judge a label
_POWERS = 0.1, 12.0
_MOST_CELLS = 1 << 19  # rows times classes that the one power is fitted on


def suspects(labels: Int32s, output: ModelOutput) -> tuple[Int64s, Floats, Int32s]:
    """The rows to check, likeliest first; the chance that each label is wrong; and the likely classes."""
    assert output.confidence is not None
    order = np.argsort(-output.confidence, kind="stable")  # it ranks rows whose probabilities are equal
    found, confidences = _listed(output.probabilities[order], labels[order])
    return order[found], confidences, output.answers[order[found]]


def _listed(probabilities: Floats, labels: Int32s) -> tuple[Int64s, Floats]:
    others, noise = np.count_nonzero(np.bincount(labels)) - 1, _noise(probabilities, labels)
    if noise > _MOST_NOISE * others / (others + 1):
        return np.empty(0, np.int64), np.empty(0)
    logs = np.log(probabilities + 1e-12)

    def chances(power: float, rows: Int64s | slice) -> tuple[Floats, Floats, Floats]:
        """Each label's log probability, and the chances that the row has it rightly and wrongly."""
        sharpened = power * logs[rows]
        own = sharpened[np.arange(len(sharpened)), labels[rows]] - logsumexp(sharpened, axis=1)
        return own, (1 - noise) * np.exp(own), noise / others * -np.expm1(own)

    def loss(log_power: float) -> float:
        _, rightly, wrongly = chances(np.exp(log_power), sample)
        return -float(np.log(rightly + wrongly).sum())

    # A model that has learned from wrong labels doubts everything a little. A power takes that doubt out.
    sample = spread(max(1000, _MOST_CELLS // logs.shape[1]), len(labels))
    power = np.exp(minimize_scalar(loss, bounds=np.log(_POWERS), method="bounded").x)
    own, rightly, wrongly = chances(power, slice(None))

    order = np.argsort(own, kind="stable")
    wrong, confidence = (wrongly / (rightly + wrongly))[order], -np.expm1(own[order])
    expected_f1 = np.cumsum(wrong) / (np.arange(1, len(wrong) + 1) + wrong.sum())
    listed = (wrong >= max(_LEAST_CHANCE, wrong[expected_f1.argmax()])) | (confidence >= _ALWAYS_LISTED)
    listed &= (probabilities.argmax(axis=1) != labels)[order]
    return order[listed], confidence[listed]


def _noise(probabilities: Floats, labels: Int32s) -> float:
    """The share of wrong labels: how often even the surest answers disagree with them.

    It counts as many of the surest as give the lowest upper bound on that rate.
    """
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    wrong, rows = np.cumsum((probabilities.argmax(axis=1) != labels)[order]), np.arange(1, len(labels) + 1)
    best = ((wrong + _DEVIATIONS**2 + _DEVIATIONS * np.sqrt(wrong + 1)) / rows).argmin()
    return float((wrong[best] + 1) / (rows[best] + 2))
