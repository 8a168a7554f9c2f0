"""The digit model, and the training that makes the one in the package."""

import numpy as np
import pytest

from nearwise.photos.model import CLASSES, GAMMA, RIDGE, TURNED, DigitModel
from nearwise.photos.redrawing import as_examples
from nearwise.photos.training import glyphs
from nearwise.photos.training.__main__ import fitted
from nearwise.photos.training.examples import standard_examples


def test_the_fit_is_kernel_ridge_regression(reader):
    standard = reader.model
    rows, wanted = standard.centres[:400].astype(np.float64), np.eye(CLASSES)[standard.labels[:400]]
    similar = np.exp(-GAMMA * np.square(rows[:, None] - rows[:60]).sum(axis=2))
    weights = np.linalg.solve(
        similar.T @ similar + RIDGE * (similar[:60] + 0.1 * np.eye(60)), similar.T @ wanted
    )
    model = DigitModel.empty(standard.basis)
    model = model.extended(standard.pictures[:60], standard.labels[:60], standard.centres[:400], wanted)
    assert np.allclose(model.votes(standard.centres[:400])[0], similar @ weights, atol=1e-3)


def test_the_shipped_model_and_a_new_one_both_fit_the_training_set(reader):
    """The first fails if the shape features or the redrawing change and the model is not built again."""
    pytest.importorskip("matplotlib", "3.11", "the training set uses a font that older versions lack")
    pictures, labels = standard_examples(share=0.02)
    new = fitted(pictures[500:], labels[500:], usual=300, hard=200)
    for model, least in ((reader.model, 0.9), (new, 0.72)):
        assert np.mean(model.classify(pictures[:500])[0].argmax(axis=1) == labels[:500]) > least


@pytest.mark.parametrize("digit", glyphs.FAMILIES)
def test_fresh_drawings_of_a_family_are_read_as_its_digit(reader, digit):
    rng = np.random.default_rng(99)
    pictures, _ = as_examples(
        (glyphs.draw(path, rng), digit) for path in glyphs.FAMILIES[digit].split(",") * 50
    )
    assert np.mean(reader.model.classify(pictures)[0][:, :TURNED].argmax(axis=1) == digit) > 0.95
