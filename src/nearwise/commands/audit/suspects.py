"""Which classes are probably wrong, given each row's held-out probabilities.

Labels are taken to be the truth, except that some share of them was changed to another class at random. That
share and the model's probabilities give each label's chance of being wrong, and the list is cut where its
expected F1 is highest.

Such changes show on two sides: among the rows answered with the commonest class, and among the rest. Bad
luck, as when a sound loan fails, shows only among the first. So the lower of the two shares counts.
Where the two differ widely, luck is at work, and may be all of it. Changed labels must then explain the
labels clearly better than the model's own probabilities do.
"""

import numpy as np
from scipy.optimize import minimize

from nearwise.kernels.arrays import Bools, Floats, Int32s, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.scoring import log_losses
from nearwise.search.space import spread

# These two were chosen on half of the UCI tables and on digits, with and without changed labels.
_DEVIATIONS = 2.0  # the margin of the upper bound in `_noise`, in standard deviations
_LEAST_CHANCE = 0.2  # a label less likely than this to be wrong is not worth a look

_MOST_NOISE = 0.6  # a model cannot judge labels if its surest answers err this share as often as guessing
_LOPSIDED = 3.0  # with labels changed at random, the two shares stayed within twice each other
_EVIDENCE = 3.0  # a gain in log likelihood that chance seldom gives
_POWERS = 0.1, 12.0  # the range of the power that sharpens the probabilities
_MOST_CELLS = 1 << 19  # rows times classes that the power and the shares are fitted on


def suspects(labels: Int32s, output: ModelOutput) -> tuple[Int64s, Floats, Int32s]:
    """The rows to check, likeliest first; the chance that each label is wrong; and the likely classes."""
    assert output.confidence is not None
    counts, answers, tops = np.bincount(labels), output.answers, output.probabilities.max(axis=1)
    others, sides = np.count_nonzero(counts) - 1, (answers == counts.argmax()).astype(np.int64)
    surest = np.lexsort((-output.confidence, -tops))
    floors = np.array([_noise((answers != labels)[surest[sides[surest] == side]]) for side in (0, 1)])
    if floors.max() > (most := _MOST_NOISE * others / (others + 1)):
        return surest[:0], np.empty(0), answers[:0]
    # A model that has learned from wrong labels doubts everything a little. The doubt of its surest answer is
    # taken off, and a power takes out the rest.
    logs = np.log((output.probabilities - (1 - tops.max()) / others).clip(0) / tops[:, None] + 1e-12)
    given = logs[np.arange(len(labels)), labels]
    sample = spread(max(1000, _MOST_CELLS // logs.shape[1]), len(labels))

    def chances(parameters: Floats, rows: Int64s | slice) -> tuple[Floats, Floats, Floats]:
        """Each label's log probability, and the chances that the row has it rightly and wrongly."""
        power, noise = np.exp(parameters[0]), np.exp(parameters[1:])[sides[rows]]
        own = power * given[rows] - np.log(np.exp(power * logs[rows]).sum(axis=1))
        return own, (1 - noise) * np.exp(own), noise / others * -np.expm1(own)

    def fitted(*bounds: tuple[float, float]) -> Floats:
        """The logarithms of the likeliest power, and of each side's share of wrong labels within these."""
        start, limits = np.log([1, bounds[0][0], bounds[1][0]]), np.log([_POWERS, *bounds])
        best = minimize(lambda x: -np.log(np.add(*chances(x, sample)[1:])).sum(), start, bounds=limits)
        return np.asarray(best.x)

    noise, other = np.sort(np.exp(fitted((floors[0], most), (floors[1], most))[1:]))
    own, rightly, wrongly = chances(fitted((noise, noise), (noise, noise)), slice(None))
    gain = np.log(rightly + wrongly).sum() + log_losses(labels, output.probabilities).sum()
    if other > _LOPSIDED * noise and gain < _EVIDENCE:
        return surest[:0], np.empty(0), answers[:0]
    rightly += 1 / (len(labels) * others)  # the rows cannot rule out one true exception among the surest

    order = surest[np.argsort(own[surest], kind="stable")]
    wrong = (wrongly / (rightly + wrongly))[order]
    expected_f1 = np.cumsum(wrong) / (np.arange(1, len(wrong) + 1) + wrong.sum())
    listed = (wrong >= max(_LEAST_CHANCE, wrong[expected_f1.argmax()])) & (answers != labels)[order]
    return order[listed], wrong[listed], answers[order[listed]]


def _noise(disagree: Bools) -> float:
    """The rate at which even the surest answers disagree with their labels. The surest come first.

    It is measured on the first so many answers that give the lowest upper bound on that rate.
    """
    if not len(disagree):
        return 1.0
    wrong, rows = np.cumsum(disagree), np.arange(1, len(disagree) + 1)
    best = ((wrong + _DEVIATIONS**2 + _DEVIATIONS * np.sqrt(wrong + 1)) / rows).argmin()
    return float((wrong[best] + 0.5) / (rows[best] + 1))
