"""The options of `compare`, most of which `study` shares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.models.registry import MODELS
from nearwise.models.settings import Settings
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Without
from nearwise.options.parsers import Wanted, anything, as_range, choice, names, wholes
from nearwise.options.shared import ChartOptions, MethodOption, Tops, output_file
from nearwise.options.validation import DecisionOptions, ScoreOption, ValidationOptions
from nearwise.progress import option

Models = list[Any] | dict[str, Any]
"""Names of our models and scikit-learn classifiers, in a list or by title."""


def _models(models: object) -> Models:
    def checked(model: object) -> object:
        if isinstance(model, str):
            return choice(*MODELS)(model)
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise Wanted("names and estimators, such as 'knn' or SVC()")
        return model

    if isinstance(models, str):
        return [] if models in ("auto", "all") else list(dict.fromkeys(map(checked, names(models))))
    if isinstance(models, Mapping):
        return {str(title): checked(model) for title, model in models.items()}
    if isinstance(models, Iterable) and not hasattr(models, "fit"):
        return list(map(checked, models))
    return [checked(models)]


def _ks(value: object) -> tuple[int, ...]:
    return tuple(k for k in wholes(["auto"])(value) if isinstance(k, int))


@dataclass(frozen=True, kw_only=True)
class ComparingOptions(ChartOptions):
    test: Annotated[
        object, Option(anything, "FILE", "Also score on these labelled rows. No choice looks at them.")
    ] = None
    models: Annotated[
        Models | None,
        Option(
            _models,
            "A,B",
            f"Among {', '.join(MODELS)}. Default: all that suit the data.",
            ["--models", "--model"],
            section="The model",
        ),
    ] = None
    k: Annotated[
        tuple[int, ...],
        Option(
            _ks,
            "1,3,5|1:15:2",
            "The numbers of neighbours: a list, or an inclusive range.",
            write=as_range,
            section="The model",
        ),
    ] = ()
    top: Tops = ("all",)
    method: MethodOption = "chi2"
    settings: Annotated[Settings, Without(["model", "k"])]
    score: ScoreOption = None
    validation: ValidationOptions
    table: Annotated[ColumnOptions, Without(["keep"])]

    def __post_init__(self) -> None:
        if "folds" in self.given and {"splits", "holdout"} & set(self.given):
            raise InputError(
                f"Give {option('folds')}, or {option('splits')} and {option('holdout')}, not both."
            )


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ComparingOptions):
    command = "compare"

    output: Annotated[
        PathLike | None, output_file("Write every row's label beside the chosen model's held-out answer.")
    ] = None
    decision: DecisionOptions
