"""Everything that it takes to label an input, and the model file that holds it."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from nearwise.errors import InputError
from nearwise.files import PathLike, writing
from nearwise.kernels.arrays import Floats
from nearwise.models.base import Model, ModelOutput, Schema, model_class
from nearwise.models.decision import Decision
from nearwise.models.explaining.explainer import Explainer
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.settings import Settings
from nearwise.models.storage.archive import Archive, Stamp, write_archive
from nearwise.models.storage.arrays import Arrays, optional
from nearwise.models.target import Classes, Numbers, Target
from nearwise.models.trust.calibration import Calibration
from nearwise.models.trust.expectation import Expectation
from nearwise.models.trust.intervals import Intervals
from nearwise.models.trust.median import MedianFit
from nearwise.models.trust.reference import Reference
from nearwise.progress import option
from nearwise.tables.features import Features
from nearwise.tables.recipe import Recipe

FORMAT = 3


@dataclass(frozen=True, eq=False)
class Predictor:
    recipe: Recipe
    model: Model
    decision: Decision
    rows: int
    """How many rows it learned from."""
    calibration: Calibration | MedianFit | None = None
    expectation: Expectation | None = None
    """None where no rows could be held out."""
    reference: Reference = field(default_factory=Reference)
    origin: Stamp | None = None
    """The file that it was loaded from."""
    training: TrainingRows = field(default_factory=TrainingRows)
    intervals: Intervals | None = None
    """For numbers, where rows could be held out."""
    importances: Floats | None = None
    """The importance of each column, then each text."""

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model, self.training)

    @property
    def known_intervals(self) -> Intervals:
        if self.intervals is None:
            raise InputError(
                f"{option('interval')} takes held-out training rows, and this model had too few."
            )
        return self.intervals

    def predict(self, features: Features, by: Callable[..., ModelOutput] | None = None) -> ModelOutput:
        """The model's output, calibrated, with what the decision needs. `by` stands in for the model."""
        output = (by or self.model.predict)(features, confidence=self.decision.needs_confidence)
        output = self.calibration.apply(output) if self.calibration else output
        return self.intervals.apply(features, output) if self.intervals else output

    def save(self, path: PathLike) -> None:
        parts = (self.model, self.calibration, self.intervals, self.reference, self.training)
        arrays = {name: array for part in parts if part for name, array in part.arrays().items()}
        arrays |= {} if self.importances is None else {"importances": self.importances}
        manifest = {
            "format": FORMAT,
            "settings": asdict(self.model.settings),
            "rows": self.rows,
            **Expectation.document(self.expectation, self.recipe.task),
            **({} if self.recipe.classes else {"numbers": asdict(self.model.schema.numbers)}),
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
        target: Target = Classes(recipe.classes)
        calibration: Calibration | MedianFit | None = Calibration.restore(arrays, len(recipe.classes))
        intervals = None
        if recipe.task == "regress":
            target = numbers = Numbers.from_json(manifest["numbers"])
            calibration = MedianFit.restore(arrays, numbers)
            intervals = Intervals.restore(arrays, numbers, len(recipe.columns))
        schema = Schema(recipe.columns, recipe.image, target, recipe.texts)
        decision = Decision.from_json(manifest["decision"], recipe.classes)
        return cls(
            recipe,
            model_class(settings.model, recipe.task).restore(settings, schema, arrays),
            decision,
            _count(manifest["rows"]),
            calibration,
            Expectation.kind(recipe.task).from_json(manifest),
            Reference.restore(arrays, schema),
            origin,
            TrainingRows.restore(arrays),
            intervals,
            optional(arrays, "importances", np.float64, (len(schema.names),), 0, 1),
        )


def _check_room(path: Path, size: int) -> None:
    """Refuse a model that its disk cannot hold at once, and not after writing most of it."""
    is_file = path.is_file() or not path.exists()
    if is_file and size > (free := shutil.disk_usage(path.resolve().parent).free):
        raise InputError(
            f"{path} would take {size / 1e6:,.0f} MB, and its disk has {free / 1e6:,.0f} MB free. "
            "Free some space, or write to another disk."
        )


def _count(value: object) -> int:
    if type(value) is not int or not 1 <= value < 2**63:
        raise InputError(f"{value!r} stands where a count should")
    return value
