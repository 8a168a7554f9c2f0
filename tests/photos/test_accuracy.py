"""Floors a little under the accuracy on the tuning pictures, so that a loss shows.

The pictures that are set aside are left to the benchmark, so that no change is chosen by them.
"""

import re

import numpy as np
import pytest

import nearwise
from benchmarks import bench_photos, photo_sets, scenes
from benchmarks.bench_photos import amounts, composed, scored
from benchmarks.photo_sets import CHEQUES, EVERYDAY, LARGE, SINGLES, cases, recogniser_file

pytestmark = pytest.mark.usefixtures("data")


def test_single_digits():
    assert scored(cases(*SINGLES, aside=False)[::5] + cases(LARGE, aside=False)[::2])[1].mean() >= 0.97


def test_everyday_strings():
    assert scored(cases(*EVERYDAY, aside=False))[1].all()


def test_cheque_amounts_and_their_confidence():
    readings, right = scored(cases(CHEQUES, aside=False), digits_only=True)
    confidence = np.array([reading.confidence for reading in readings])
    assert right.mean() >= 0.81
    assert right[confidence >= 0.9].mean() >= 0.95
    assert np.mean(confidence[~right] >= 0.9) <= 0.1


@pytest.mark.parametrize(("touching", "count", "least"), [(0, 500, 0.95), (0.2, 150, 0.88)])
def test_strings_of_digits(touching, count, least):
    assert scored(composed(count, touching, aside=False))[1].mean() >= least


def test_decimal_amounts():
    assert scored(amounts(100, scenes.decimal, aside=False))[1].mean() >= 0.9


def test_a_crumb_of_a_faded_stroke_is_seldom_a_point():
    readings, _ = scored(amounts(200, scenes.whole, aside=False))
    assert sum("." in reading.text for reading in readings) <= 3


def test_a_dot_thinner_than_the_pen_is_seldom_a_point():
    readings, _ = scored(amounts(100, scenes.whole, aside=False, speck=0.75))
    assert sum("." in reading.text for reading in readings) <= 3


def test_a_large_drawing_keeps_its_clicked_point():
    pairs = bench_photos.drawings(60, 360, aside=False)
    for reading, (_, text) in zip(scored(pairs, rotate=0)[0], pairs, strict=True):
        assert reading.text != text.replace(".", "") or "." not in text


def test_strings_cropped_to_their_ink_read_as_with_a_margin():
    pairs = composed(100, 0, aside=False, length=2)
    assert scored(bench_photos.cropped(pairs))[1].mean() >= scored(pairs)[1].mean() - 0.02


def test_cheque_amounts_gain_from_the_second_reader():
    pairs = cases(CHEQUES, aside=False)[::5]
    alone, both = (scored(pairs, digits_only=True, ocr_model=model)[1] for model in (None, recogniser_file()))
    assert both.mean() >= max(0.88, alone.mean() + 0.04)


def test_dates_keep_their_slashes_with_the_second_reader():
    pairs = amounts(52, scenes.date, aside=False)
    taken_for_ones = [pair for pair in pairs if pair[1] in ("1/2/18", "6/2/11", "20/5/55", "6/10/58")]
    assert scored(taken_for_ones, ocr_model=recogniser_file())[1].tolist() == [True] * 4


def test_a_sheet_of_figures():
    right, confidence = (each[~photo_sets.rainfall()[1]] for each in bench_photos.sheet_cells())
    assert right.mean() >= 0.97
    assert right[confidence >= 0.9].all()


def test_a_crowded_sheet_has_the_columns_of_its_rules():
    table = np.array(nearwise.read(photo_sets.WEATHER).images[0].table())
    assert table.shape[1] <= 25  # it has 21, and a note below adds a few
    assert np.count_nonzero(table != "") > 900  # with the crumbs of its rules, it would pass for texture
    pressures = np.vectorize(lambda text: bool(re.fullmatch(r"(28|29|30)\.\d\d", text)))(table).sum(axis=0)
    assert np.count_nonzero(pressures) == 2


def test_real_digits_read_alike_however_they_are_taken():
    for name, kept in bench_photos.invariance(cases(*SINGLES, aside=False)[3::14]):
        assert np.sum(~kept) <= 1, name
