"""Everything that it takes to label an input, and the model file that holds it."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from nearwise.errors import InputError
from nearwise.files import PathLike, writing
from nearwise.models.base import Model, ModelOutput, Schema, model_class
from nearwise.models.decision import Decision
from nearwise.models.explaining.explainer import Explainer
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.settings import Settings
from nearwise.models.storage.archive import Archive, Stamp, write_archive
from nearwise.models.storage.arrays import Arrays
from nearwise.models.trust.calibration import Calibration
from nearwise.models.trust.expectation import Expectation
from nearwise.models.trust.reference import Reference
from nearwise.tables.features import Features
from nearwise.tables.recipe import Recipe

FORMAT = 3


@dataclass(frozen=True, eq=False)
class Classifier:
    recipe: Recipe
    model: Model
    decision: Decision
    rows: int
    """How many rows it learned from."""
    calibration: Calibration | None = None
    expectation: Expectation | None = None
    """None where no rows could be held out."""
    reference: Reference = field(default_factory=Reference)
    origin: Stamp | None = None
    """The file that it was loaded from."""
    training: TrainingRows = field(default_factory=TrainingRows)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model, self.training)

    def predict(self, features: Features, by: Callable[..., ModelOutput] | None = None) -> ModelOutput:
        """The model's output, calibrated, with what the decision needs. `by` stands in for the model."""
        output = (by or self.model.predict)(features, confidence=self.decision.needs_confidence)
        return self.calibration.apply(output) if self.calibration else output

    def save(self, path: PathLike) -> None:
        calibration = self.calibration.arrays() if self.calibration else {}
        arrays = {**self.model.arrays(), **calibration, **self.reference.arrays(), **self.training.arrays()}
        manifest = {
            "format": FORMAT,
            "settings": asdict(self.model.settings),
            "rows": self.rows,
            **Expectation.document(self.expectation),
            "decision": self.decision.to_json(),
            "recipe": self.recipe.to_json(),
            "arrays": list(arrays),
        }
        with writing(path) as file:
            _check_room(Path(path).expanduser(), sum(array.nbytes for array in arrays.values()))
            write_archive(file, manifest, arrays)

    @classmethod
    def load(cls, path: PathLike, *, verify: bool = True) -> Self:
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
        # Some arrays are optional, so one that has lost its name must not pass for absent. Format 1 has none.
        if lost := set(manifest.get("arrays", ())) - arrays.keys():
            raise InputError(f'the array "{min(lost)}" is missing')
        recipe = Recipe.from_json(manifest["recipe"])
        settings = Settings.parse({name: manifest["settings"][name] for name in Settings.declared()})
        schema = Schema(recipe.columns, recipe.image, recipe.classes, recipe.texts)
        decision = Decision.from_json(manifest["decision"], recipe.classes)
        return cls(
            recipe,
            model_class(settings.model).restore(settings, schema, arrays),
            decision,
            _count(manifest["rows"]),
            Calibration.restore(arrays, len(recipe.classes)),
            Expectation.from_json(manifest),
            Reference.restore(arrays, schema),
            origin,
            TrainingRows.restore(arrays),
        )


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
