"""Which numbers are probably mistyped, given each row's held-out answer and its likely error.

A label's logarithm is taken to miss its answer's by a skewed Student's t, so that a heavy tail alone is no
sign of a slip. Some share of the labels then had the decimal point moved, or were replaced by any value at
all. The t and that share are fitted together, and give each label's chance of being wrong.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.target import Numbers
from nearwise.search.space import spread

_FACTORS = np.array([1, 10, 0.1, 100, 0.01, 1000, 0.001])[:, None]  # the first leaves a label as it is
_SHARES = np.array([0.4, 0.4, 0.04, 0.04, 0.02, 0.02, 0.08])  # among slips: each factor, then replacement
_COMMON = 0.05  # a value in more than this share of the rows, such as a 0 or a cap, is no slip
_MOST_SLIPS = 0.1
_FEWEST_ROWS, _MOST_ROWS = 20, 5000  # to fit the t on


def slips(labels: Floats, output: ModelOutput) -> tuple[Int64s, Floats, Floats]:
    """The rows that are more likely wrong than right, likeliest first; that chance; and the likely values."""
    assert output.spreads is not None
    _, of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(counts[of_row] <= _COMMON * len(labels))
    if len(rows) < _FEWEST_ROWS:
        return rows[:0], np.empty(0), np.empty(0)
    knee, answers, meant = Numbers.learn(labels).knee, output.answers[rows], labels[rows] / _FACTORS
    logs, slopes = np.arcsinh(meant / knee), 1 / np.hypot(meant, knee) / _FACTORS
    slopes = slopes / slopes[0] * ((meant != 0) | (_FACTORS == 1))  # a 0 has no digit to slip
    misses, sizes = logs - np.arcsinh(answers / knee), output.spreads[rows] / np.hypot(answers, knee)
    misses -= np.median(misses[0])
    misses, reach = (each / max(np.median(np.abs(misses[0])), 1e-6) for each in (misses, np.ptp(logs[0])))
    sizes /= np.median(sizes)

    def chances(parameters: Floats, some: Int64s | slice) -> Floats:
        """The density of these rows' labels under each factor and, last, as values that were replaced.

        The `parameters` are the logarithms of the t's degrees of freedom, of its widths below and above and
        of the share of slips; then the power of a row's likely error that scales its miss; and the centre.
        """
        freedom, below, above, share = np.exp(parameters[:4])
        scales = sizes[some] ** parameters[4]
        errors = misses[:, some] / scales - parameters[5]
        errors /= np.where(errors < 0, below, above)
        t = np.exp(-(freedom + 1) / 2 * np.log1p(errors**2 / freedom) - betaln(0.5, freedom / 2))
        t *= slopes[:, some] / (scales * np.sqrt(freedom) * (below + above) / 2)
        priors = np.append(1 - share, share * _SHARES)
        return np.asarray(np.vstack([t, np.full(len(scales), 1 / reach)]) * priors[:, None])

    sample, shares = spread(_MOST_ROWS, len(rows)), np.log([1 / len(rows), _MOST_SLIPS])
    bounds = [(0, 3), (-4, 4), (-4, 4), tuple(shares), (0, 2), (-3, 3)]
    start = [1.5, 0, 0, shares.mean(), 0.5, 0]
    fitted = minimize(lambda each: -np.log(chances(each, sample).sum(axis=0)).mean(), start, bounds=bounds)
    parts = chances(fitted.x, slice(None))
    wrong = 1 - parts[0] / parts.sum(axis=0)
    found = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong > 0.5)]
    guesses = [float(f"{answer:.3g}") for answer in answers[found]]
    values = np.choose(parts[1:, found].argmax(axis=0), [*meant[1:, found], guesses])
    return rows[found], wrong[found], np.array([float(f"{value:.12g}") for value in values])
