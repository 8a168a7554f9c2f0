"""The obvious search, and a way to make the index use one method."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from unittest import mock

import numpy as np
from scipy.spatial.distance import pdist

from nearwise.kernels.machine import ISA
from nearwise.search import blocks, filters, plan, projection
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.projection import Projection
from nearwise.search.quantiser import Quantiser
from nearwise.search.space import Space

METHODS = ("direct", "bytes", "floats", "pruned", "tree", "unpacked", "coarse")


def row_sums(terms):
    """In the documented order, which is NumPy's own up to 128 columns."""
    whole = terms.shape[1] // 8 * 8
    lanes = np.zeros((len(terms), 8))
    for start in range(0, whole, 8):
        lanes += terms[:, start : start + 8]
    total = lanes.sum(axis=1)
    for column in terms.T[whole:]:
        total += column
    return total


def keys(rows, query, metric):
    if metric.plain and rows.dtype.kind in "iu" and query.dtype.kind in "iu":
        kind = object if max(rows.itemsize, query.itemsize) > 2 else np.int64
        return (abs(rows.astype(kind) - query.astype(kind)) ** (1 + metric.squared)).sum(axis=1)
    rows, query = np.array(rows, np.float64, order="C"), query.astype(np.float64)
    if metric.name == "cosine":
        first, second = row_sums(rows * rows), row_sums((query * query)[None])
        with np.errstate(all="ignore"):
            both = first * second
            norms = np.where(
                (both > 1e-290) & (both < 1e290), np.sqrt(both), np.sqrt(first) * np.sqrt(second)
            )
            return np.where(
                np.minimum(first, second) < 1e-290, 1, (1 - row_sums(rows * query) / norms).clip(0, 2)
            )
    terms = (abs(rows - query) * (1 if metric.weights is None else metric.weights)) ** (1 + metric.squared)
    return row_sums(
        terms if metric.categorical is None else np.where(metric.categorical, rows != query, terms)
    )


def check(rows, queries, k, metric=None, index=None):
    """Assert that `nearest` gives the oracle's rows, and its keys to the bit."""
    metric = metric or Metric()
    index = index or Index(rows, metric)
    found_rows, found_keys = index.nearest(queries, k)
    for query, got_rows, got_keys in zip(queries, found_rows, found_keys, strict=True):
        true = keys(rows, query, metric)
        order = np.argsort(true, kind="stable")[:k]
        np.testing.assert_array_equal(got_rows, order)
        np.testing.assert_allclose(got_keys, true[order].astype(float), 1e-12 if true.dtype == object else 0)
    return index


@contextmanager
def preferring(method, patient=True):
    """Make one method look free. A patient one never hands a query to another."""
    costs = plan._costs

    def biased(*arguments):
        true = costs(*arguments)
        methods = {name: (0.0, 1e9 if patient else query) for name, (_, query) in true.methods.items()}
        rows, columns, _, kind, *_ = arguments
        if method in methods or (
            method == "pruned" and rows > 256 and columns >= 48 and kind != plan.MANHATTAN
        ):
            methods[method] = (0.0, 1e3)
        return replace(true, methods=methods)

    with (
        mock.patch.object(plan, "_costs", biased),
        mock.patch.object(blocks, "_TINY", 0),
        mock.patch.object(projection, "_promising", return_value=True),
    ):
        yield


def used(index):
    return {name for planner in index._planners.values() for name, built in planner.built.items() if built}


def low_rank(random, count, columns, rank=6):
    signal = random.normal(size=(count, rank)) @ random.normal(size=(rank, columns))
    return signal + 0.3 * random.normal(size=(count, columns))


def check_sketches():
    """Sketches lengthen no distance, which pruning stands on, and keep most of each."""
    pixels = (low_rank(np.random.default_rng(0), 600, 101) * 20 + 100).clip(0, 255).astype(np.uint8)
    quantiser = Quantiser.learn(Space.of(pixels, Metric()), pixels)
    learnt, _ = Projection.learn(quantiser, pixels, 32, 0.01, lambda width, *_: -width, np.inf)
    sketches = learnt.sketcher.sketch(pixels)
    assert (pdist(sketches) <= pdist(pixels) + 1e-6).all()
    assert np.median(pdist(sketches) / pdist(pixels)) > 0.9
    np.testing.assert_allclose(
        *(np.linalg.norm(m, axis=1) for m in (sketches, pixels - 1.0 * learnt.sketcher.mean))
    )


def check_coarse_codes():
    """The extremes of the bytes would saturate a product, and runs this long overflow their 16 bits."""
    random = np.random.default_rng(0)
    extremes = random.choice(np.array([0, 1, 254, 255], np.uint8), (523, 131))
    shades = (low_rank(random, 523, 131) * 20 + 128).clip(0, 255).astype(np.uint8)
    for pixels, run in product([extremes, shades], [filters.run_for, lambda _: 1, lambda _: 32]):
        with preferring("coarse"), mock.patch.object(filters, "run_for", run):
            assert used(check(pixels[23:], pixels[:23], 7)) == {"coarse"}


def check_every_tile():
    """Each kind of tile once, on shapes that fill no panel or word. Each instruction set runs it."""
    check_sketches()
    if ISA.pairs:
        check_coarse_codes()
    random = np.random.default_rng(0)
    pixels = (low_rank(random, 1103, 101) * 60 + 128).clip(0, 255).astype(np.uint8)
    mixed = Metric("manhattan", np.full(101, 1 / 255), np.arange(101) % 3 == 0)
    for method, metrics in [
        ("bytes", [Metric(), Metric("manhattan"), mixed]),
        ("floats", [Metric(), Metric("manhattan"), mixed]),
        ("pruned", [Metric()]),
        ("direct", [Metric(), mixed]),
    ]:
        for metric in metrics:
            with preferring(method):
                assert used(check(pixels[23:], pixels[:23], 7, metric)) == {method}
