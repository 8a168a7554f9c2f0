"""Floors at or a little under the accuracy in docs/photos.md, so that a loss shows."""

import numpy as np
import pytest

from benchmarks import bench_photos

pytestmark = pytest.mark.usefixtures("data")


def share_right(reader, cases):
    return np.mean([reader.read(picture).text == text for picture, text in cases])


def test_single_digits(reader):
    sets = ("paint-hwd1000", "phone-gbaonr", "phone-large-huang", "phone-ruled-theraven")
    assert share_right(reader, bench_photos.set_aside(*(f"single-{name}" for name in sets))) >= 0.93


def test_everyday_strings(reader):
    cases = [photo[:2] for folder in bench_photos.EVERYDAY for photo in bench_photos.photos(folder)]
    assert share_right(reader, cases) >= 13 / 14


def test_cheque_amounts_and_their_confidence(reader):
    readings = [(reader.read(path), text) for path, text in bench_photos.set_aside("strings-orand-car-a")]
    right = np.array([reading.text == text for reading, text in readings])
    confidence = np.array([reading.confidence for reading, _ in readings])
    assert right.mean() >= 0.73
    assert right[confidence >= 0.9].mean() >= 0.94
    assert right[confidence < 0.5].mean() < 0.5


def test_touching_digits(reader):
    assert share_right(reader, bench_photos.composed(150, touching=0.2)) >= 0.88


def test_digits_that_stand_clear(reader):
    assert share_right(reader, bench_photos.composed(bench_photos.COMPOSED // 2, touching=0)) >= 0.95
