"""The blend's fast routines, each beside its obvious form."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from nearwise.models.blend import kernel_fit, rates
from nearwise.models.blend.folds import best_for_others
from nearwise.models.blend.kernel_fit import LONGEST, UNIT, Kernel, KernelFit, distances
from nearwise.models.target import Classes

KERNEL = Kernel(width=2, ridge=0.1)


def points(count, seed):
    return np.random.default_rng(seed).normal(0, 150, (count, 5)).round().astype(np.float32)


def alike(first, second):
    return np.exp(-cdist(first, second) / (KERNEL.width * UNIT))


def shares(rows, queries):
    """How much each row's label counts in each query's answer."""
    return np.linalg.solve(alike(rows, rows) + KERNEL.ridge * np.eye(len(rows)), alike(rows, queries)).T


def test_distances_are_exact_up_to_the_longest_points():
    far = points(50, 0)
    far = np.trunc(far * LONGEST / np.linalg.norm(far, axis=1, keepdims=True))
    both = np.vstack([far, -far, far - np.sign(far)])
    np.testing.assert_array_equal(distances(both, both), cdist(both, both).astype(np.float32))


def test_one_fit_is_kernel_ridge_regression_about_the_prior():
    rows, queries, labels = points(600, 0), points(9, 1), np.arange(600, dtype=np.int32) % 7 % 3
    prior = np.bincount(labels) / 600
    expected = shares(rows, queries) @ (np.eye(3)[labels] - prior) + prior
    np.testing.assert_allclose(
        KernelFit.fit(rows, labels, Classes(tuple("abc")), None, KERNEL).scores(queries), expected, atol=1e-4
    )


def test_a_local_fit_is_the_same_on_the_nearest_rows(monkeypatch):
    monkeypatch.setattr(kernel_fit, "WHOLE", 0)
    rows, query, labels = points(200, 0), points(1, 1), np.arange(200, dtype=np.int32) % 3
    near = cdist(query, rows)[0].argsort()[: kernel_fit.NEIGHBOURS["classify"]]
    targets = np.eye(3)[labels[near]]
    expected = shares(rows[near], query) @ (targets - targets.mean(axis=0)) + targets.mean(axis=0)
    np.testing.assert_allclose(
        KernelFit.fit(rows, labels, Classes(tuple("abc")), None, KERNEL).scores(query), expected, atol=1e-9
    )


@pytest.mark.parametrize("tokens", [np.eye(20)[np.arange(90) % 17], points(90, 0) > 50])
def test_rates_solve_a_ridge_regression(tokens):
    tokens, targets = tokens.astype(float), np.random.default_rng(0).normal(size=(90, 2))
    expected = np.linalg.solve(tokens.T @ tokens + rates._RIDGE * np.eye(len(tokens.T)), tokens.T @ targets)
    np.testing.assert_allclose(rates._ridge(csr_array(tokens), targets), expected, atol=1e-6)


def test_a_fold_has_no_say_in_its_own_choice():
    assert best_for_others([[0, 9], [2, 1], [2, 1]]) == [1, 0, 0, 0]
