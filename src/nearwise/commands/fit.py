"""`fit` and `load`, and the classifier behind every command that takes a SOURCE."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from nearwise.errors import InputError
from nearwise.files import PathLike, check_output
from nearwise.formats.options import ReadOptions
from nearwise.models.base import fit_model
from nearwise.models.classifier import Classifier
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.models.storage.archive import is_archive
from nearwise.models.streaming import rows_named
from nearwise.options.keywords import FitKeywords, Options, flag
from nearwise.report.document import Block, Result
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training
from nearwise.tables.labels import class_position
from nearwise.tables.options import ColumnOptions
from nearwise.wording import counted, percent

if TYPE_CHECKING:
    from nearwise.commands.predict.result import Prediction

_KNN_ONLY = ("k", "metric", "scale", "weights")


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Result):
    """A model, with the recipe that prepares later rows for it."""

    classifier: Classifier

    @property
    def classes(self) -> tuple[str, ...]:
        return self.classifier.recipe.classes

    @property
    def settings(self) -> Settings:
        return self.classifier.model.settings

    def predict(self, input: Any, **options: Any) -> "Prediction":
        """`nearwise.predict` with this model."""
        from nearwise.commands.predict.run import predict

        return predict(self, input, **options)

    def save(self, path: PathLike) -> None:
        self.classifier.save(path)

    def blocks(self) -> Iterator[Block]:
        recipe = self.classifier.recipe
        taken = counted(self.classifier.rows, "picture" if recipe.image else "row")
        size = "{} x {}".format(*recipe.image) if recipe.image else counted(len(recipe.columns), "column")
        yield f"Model: {self.settings.in_words}."
        yield f"Learned {counted(len(self.classes), 'class', 'classes')} from {taken} of {size}."
        if self.classifier.expected_error is not None:
            yield f"Wrong on {percent(self.classifier.expected_error)} of the training rows held out."

    def to_dict(self) -> dict[str, Any]:
        recipe = self.classifier.recipe
        return {
            "rows": self.classifier.rows,
            "model": self.settings.model,
            "settings": settings_used(self.classifier),
            "expected_error": self.classifier.expected_error,
            "label": recipe.label,
            "classes": self.classes,
            "columns": [column.name for column in recipe.columns],
            "image": recipe.image,
        }


def fit(
    data: Any, labels: Any = None, /, *, output: PathLike | None = None, **keywords: Unpack[FitKeywords]
) -> Fitted:
    """Learn from labelled data: a path, a frame, an array with its labels, or a list of paths to pool.

    `output` also saves the model. The keywords are the options of `nearwise fit`.
    """
    given = Options(keywords if labels is None else {**keywords, "labels": labels}, FitKeywords)
    inputs = input_paths(data, given.get("labels"))
    for path in filter(is_model_file, input_paths(data)):
        raise InputError(f"{path} is a saved model. Fit on labelled data.")
    if output is not None:
        check_output(output, inputs)
        target = Path(output).expanduser()
        if target.is_file() and target.stat().st_size and not is_model_file(output):
            raise InputError(f"{output} exists and is not a model. Give another name, such as model.nw.")
    with given.running():
        classifier = learn(training_data(data, given), given)
    if output is not None:
        classifier.save(output, inputs)
    return Fitted(classifier)


def load(path: PathLike, *, verify: bool = False) -> Fitted:
    """Open a model file. `verify` also reads and checks the arrays that are too large to check by default."""
    return Fitted(Classifier.load(path, verify=verify))


def classifier_from(source: Any, given: Options, later: Any = None) -> Classifier:
    """Take a fitted model, load a saved one, or learn from data."""
    opened = opened_source(source, given, later)
    return opened if isinstance(opened, Classifier) else learn(opened, given)


def opened_source(source: Any, given: Options, later: Any = None) -> Classifier | Dataset:
    """A model, or data that is still to be learned from. `later` is the input, if there is one."""
    if isinstance(source, Fitted):
        return _reused(source.classifier, given)
    if is_model_file(source):
        return _reused(Classifier.load(source), given)
    return training_data(source, given, later)


def is_model_file(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).suffix.lower() == ".nw" or is_archive(Path(source).expanduser())


def input_paths(*sources: Any) -> list[PathLike]:
    """The files among the sources, which no output may replace."""
    pooled = [source if isinstance(source, list | tuple) else [source] for source in sources]
    origins = [source.classifier.origin for source in sources if isinstance(source, Fitted)]
    paths = [item for items in pooled for item in items if isinstance(item, str | os.PathLike)]
    return paths + [origin.path for origin in origins if origin]


def settings_used(classifier: Classifier) -> dict[str, Any]:
    """The options that made the classifier, with None for those that its model has no use for."""
    settings, decision = classifier.model.settings, classifier.decision
    unused = () if settings.model == "knn" else _KNN_ONLY
    rates = {label or "all": rate for label, rate in decision.max_error}
    cuts = {"cutoff": decision.cutoff, "band": decision.band, "max_error": rates or None}
    return asdict(settings) | dict.fromkeys(unused) | cuts


def training_data(data: Any, given: Options, later: Any = None) -> Dataset:
    """Read the data to learn from, once the options are known to agree with each other."""
    settings = given.as_(Settings)
    for name in _KNN_ONLY:
        if settings.model not in ("auto", "knn") and getattr(settings, name) != getattr(Settings, name):
            raise InputError(
                f"{flag(name)} is for knn, not for --model {settings.model}. Leave one of them out."
            )
    return load_training(data, given.as_(ReadOptions), given.as_(ColumnOptions), later=later)


def learn(training: Dataset, given: Options) -> Classifier:
    settings, recipe, examples = given.as_(Settings), training.recipe, training.examples
    decision = named_classes(given.as_(Decision), recipe.classes)
    decision.check(settings, recipe.classes)
    score = given.get("score", "error")
    with rows_named(training):
        if decision.max_error:
            from nearwise.selection.calibration import calibrated

            return Classifier(recipe, *calibrated(examples, settings, decision, score), len(examples))
        from nearwise.selection.auto import choose

        choice = choose(examples, settings, score)
        model = choice.model or fit_model(examples, choice.settings)
    return Classifier(recipe, model, decision, len(examples), choice.error)


def named_classes(decision: Decision, classes: tuple[str, ...]) -> Decision:
    """Spell the classes of `max_error` as the training rows do."""
    rates = [(name and classes[class_position(classes, name)], rate) for name, rate in decision.max_error]
    return replace(decision, max_error=tuple(rates))


def _reused(classifier: Classifier, given: Options) -> Classifier:
    """An option that would have made another model is refused, never ignored. A cut may be moved."""
    recipe, settings, decision = classifier.recipe, classifier.model.settings, classifier.decision
    used = {column.name for column in recipe.columns}
    numbers = {column.name for column in recipe.columns if column.kind == "number"}
    asked = named_classes(given.as_(Decision), recipe.classes)
    agrees: dict[str, Callable[[Any], bool]] = {
        **{name: (own, "auto").__contains__ for name, own in asdict(settings).items()},
        **dict.fromkeys(["label", "groups", "time"], lambda name: name not in used),
        **dict.fromkeys(["labels", "score"], lambda _: False),
        "columns": lambda names: set(names) == used,
        "drop": lambda names: set(names) <= set(recipe.names) - used,
        "categorical": lambda names: set(names) <= set(recipe.names) - numbers,
        "encode": lambda code: (code == "alphabet") == any(one.reading == "alphabet" for one in recipe.used),
        "max_error": lambda _: set(asked.max_error) == set(decision.max_error),
        # The promised error holds only for the cut that it was measured with.
        "cutoff": lambda cutoff: not decision.max_error or cutoff == decision.cutoff,
        "band": lambda band: not decision.max_error or band == decision.band,
    }
    for name, value in given.items():
        if name in agrees and not agrees[name](value):
            raise InputError(
                f"{flag(name)} was settled when this model was fitted ({settings.in_words}). "
                "Leave the option out, or fit again with it."
            )
    decision = replace(decision, **{name: given[name] for name in ("cutoff", "band") if name in given})
    decision.check(settings, recipe.classes)
    return replace(classifier, decision=decision)
