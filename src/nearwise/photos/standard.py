"""The standard model behind a reader, built once and kept in the user's cache."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from nearwise import progress
from nearwise.errors import InputError
from nearwise.files import writing
from nearwise.models.sample import sample_digits
from nearwise.models.storage.archive import Archive, write_archive
from nearwise.photos.model import DigitModel
from nearwise.photos.training_set import standard_examples

_INGREDIENTS = (
    *(f"photos/{stage}.py" for stage in ("glyphs", "model", "pixels", "segments", "training_set")),
    "images/*.py",
    "models/shape/*.py",
    "models/sample/*.npz",
)
"""A change to any of these makes another model."""


def cache_file() -> Path:
    digest = hashlib.sha256(f"{cv2.__version__} {np.__version__}".encode())
    for pattern in _INGREDIENTS:
        for path in sorted(Path(__file__).parents[1].glob(pattern)):
            digest.update(path.read_bytes())
    return platformdirs.user_cache_path("nearwise") / "readers" / f"{digest.hexdigest()[:16]}.zip"


@cache
def standard_model() -> DigitModel:
    """A missing or damaged file is built again. Where it cannot be written, each run builds it."""
    path = cache_file()
    with suppress(OSError, LookupError, *Archive.DAMAGE):
        return DigitModel.of(Archive(path).arrays(verify=True))
    progress.note("Building the digit model from the embedded sample. Later runs reuse it.")
    model = DigitModel.learned(standard_examples(sample_digits()))
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as file:
            write_archive(file, {}, model.arrays())
        for stale in sorted(path.parent.glob("*.zip"), key=lambda other: other.stat().st_mtime)[:-2]:
            stale.unlink()  # the last but one stays, for a second installation that shares the folder
    return model
