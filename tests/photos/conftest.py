import numpy as np
import pytest

from benchmarks import scenes
from nearwise.models.sample import sample_digits
from nearwise.photos.model import standard_model
from nearwise.photos.reader import Reader


@pytest.fixture(scope="session")
def reader():
    return Reader(standard_model())


@pytest.fixture(scope="session")
def write():
    """Ink for a text, in digits that the model knows, so that a test is about the page alone."""
    sample = sample_digits()
    pictures = sample.features.values.reshape(10, -1, 28, 28)

    def write(text, touching=0.0, scale=2.5):
        digits = [pictures[int(digit), 1 + position] for position, digit in enumerate(text)]
        return scenes.write(digits, np.random.default_rng(0), touching, scale)

    return write


@pytest.fixture(scope="session")
def page(write):
    """A photograph of lines, each a text or ink."""

    def page(*lines, size=(360, 560), **paper):
        inks = [write(line) if isinstance(line, str) else line for line in lines]
        return scenes.photograph(inks, np.random.default_rng(0), size, **paper)

    return page
