"""What every model offers, and how it says what else it can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.plan import Draw, Plan
from nearwise.models.registry import MODELS
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split
from nearwise.models.storage.arrays import Arrays
from nearwise.models.target import Labels, Numbers, Target
from nearwise.progress import option
from nearwise.tables.features import Column, Examples, Features, Rows
from nearwise.wording import capitalised


@dataclass(frozen=True)
class Schema:
    """The rows that a model takes and the labels that it gives."""

    columns: tuple[Column, ...]
    image: tuple[int, int] | None
    target: Target
    texts: tuple[str, ...] = ()
    """The names of the columns of free text."""

    @staticmethod
    def of(examples: Examples) -> "Schema":
        features = examples.features
        return Schema(features.columns, features.image, Target.of(examples), tuple(features.texts))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.names

    @property
    def names(self) -> list[str]:
        """The names of the columns, then of the texts. A column may be read in both ways."""
        return [*(column.name for column in self.columns), *self.texts]

    @property
    def numbers(self) -> Numbers:
        """The target, for code that only numbers reach."""
        assert isinstance(self.target, Numbers)
        return self.target


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """What a model makes of some rows. A row's part is the same whatever other rows came with it."""

    probabilities: Floats
    """Rows by classes. It has no columns where the label is a number."""
    votes: Floats | None = None
    """Rows by classes, from the neighbour models."""
    scores: Floats | None = None
    """Raw outputs where they are not probabilities; a single column for `linear` on two classes."""
    confidence: Floats | None = None
    """Only when asked for. Continuous, and higher where the answer is safer."""
    novelty: Floats | None = None
    """Higher for a row less like any training row. Given with `confidence`, or where it costs nothing."""
    values: Floats | None = None
    """The answers, where they are numbers."""
    spreads: Floats | None = None
    """For numbers, once their intervals are known: each answer's likely error, to within a factor."""

    @staticmethod
    def of_numbers(values: Floats, **others: Floats | None) -> "ModelOutput":
        return ModelOutput(np.empty((len(values), 0)), values=values, **others)

    @property
    def answers(self) -> Labels:
        """The numbers, or the likeliest classes."""
        return self.probabilities.argmax(axis=1).astype(np.int32) if self.values is None else self.values

    @property
    def class_scores(self) -> Floats:
        """Rows by classes, to rank by. Raw scores keep their order where probabilities are clipped."""
        if self.scores is None:
            return self.probabilities
        if self.scores.shape == self.probabilities.shape:
            return self.scores
        return np.hstack([-self.scores, self.scores])

    @staticmethod
    def joined(parts: Sequence["ModelOutput"]) -> "ModelOutput":
        """The rows of several outputs of one model, end to end."""
        named = (name for name, value in vars(parts[0]).items() if value is not None)
        return ModelOutput(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in named})

    def take(self, rows: Rows) -> "ModelOutput":
        return ModelOutput(**{name: value[rows] for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For some training rows, what `predict` gives from a model that knows no label of the row's group."""

    rows: Int64s
    """Their positions among the examples."""
    output: ModelOutput
    weights: Floats
    """How many rows each stands for."""
    learned_from: float = 1.0
    """The share of the training rows that the models giving the answers had."""
    importances: Floats | None = None
    """The importance of each column, then each text, if the model measured those as it was fitted."""

    @staticmethod
    def of(draw: Draw, outputs: Iterable[ModelOutput]) -> "HeldOut":
        if not len(draw.rows):
            raise InputError("These rows are too few to hold any out.")
        return HeldOut(draw.rows, ModelOutput.joined(list(outputs)), draw.weights, draw.learned_from)

    def units(self, examples: Examples) -> Int64s:
        """Give one number to the answers that tend to be wrong together: those for one group, or one row."""
        return self.rows if examples.groups is None else examples.groups[self.rows]


class Effort(IntEnum):
    """How much time `Model.cross_predict` spends on each split."""

    LITTLE = auto()
    """The splits share most of the work."""
    FIT = auto()
    VALIDATED_FIT = auto()
    """A fit that runs folds of its own, and so costs too much to repeat many times unasked."""


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A fitted model. Other code asks it, or its class, what it can do, and never which model it is."""

    title: ClassVar[str]
    """What a sentence calls it, such as "a random forest"."""
    predicts_numbers: ClassVar[bool] = True
    options: ClassVar[tuple[str, ...]] = ()
    """The fields of `Settings` that a user may set for it, beyond `class_weight` and `seed`."""
    has_neighbours: ClassVar[bool] = False
    """Whether it is a `NeighbourModel`."""
    reads_pictures: ClassVar[bool] = False
    """Whether it needs whole pictures, which may then be of any size, in place of columns."""
    reads_text: ClassVar[bool] = False
    """Whether it learns from columns of free text, which are otherwise left out."""
    label_units: ClassVar[bool] = False
    """Whether its scores, and so a cutoff or band, are in the label's units and not probabilities."""

    settings: Settings
    schema: Schema

    @classmethod
    def for_task(cls, task: str) -> type["Model"]:
        """The class that fits this model to such labels."""
        if task == "regress" and not cls.predicts_numbers:
            raise InputError(
                f"{capitalised(cls.title)} predicts classes, and the label is a number. "
                f"Choose another model, or give {option('task', 'classify')}."
            )
        return cls

    @classmethod
    def suits(cls, features: Features) -> bool:
        """Whether it is worth trying on these rows when the user names no model."""
        return features.image is not None or not cls.reads_pictures

    @classmethod
    def is_calibrated(cls, asked: Settings) -> bool:
        """Whether to calibrate its probabilities. A classic model that the user set up keeps its own."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self: ...

    @classmethod
    def fit_validated(
        cls, plan: Plan, settings: Settings, *, confidence: bool = False
    ) -> tuple[Self, HeldOut]:
        """Fit to all the plan's rows, and give held-out answers. Raises `InputError` if there are none."""
        model = cls.fit(plan.examples, settings)
        return model, cross_validated(cls, plan, model.settings, plan.folds())

    @abstractmethod
    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput: ...

    @property
    def summary(self) -> str:
        """What was fitted, for a note to the user."""
        return self.settings.in_words

    def contributions(self, features: Features, answers: Labels) -> Floats | None:
        """Rows by columns, then texts: what each adds to the answer. For a class, the unit is arbitrary."""
        return None

    def telling_words(
        self, name: str, texts: NDArray[np.object_], answers: Labels, signs: Floats
    ) -> list[str]:
        """For each text, the words that speak most for its answer or, with a negative sign, against it."""
        raise NotImplementedError

    @classmethod
    def cross_predict(
        cls, examples: Examples, settings: Settings, splits: Sequence[Split]
    ) -> Iterator[ModelOutput]:
        """Answer the `held_rows` of the splits, with confidence, as a model fitted to each split would."""

        def predict(split: Split) -> ModelOutput:
            model = cls.fit(examples.take(split.train), settings)
            return model.predict(examples.features.take(split.test), confidence=True)

        return refitted(predict, splits)

    @classmethod
    def effort(cls, examples: Examples, settings: Settings) -> Effort:
        return Effort.FIT

    @classmethod
    def score_range(cls, classes: tuple[str, ...]) -> tuple[float, float]:
        """The scores that stand for the first and the second of two classes."""
        return 0.0, 1.0

    @abstractmethod
    def arrays(self) -> Arrays:
        """Everything learned, as plain numeric arrays that are the same on every processor."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        """Rebuild from a file's arrays, which may be mapped, read-only and wrong: check them first."""


def model_class(name: str, task: str = "classify") -> type[Model]:
    """The class of a name in the registry. Only that model's code is imported."""
    found: type[Model] = resolve_name(MODELS[name])
    return found.for_task(task)


def fit_model(examples: Examples, settings: Settings) -> Model:
    """Fit the model that the settings name. `selection.auto` settles "auto" first."""
    return model_class(settings.model, examples.task).fit(examples, settings)


def cross_validated(kind: type[Model], plan: Plan, settings: Settings, splits: Sequence[Split]) -> HeldOut:
    """The answers that the plan wants, from models that are fitted to some of these splits."""
    draw = plan.draw(splits, refits=kind.effort(plan.examples, settings) > Effort.LITTLE)
    return HeldOut.of(draw, kind.cross_predict(plan.examples, settings, draw.splits))


def refitted(predict: Callable[[Split], ModelOutput], splits: Sequence[Split]) -> Iterator[ModelOutput]:
    """Outputs for the `held_rows` of the splits, from a function that fits a model to one split."""
    parts = map(predict, splits)
    return iter([ModelOutput.joined(list(parts))]) if isinstance(splits, LeaveOneOut) else parts


def balanced(totals: NDArray[Any]) -> Floats:
    """The class weights that give every class the same total. An empty class counts as one row."""
    weights: Floats = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    return weights


def class_weights(examples: Examples, settings: Settings) -> Floats | None:
    """Each class's weight, if the settings ask for any."""
    if settings.class_weight is None:
        return None
    return balanced(np.bincount(examples.labels, examples.weights, len(examples.classes)))


def row_weights(examples: Examples, settings: Settings) -> Floats | None:
    """Each row's own weight times that of its class, if there is either."""
    if (weights := class_weights(examples, settings)) is None:
        return examples.weights
    return np.asarray(weights[examples.labels] * (1 if examples.weights is None else examples.weights))


def lead(values: Floats) -> Floats:
    """How far each row's largest value is above its second largest."""
    if values.shape[1] < 2:
        return values[:, 0]
    top = np.partition(values, -2, axis=1)
    return np.subtract(top[:, -1], top[:, -2])
