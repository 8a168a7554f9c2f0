"""The standard model behind a reader, built once and kept in the user's cache."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from nearwise import progress
from nearwise.errors import InputError
from nearwise.files import writing
from nearwise.models.archive import Archive, write_archive
from nearwise.models.model import Schema
from nearwise.models.sample import sample_digits
from nearwise.models.settings import Settings
from nearwise.models.shape import ShapeModel
from nearwise.photos.lessons import CLASSES, COLUMNS, standard_lessons
from nearwise.photos.pieces import SIDE

SHARPNESS = 10.0
"""The log of the odds between classes whose scores differ by 1. The lattice's weights assume it."""
_SETTINGS = Settings("shape", k=64)  # most pieces are no digit, and a larger fit on each would only cost time
_SCHEMA = Schema(COLUMNS, (SIDE, SIDE), CLASSES)
_INGREDIENTS = (
    *(f"photos/{stage}.py" for stage in ("lessons", "penmanship", "pieces", "pixels", "training")),
    "images/*.py",
    "models/shape*.py",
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
def standard_model() -> ShapeModel:
    """A missing or damaged file is built again. Where it cannot be written, each run builds it."""
    path = cache_file()
    with suppress(OSError, LookupError, *Archive.DAMAGE):
        return ShapeModel.restore(_SETTINGS, _SCHEMA, Archive(path).arrays(verify=True))
    progress.note("Building the digit model from the embedded sample. Later runs reuse it.")
    model = ShapeModel.fit(standard_lessons(sample_digits()), _SETTINGS)
    model = replace(model, local=model.local._replace(sharpness=SHARPNESS))
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as file:
            write_archive(file, {}, model.arrays())
        for stale in sorted(path.parent.glob("*.zip"), key=lambda other: other.stat().st_mtime)[:-2]:
            stale.unlink()  # the last but one stays, for a second installation that shares the folder
    return model
