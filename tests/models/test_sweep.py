from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.knn.model import KnnModel
from nearwise.models.knn.sweep import sweep
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from nearwise.search.index import Index
from tests.made import examples_of
from tests.naive_knn import crowded, tied_table, validate

ODD = range(1, 16, 2)
CASES = {
    "ties": (examples_of(*crowded(3)), Settings()),
    "duplicates": (examples_of(*crowded(2)), Settings(weights="distance", class_weight="balanced")),
    "gower": (tied_table(0, 40), Settings(metric="gower", weights="distance")),
    "scaled": (tied_table(1, 40, gaps=False), Settings(metric="euclidean", scale=True)),
    "one-hot": (tied_table(2, 40, gaps=False), Settings(metric="cosine", weights="distance")),
    "hamming": (tied_table(3, 40), Settings(metric="hamming")),
}
SCHEMES = {
    "folds": (Validation(), {}),
    "loo": (Validation("loo"), {}),
    "random": (Validation(splits=12), {}),
    "groups": (Validation(splits=8), {"groups": np.arange(40) // 5}),
    "time": (Validation(3), {"times": np.arange(40) % 9}),
}


def assert_equals_the_loop(examples, settings, ks, splits):
    found = list(sweep(examples, settings, ks, splits, votes=True))
    assert np.array_equal(
        np.concatenate([rows for rows, _ in found]), np.concatenate([s.test for s in splits])
    )
    for step, k in enumerate(ks):
        expected = np.concatenate(list(validate(examples, replace(settings, k=k), splits)))
        assert np.concatenate([t.probabilities(step) for _, t in found]) == pytest.approx(expected, abs=1e-13)
        assert np.array_equal(np.concatenate([t.winners[:, step] for _, t in found]), expected.argmax(axis=1))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("case", CASES)
def test_the_sweep_equals_the_naive_loop(case, scheme):
    (examples, settings), (validation, columns) = CASES[case], SCHEMES[scheme]
    assert_equals_the_loop(examples, settings, [1, 2, 6], validation.split(replace(examples, **columns)))


def test_rows_whose_neighbours_are_all_held_out_are_searched_again(monkeypatch):
    monkeypatch.setattr("nearwise.models.knn.sweep._BATCH_BYTES", 300_000)
    groups = np.repeat(np.arange(6), 100)
    random = np.random.default_rng(0)
    examples = examples_of(random.normal(groups * 50, 1), random.integers(0, 3, 600))
    assert_equals_the_loop(
        examples, Settings(), [1, 3], Validation(splits=20).split(replace(examples, groups=groups))
    )


def test_one_search_serves_all_random_splits(monkeypatch):
    built = []
    monkeypatch.setattr("nearwise.models.knn.sweep.Index", lambda *a, **k: built.append(a) or Index(*a, **k))
    examples = examples_of(*crowded(0, 200))
    assert len(list(sweep(examples, Settings(), ODD, Validation(splits=30).split(examples)))) == 30
    assert len(built) == 1


def test_a_k_too_large_for_a_split_is_named():
    examples = examples_of(*crowded(0))
    with pytest.raises(InputError, match="k = 33 is more than the 32"):
        next(sweep(examples, Settings(), [1, 33], Validation().split(examples)))


def twos_and_sevens(pixels, labels):
    return examples_of(pixels, labels).take(np.isin(labels, [2, 7]))


def test_usps_training_and_test_errors(usps):
    training, test = twos_and_sevens(*usps[:2]), twos_and_sevens(*usps[2:])
    model = KnnModel.fit(training, Settings())
    wrong = [
        (each.labels != model.tally(each.features, ODD).winners.T).sum(axis=1).tolist()
        for each in (training, test)
    ]
    assert wrong == [[0, 14, 17, 20, 22, 22, 24, 24], [6, 5, 5, 6, 6, 6, 7, 7]]


def test_usps_all_ten_digits(usps):
    model, test = KnnModel.fit(examples_of(*usps[:2]), Settings(k=1)), examples_of(*usps[2:])
    assert (model.predict(test.features).probabilities.argmax(axis=1) != test.labels).sum() == 113


@pytest.mark.parametrize("seed", range(3))
def test_usps_random_splits(usps, seed):
    pool = twos_and_sevens(np.vstack(usps[::2]), np.concatenate(usps[1::2]))
    found = sweep(pool, Settings(), ODD, Validation(splits=100, seed=seed).split(pool))
    errors = np.mean([(pool.labels[rows] != tally.winners.T).mean(axis=1) for rows, tally in found], axis=0)
    assert errors.argmin() in (0, 1)
    assert errors[:2].round(3) == pytest.approx([0.013, 0.013], abs=0.0011)
    assert 0.019 <= errors[-1].round(3) <= 0.022
