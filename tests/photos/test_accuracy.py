"""Real handwriting that the reader was not tuned on. `benchmarks.bench_photos` gives the full figures."""

import numpy as np
import pytest

from benchmarks import bench_photos

pytestmark = pytest.mark.usefixtures("data")


def share_right(reader, cases):
    return np.mean([reader.read(picture).text == text for picture, text in cases])


def test_single_digits(reader):
    cases = bench_photos.set_aside("single-paint-hwd1000", "single-phone-gbaonr", "single-phone-large-huang")
    assert share_right(reader, cases) >= 0.97


def test_everyday_strings(reader):
    cases = [photo[:2] for folder in bench_photos.EVERYDAY for photo in bench_photos.photos(folder)]
    assert share_right(reader, cases) >= 13 / 14


def test_cheque_amounts_and_their_confidence(reader):
    readings = [(reader.read(path), text) for path, text in bench_photos.set_aside("strings-orand-car-a")]
    right = np.array([reading.text == text for reading, text in readings])
    confidence = np.array([reading.confidence for reading, _ in readings])
    assert right.mean() >= 0.70
    assert right[confidence >= 0.9].mean() >= 0.9
    assert right[confidence < 0.5].mean() < 0.5


def test_touching_digits(reader):
    assert share_right(reader, bench_photos.composed(150, touching=0.2)) >= 0.88
