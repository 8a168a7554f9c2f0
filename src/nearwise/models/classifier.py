"""Everything that it takes to label an input, and the model file that holds it."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from nearwise.errors import InputError
from nearwise.files import PathLike, writing
from nearwise.models.base import Model, Schema, model_class
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.models.storage.archive import Archive, Stamp, write_archive
from nearwise.models.storage.arrays import Arrays
from nearwise.tables.recipe import Recipe

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Classifier:
    recipe: Recipe
    model: Model
    decision: Decision
    rows: int
    """How many rows it learned from."""
    expected_error: float | None = None
    """On held-out training rows, where validation chose a setting."""
    origin: Stamp | None = None
    """The file that it was loaded from."""

    def save(self, path: PathLike) -> None:
        manifest = {
            "format": FORMAT,
            "settings": asdict(self.model.settings),
            "rows": self.rows,
            "expected_error": self.expected_error,
            "decision": self.decision.to_json(),
            "recipe": self.recipe.to_json(),
        }
        arrays = self.model.arrays()
        with writing(path) as file:
            _check_room(Path(path).expanduser(), sum(array.nbytes for array in arrays.values()))
            write_archive(file, manifest, arrays)

    @classmethod
    def load(cls, path: PathLike, *, verify: bool = False) -> Self:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"There is no model file {path}. `nearwise fit DATA -o {path}` makes one.")
        try:
            archive = Archive(file)
            manifest = archive.manifest()
            version = _count(manifest["format"])
            if version <= FORMAT:
                return cls._restore(manifest, archive.arrays(verify=verify), archive.stamp)
        except (*Archive.DAMAGE, LookupError, TypeError, AttributeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(
                f"{path} is damaged or is not a nearwise model: {cause[:200]}. Copy or fit it again."
            ) from error
        raise InputError(
            f"{path} has format {version}, and this nearwise reads up to {FORMAT}. Upgrade nearwise."
        )

    @classmethod
    def _restore(cls, manifest: Mapping[str, Any], arrays: Arrays, origin: Stamp) -> Self:
        recipe = Recipe.from_json(manifest["recipe"])
        settings = Settings.parse({name: manifest["settings"][name] for name in Settings.declared()})
        schema = Schema(recipe.columns, recipe.image, recipe.classes, recipe.texts)
        decision = Decision.from_json(manifest["decision"], recipe.classes)
        error = manifest["expected_error"]
        if error is not None and not 0 <= error <= 1:
            raise InputError("its expected error is not a fraction")
        model = model_class(settings.model).restore(settings, schema, arrays)
        return cls(recipe, model, decision, _count(manifest["rows"]), error, origin)


def _check_room(path: Path, size: int) -> None:
    """Say so at once, and not after writing most of a huge model."""
    if (path.is_file() or not path.exists()) and size > (
        free := shutil.disk_usage(path.resolve().parent).free
    ):
        raise InputError(
            f"{path} would take {size / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB free. "
            "Free some space, or write to another disk."
        )


def _count(value: object) -> int:
    if type(value) is not int or not 1 <= value < 2**63:
        raise InputError(f"{value!r} stands where a count should")
    return value
