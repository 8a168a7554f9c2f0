"""Each column's part in a vote: how much nearer it puts the query to rows of the answer than to other rows.

That is the covariance, among rows weighted by their nearness, between being of the answer's class and being
close in the column. It is the rate at which a soft vote for the answer grows with the column's weight.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import iadd

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s
from nearwise.models.knn.metric import FittedMetric
from nearwise.runtime import pool
from nearwise.tables.features import Examples, Features

_SAMPLE = 500  # rows of the answer's class, and as many of the others
_NEAR = 0.03  # the share of them with most of the weight; it matched Shapley values better than 15% or 50%
_QUERIES_A_JOB = 64


def contrasts(training: Examples, metric: FittedMetric, features: Features, answers: Int32s) -> Floats:
    """Rows by columns. All queries with one answer meet the same sample, whatever their batch."""
    found = np.zeros(features.values.shape)
    for answer in np.unique(answers):
        sides = [np.flatnonzero(side) for side in (training.labels == answer, training.labels != answer)]
        sample = np.concatenate([rows[:: len(rows) // _SAMPLE + 1] for rows in sides])
        rows, agree = _scaled(training.features.take(sample), metric), training.labels[sample] == answer
        own = np.flatnonzero(answers == answer)
        blocks = [_scaled(features.take(own[span]), metric) for span in pool.spans(len(own), _QUERIES_A_JOB)]
        found[own] = np.vstack(pool.run(partial(_contrast, metric, rows, agree), blocks))
    return found


def _scaled(features: Features, metric: FittedMetric) -> Floats:
    """Columns by rows, with gaps filled and the metric's weights applied."""
    filled = np.where(np.isnan(features.values), metric.centres, features.values)
    return np.ascontiguousarray((filled * metric.weights).T)


def _contrast(metric: FittedMetric, rows: Floats, agree: NDArray[np.bool_], queries: Floats) -> Floats:
    def terms() -> Iterator[Floats]:
        """Each column's term in the distances, as queries by rows."""
        for own, others, categorical in zip(queries, rows, metric.categorical, strict=True):
            apart = np.subtract.outer(own, others)
            if categorical or metric.name == "hamming":
                yield np.not_equal(apart, 0, out=apart)
            else:
                yield np.square(apart, out=apart) if metric.metric.squared else np.abs(apart, out=apart)

    excess = reduce(iadd, terms())
    excess -= excess.min(axis=1, keepdims=True)
    reach = np.quantile(excess, _NEAR, axis=1, keepdims=True)
    # Where many rows tie for nearest, the next ones must still count.
    reach = np.maximum(reach, np.maximum(excess.mean(axis=1, keepdims=True) / 20, 1e-300))
    weights = np.exp(-excess / reach)
    weights /= weights.sum(axis=1, keepdims=True)
    weights *= (weights * agree).sum(axis=1, keepdims=True) - agree
    return np.column_stack([np.einsum("ij,ij->i", weights, term) for term in terms()])
