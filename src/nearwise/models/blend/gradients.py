"""Each encoded column's part in the neighbours' score, by integrated gradients (Sundararajan et al., 2017).

The path is the straight line from the training rows' centre, which is the origin of the points, to the query.
"""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Singles
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.kernel_fit import UNIT, KernelFit, distances, likeness
from nearwise.runtime import pool

_STOPS = (1 / 6, 1 / 2, 5 / 6)  # the midpoint rule; more stops rarely change which columns lead
_SAMPLE = 2500  # rows whose fit takes a tenth of a second
_BLOCK_CELLS = 1 << 17


def smooth(fit: KernelFit) -> KernelFit:
    """Local fits jump from query to query and have no gradient, so one fit to a sample stands in for them."""
    if fit.coefficients is not None:
        return fit
    weights = None if fit.weights is None else fit.weights[:_SAMPLE]
    return KernelFit.fit(fit.points[:_SAMPLE], fit.labels[:_SAMPLE], fit.target, weights, fit.kernel)


def integrated_gradients(fit: KernelFit, stretch: Stretch, rows: Singles, answers: Int32s) -> Floats:
    """Rows by encoded columns: what each adds to the score of the row's answer. `fit` must be `smooth`."""
    assert fit.coefficients is not None
    points, coefficients = stretch.points(rows), np.ascontiguousarray(fit.coefficients.T)

    def mean_gradient(span: slice) -> Singles:
        total = np.zeros_like(points[span])
        for stop in _STOPS:
            at = np.rint(stop * points[span])
            apart = distances(at, fit.points)
            pulls = likeness(apart, fit.kernel) * coefficients[answers[span]] / np.maximum(apart, 1)
            total += pulls @ fit.points - pulls.sum(axis=1, keepdims=True) * at
        return total / np.float32(len(_STOPS) * fit.kernel.width * UNIT)

    gradients = pool.run(mean_gradient, pool.spans(len(rows), _BLOCK_CELLS, len(fit.points)))
    return stretch.pull_back(np.vstack(gradients)) * (rows - stretch.centre)
