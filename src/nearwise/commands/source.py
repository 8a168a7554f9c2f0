"""The classifier behind a command's SOURCE: a fitted model, a saved one, or one learned from data."""

import os
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from nearwise import progress
from nearwise.commands.describe.leaks import warn_of_leaks
from nearwise.commands.options import LearningOptions
from nearwise.commands.suitability import check_task
from nearwise.commands.trained import Trained, unused
from nearwise.errors import InputError
from nearwise.files import PathLike, reading
from nearwise.models.base import model_class
from nearwise.models.classifier import Classifier
from nearwise.models.decision import Decision
from nearwise.models.explaining.training_rows import TrainingRows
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


def classifier_from(source: object, options: LearningOptions, input: object = None) -> Classifier:
    opened = opened_source(source, options, input)
    return opened if isinstance(opened, Classifier) else learn(opened, options)


def opened_source(source: object, options: LearningOptions, input: object = None) -> Classifier | Dataset:
    """A model, or data that is still to be learned from. The `input` to come may show which is the label."""
    classifier = trained_classifier(source, options)
    if classifier is None:
        return training_data(source, options, input)
    cuts = {name: value for name, value in options.as_given().items() if name in ("cutoff", "band")}
    decision = replace(classifier.decision, **cuts)
    if (positive := decision_for(options.decision, classifier.recipe.classes).positive) is not None:
        decision = replace(decision, positive=positive)
        if (sought := classifier.recipe.classes.index(positive)) != decision.sought:
            decision = replace(decision, sought=sought, usual=None)
    decision.check(classifier.model.settings, classifier.recipe.classes)
    if decision.cutoff != classifier.decision.cutoff or (decision.cut is not None and decision.band):
        # The figures were measured at another cut.
        classifier = replace(classifier, expectation=None)
    return replace(classifier, decision=decision)


def trained_classifier(source: object, options: DataOptions, free: Collection[str] = ()) -> Classifier | None:
    """A fitted or saved model, or None for data.

    An option that would have made another model is refused, unless the command's use of it is `free` of that.
    """
    if isinstance(source, Trained):
        classifier = source.classifier
    elif is_model_file(source):
        classifier = Classifier.load(source)
    else:
        return None
    if classifier.origin:
        reading(classifier.origin.path)
    check_task(options, classifier.recipe)
    agrees = _agreements(classifier)
    for name, value in options.as_given().items():
        if name in agrees and name not in free and not agrees[name](value):
            raise InputError(
                f"{option(name)} was settled when this model was fitted "
                f"({classifier.model.settings.in_words}). Leave the option out, or fit again with it."
            )
    return classifier


def is_model_file(source: object) -> TypeGuard[PathLike]:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).suffix.lower() == ".nw" or is_archive(Path(source).expanduser())


def paths_of(data: object) -> list[PathLike]:
    """The files among the sources of data that is pooled."""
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


def learn(training: Dataset, options: LearningOptions) -> Classifier:
    from nearwise.selection.training import train  # a saved model needs none of it

    settings, recipe = options.settings, training.recipe
    examples = training.examples
    decision = decision_for(options.decision, recipe.classes).settled(examples, options.score)
    decision.check(settings, recipe.classes)
    with rows_named(training):
        _warn_of_wild_labels(training)
        score = options.score or decision.default_score(examples, settings.class_weight)
        classifier = train(recipe, examples, settings, decision, score)
    warn_of_leaks(examples, classifier.importances)
    return replace(classifier, training=TrainingRows.of(training, classifier.model))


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
    return Decision(asked.cutoff, asked.band, tuple(rates), positive)


def _agreements(classifier: Classifier) -> dict[str, Callable[[Any], bool]]:
    """For each option that shapes a model, a test of whether a value says what this model already does."""
    recipe, decision = classifier.recipe, classifier.decision
    used = {column.name for column in recipe.columns}
    numbers = {column.name for column in recipe.columns if column.kind == "number"}
    return {
        **{name: (own, "auto").__contains__ for name, own in asdict(classifier.model.settings).items()},
        **dict.fromkeys(["label", "groups", "time"], lambda name: name not in used),
        **dict.fromkeys(["labels", "score"], lambda _: False),
        "task": ("auto", recipe.task).__contains__,
        "columns": lambda names: set(names) == used,
        "drop": lambda names: set(names) <= set(recipe.names) - used,
        "categorical": lambda names: set(names) <= set(recipe.names) - numbers,
        "encode": lambda code: (code == "alphabet") == any(one.reading == "alphabet" for one in recipe.used),
        "max_error": lambda rates: (
            set(decision_for(DecisionOptions(max_error=rates), recipe.classes).max_error)
            == set(decision.max_error)
        ),
        # The promised error holds only for the cut that it was measured with.
        "cutoff": lambda cutoff: not decision.max_error or cutoff == decision.cutoff,
        "positive": lambda name: (
            decision.cut is None or class_position(recipe.classes, name) == decision.sought
        ),
        "band": lambda band: not decision.max_error or band == decision.band,
    }
