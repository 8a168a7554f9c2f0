"""The digits that come with the package. NOTICE.txt gives their source and terms."""

from importlib.resources import files

import numpy as np

from nearwise.tables.features import Column, Examples, Features


def sample_digits() -> Examples:
    """5,000 of MNIST's training digits in order of class, 500 of each: 28 x 28 bytes, where 0 is paper."""
    with (files(__name__) / "digits.npz").open("rb") as file, np.load(file) as arrays:
        pixels, labels = arrays["pixels"], arrays["labels"]
    columns = tuple(Column(f"pixel{i}") for i in range(pixels.shape[1]))
    return Examples(Features(pixels, columns, (28, 28)), labels.astype(np.int32), tuple("0123456789"))
