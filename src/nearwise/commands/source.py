"""The predictor behind a command's SOURCE: a fitted model, a saved one, or one learned from data."""

import os
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from nearwise import progress
from nearwise.commands.describe.giveaways import warn_of_giveaways
from nearwise.commands.options import LearningOptions
from nearwise.commands.suitability import check_task
from nearwise.commands.trained import Trained, unused
from nearwise.errors import InputError
from nearwise.files import PathLike, reading
from nearwise.models.base import model_class
from nearwise.models.decision import Decision
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.predictor import Predictor
from nearwise.models.registry import MODELS
from nearwise.models.settings import Settings
from nearwise.models.storage.archive import is_archive
from nearwise.models.streaming import rows_named
from nearwise.models.target import Numbers
from nearwise.options.shared import DataOptions
from nearwise.options.validation import DecisionOptions
from nearwise.progress import option
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training
from nearwise.tables.labels import class_position
from nearwise.wording import counted, figure


def predictor_from(source: object, options: LearningOptions) -> Predictor:
    opened = opened_source(source, options)
    return opened if isinstance(opened, Predictor) else learn(opened, options)


def opened_source(source: object, options: LearningOptions, input: object = None) -> Predictor | Dataset:
    """A model with any cut that the options ask for, or data that is still to be learned from.

    A column of the data that the `input` lacks may be taken for the label.
    """
    predictor = trained_predictor(source, options)
    if predictor is None:
        return training_data(source, options, input)
    cuts = {name: value for name, value in options.as_given().items() if name in ("cutoff", "band")}
    decision = replace(predictor.decision, **cuts)
    if (positive := decision_for(options.decision, predictor.recipe.classes).positive) is not None:
        decision = replace(decision, positive=positive)
        if (sought := predictor.recipe.classes.index(positive)) != decision.sought:
            decision = replace(decision, sought=sought, usual=None)
    decision.check(predictor.model.settings, predictor.recipe.classes)
    if decision.cutoff != predictor.decision.cutoff or (decision.cut is not None and decision.band):
        # The figures were measured at another cut.
        predictor = replace(predictor, expectation=None)
    return replace(predictor, decision=decision)


def trained_predictor(source: object, options: DataOptions, own: Collection[str] = ()) -> Predictor | None:
    """A fitted or saved model, or None for data.

    An option that would have fitted another model is refused, unless the command gives it its `own` meaning.
    """
    if isinstance(source, Trained):
        predictor = source.predictor
    elif is_model_file(source):
        predictor = Predictor.load(source)
    else:
        return None
    if predictor.origin:
        reading(predictor.origin.path)
    check_task(options, predictor.recipe)
    for name, value in options.as_given().items():
        if name not in own and not _agrees(predictor, name, value):
            raise InputError(
                f"{option(name)} was settled when this model was fitted "
                f"({predictor.model.settings.in_words}). Leave the option out, or fit again with it."
            )
    return predictor


def is_model_file(source: object) -> TypeGuard[PathLike]:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).suffix.lower() == ".nw" or is_archive(Path(source).expanduser())


def paths_of(data: object) -> list[PathLike]:
    """The paths in `data`, which is one source or a list of sources to pool."""
    sources = data if isinstance(data, list | tuple) else [data]
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def training_data(data: object, options: LearningOptions, input: object = None) -> Dataset:
    """Read the data to learn from, once the options are known to agree with each other."""
    from nearwise.models.rehearsals import rehearse_for  # a saved model needs none of it

    settings = options.settings
    for name in () if settings.model == "auto" else unused(settings):
        if getattr(settings, name) != getattr(Settings, name):
            raise InputError(
                f"{option(name)} is for {takers_of(name)}, not for {option('model', settings.model)}. "
                "Leave one of them out."
            )
    texts = settings.open if settings.model == "auto" else model_class(settings.model).reads_text
    training = load_training(data, options.reading, options.table, input=input, texts=texts)
    check_task(options, training.recipe)
    rehearse_for(training.features, settings)
    return training


def takers_of(name: str) -> str:
    """The models that take an option, for a message."""
    return " or ".join(model for model in MODELS if name in model_class(model).options)


def learn(training: Dataset, options: LearningOptions) -> Predictor:
    from nearwise.selection.training import train  # a saved model needs none of it

    settings, recipe = options.settings, training.recipe
    examples = training.examples
    decision = decision_for(options.decision, recipe.classes).settled(examples, options.score)
    decision.check(settings, recipe.classes)
    with rows_named(training):
        _warn_of_wild_labels(training)
        score = options.score or decision.default_score(examples, settings.class_weight)
        predictor = train(recipe, examples, settings, decision, score)
    warn_of_giveaways(examples, predictor.importances)
    return replace(predictor, training=TrainingRows.of(training, predictor.model))


def _warn_of_wild_labels(training: Dataset) -> None:
    if training.recipe.task != "regress":
        return
    labels = training.examples.labels
    if len(wild := np.flatnonzero(Numbers.learn(labels).tamed(labels) != labels)):
        progress.warn(
            f"{counted(len(wild), 'label lies', 'labels lie')} far beyond the rest, such as "
            f"{figure(labels[wild[0]])} ({training.table.where(wild[0])}). Correct any that is a slip: "
            "it swells the expected error, and misleads knn and linear."
        )


def decision_for(asked: DecisionOptions, classes: tuple[str, ...]) -> Decision:
    """The decision that was asked for, with its classes spelt as in the training rows."""
    rates = [(name and classes[class_position(classes, name)], rate) for name, rate in asked.max_error]
    positive = None if asked.positive is None else classes[class_position(classes, asked.positive)]
    if asked.cutoff is not None and len(classes) == 2 and positive == classes[0]:
        progress.warn(
            f'{progress.option("cutoff")} is the score from which a row is "{classes[1]}", the second class '
            f'in sorted order. To answer "{positive}" more often, raise it.'
        )
    return Decision(asked.cutoff, asked.band, tuple(rates), positive)


def _agrees(predictor: Predictor, name: str, value: Any) -> bool:
    """Whether a fitted model can honour an option: it says what the model does, or shapes no model."""
    recipe, decision, settings = predictor.recipe, predictor.decision, asdict(predictor.model.settings)
    used = {column.name for column in recipe.columns}
    numbers = {column.name for column in recipe.columns if column.kind == "number"}
    tests: dict[str, Callable[[], bool]] = {
        **dict.fromkeys(settings, lambda: value in (settings[name], "auto")),
        **dict.fromkeys(["label", "groups", "time"], lambda: value not in used),
        **dict.fromkeys(["labels", "score"], lambda: False),
        # The promised error holds only for the cut that it was measured with.
        "cutoff": lambda: not decision.max_error or value == decision.cutoff,
        "band": lambda: not decision.max_error or value == decision.band,
        "task": lambda: value in (recipe.task, "auto"),
        "columns": lambda: set(value) == used,
        "drop": lambda: set(value) <= set(recipe.names) - used,
        "categorical": lambda: set(value) <= set(recipe.names) - numbers,
        "encode": lambda: (value == "alphabet") == any(one.reading == "alphabet" for one in recipe.used),
        "max_error": lambda: (
            set(decision_for(DecisionOptions(max_error=value), recipe.classes).max_error)
            == set(decision.max_error)
        ),
        "positive": lambda: decision.cut is None or class_position(recipe.classes, value) == decision.sought,
    }
    return name not in tests or tests[name]()
