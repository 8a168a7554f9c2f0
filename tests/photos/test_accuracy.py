"""Floors a little under the accuracy on the tuning pictures, so that a loss shows.

The pictures that are set aside are left to the benchmark, so that no change is chosen by them.
"""

import numpy as np
import pytest

from benchmarks import bench_photos, photo_sets, scenes
from benchmarks.bench_photos import amounts, composed, scored
from benchmarks.photo_sets import CHEQUES, EVERYDAY, LARGE, SINGLES, cases

pytestmark = pytest.mark.usefixtures("data")


def test_single_digits():
    assert scored(cases(*SINGLES, aside=False)[::5] + cases(LARGE, aside=False)[::2])[1].mean() >= 0.97


def test_everyday_strings():
    assert scored(cases(*EVERYDAY, aside=False))[1].sum() >= 6


def test_cheque_amounts_and_their_confidence():
    readings, right = scored(cases(CHEQUES, aside=False), digits_only=True)
    confidence = np.array([reading.confidence for reading in readings])
    assert right.mean() >= 0.81
    assert right[confidence >= 0.9].mean() >= 0.93
    assert np.mean(confidence[~right] >= 0.9) <= 0.1


@pytest.mark.parametrize(("touching", "least"), [(0, 0.94), (0.2, 0.86)])
def test_strings_of_digits(touching, least):
    assert scored(composed(150, touching, aside=False))[1].mean() >= least


def test_decimal_amounts():
    assert scored(amounts(100, scenes.decimal, aside=False))[1].mean() >= 0.88


def test_a_sheet_of_figures():
    assert bench_photos.sheet_cells()[~photo_sets.rainfall()[1]].mean() >= 0.9


def test_real_digits_read_alike_however_they_are_taken():
    for name, kept in bench_photos.invariance(cases(*SINGLES, aside=False)[3::14]):
        assert np.sum(~kept) <= 1, name
