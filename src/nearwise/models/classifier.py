"""Everything that it takes to label a later file, and the model file that holds it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.files import PathLike, writing
from nearwise.kernels.pool import spans
from nearwise.models.archive import Archive, Stamp, write_archive
from nearwise.models.decision import Decision
from nearwise.models.geometry import RowError
from nearwise.models.model import Arrays, Assessment, Model, Schema
from nearwise.models.registry import model_class
from nearwise.models.settings import MetricName, ModelName, Settings
from nearwise.tables.dataset import Dataset, RowNames
from nearwise.tables.labels import unmatched
from nearwise.tables.recipe import Recipe

FORMAT = 1
_MOST_ROWS = 1 << 17
_MOST_CELLS = 1 << 22  # rows times classes, of which an assessment holds several arrays


@dataclass(frozen=True, eq=False)
class Assessed:
    """Some later rows without their features, and the model's view of them. Small enough to send."""

    names: RowNames
    labels: NDArray[np.int32] | None
    """Positions in `classes`, or -1; None where the input has no labels."""
    classes: tuple[str, ...]
    unmatched: str | None
    assessment: Assessment


@dataclass(frozen=True, eq=False)
class Batch:
    span: int
    """How many rows of the input were read. --classes may have left fewer."""
    share: float
    """The fraction of the input that they were."""
    pieces: Iterable[Assessed]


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

    def assess(self, batch: Dataset, by: Callable[..., Assessment] | None = None) -> Batch:
        """Assess rows as the result is iterated. `by` stands in for the model's own `assess`."""
        if batch.features.image != self.recipe.image and self.model.settings.model != "shape":
            raise InputError(
                f"The pictures of {batch.name} are not of the training size, which the "
                f"{self.model.settings.model} model needs. Use --model shape."
            )
        size = min(_MOST_ROWS, max(1, _MOST_CELLS // len(self.recipe.classes)))

        def assessed(rows: Dataset) -> Assessed:
            with rows_named(rows):
                view = (by or self.model.assess)(rows.features, confidence=self.decision.needs_confidence)
            return Assessed(rows.row_names, rows.labels, rows.classes, unmatched(rows), view)

        pieces = [batch] if 0 < len(batch) <= size else map(batch.take, spans(len(batch), size))
        return Batch(batch.row_names.span, batch.share, map(assessed, pieces))

    def save(self, path: PathLike, inputs: Iterable[object] = ()) -> None:
        manifest = {
            "format": FORMAT,
            "settings": asdict(self.model.settings),
            "rows": self.rows,
            "expected_error": self.expected_error,
            "decision": self.decision.to_json(),
            "recipe": self.recipe.to_json(),
        }
        with writing(path, inputs) as file:
            write_archive(file, manifest, self.model.arrays())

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
        recipe, settings = Recipe.from_json(manifest["recipe"]), _settings(manifest["settings"])
        schema = Schema(recipe.columns, recipe.image, recipe.classes)
        decision = Decision.from_json(manifest["decision"], recipe.classes)
        error = manifest["expected_error"]
        if error is not None and not 0 <= error <= 1:
            raise InputError("its expected error is not a fraction")
        model = model_class(settings.model).restore(settings, schema, arrays)
        return cls(recipe, model, decision, _count(manifest["rows"]), error, origin)


@contextmanager
def rows_named(dataset: Dataset) -> Iterator[None]:
    """Give the file and line of a row that a model cannot take."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{dataset.table.where(error.row)}, {error.cause}") from None


def _count(value: object, least: int = 1) -> int:
    if type(value) is not int or not least <= value < 2**63:
        raise InputError(f"{value!r} stands where a count should")
    return value


def _settings(document: Mapping[str, Any]) -> Settings:
    allowed = {
        "model": get_args(ModelName),
        "metric": ("auto", *get_args(MetricName)),
        "scale": (False, True),
        "weights": ("uniform", "distance"),
        "class_weight": (None, "balanced"),
    }
    for name, values in allowed.items():
        if document[name] not in values:
            raise InputError(f"its {name} is {document[name]!r}")
    k = document["k"]
    if k != "auto" or document["model"] in ("knn", "shape"):
        k = _count(k)
    return Settings(k=k, seed=_count(document["seed"], 0), **{name: document[name] for name in allowed})
