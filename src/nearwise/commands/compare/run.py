"""`compare`: cross-validate models, values of k and column subsets."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, Unpack

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.compare.candidates import Plan
from nearwise.commands.compare.result import Compared
from nearwise.commands.compare.trials import Comparison
from nearwise.commands.compare.validation import compare_models
from nearwise.commands.fit import named_classes
from nearwise.commands.rank.ranking import Method
from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.models.decision import Decision
from nearwise.models.scoring import Score
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from nearwise.options.command_line import command_line
from nearwise.options.keywords import (
    MODELS,
    DataKeywords,
    DecisionKeywords,
    DistanceKeywords,
    Options,
    ValidationKeywords,
    choice,
    flag,
    names,
    wholes,
)
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.labels import unmatched
from nearwise.tables.options import ColumnOptions


class CompareKeywords(DataKeywords, DistanceKeywords, ValidationKeywords, DecisionKeywords, total=False):
    score: Score
    method: Method


def compare(
    data: Any,
    labels: Any = None,
    /,
    *,
    test: Any = None,
    models: Any = None,
    k: int | str | Iterable[int] | None = None,
    top: int | str | Iterable[int | str] | None = None,
    plot: PathLike | None = None,
    **keywords: Unpack[CompareKeywords],
) -> Compared:
    """Cross-validate on labelled data: a path, a frame, an array with its labels, or a list of paths to pool.

    `models` lists names and scikit-learn classifiers, or maps titles to them; the default is every model that
    suits the data. `test` is scored, but plays no part in the choice. The rest are the command's options.
    """
    given = Options({"labels": labels, **keywords}, CompareKeywords)
    asked = plan_of(given, models, k, top)

    def work(training: Dataset) -> Compared:
        plan = replace(asked, decision=named_classes(asked.decision, training.recipe.classes))
        rows = None if test is None else scored_rows(test, training, given)
        scored = None if rows is None else rows.examples
        comparison = compare_models(training.examples, plan, scored, training.groups, training.times)
        for warning in comparison.warnings:
            progress.warn(warning)
        return Compared(comparison, fit_command(comparison, data, given))

    return examine(data, given, plot, work, test=test)


def plan_of(given: Options, models: Any = None, k: Any = None, top: Any = None) -> Plan:
    """Check the options of a comparison before any data is read."""
    validation = given.as_(Validation)
    if "splits" in given or "holdout" in given:
        if "folds" in given:
            raise InputError("Give --folds, or --splits and --holdout, not both.")
        validation = replace(validation, splits=given.get("splits", 1))
    entries = _models(models)
    ks = tuple(each for each in wholes("k", "auto" if k is None else k, words=("auto",)) if each != "auto")
    listed = entries.values() if isinstance(entries, Mapping) else entries
    if listed and not any(isinstance(entry, str) and entry == "knn" for entry in listed):
        for name in [*["k"] * bool(ks), *(name for name in ("metric", "scale", "weights") if name in given)]:
            raise InputError(f"{flag(name)} is for knn. Add knn to --models, or leave {flag(name)} out.")
    return Plan(
        models=entries,
        ks=ks,
        tops=wholes("top", "all" if top is None else top, words=("all",)),
        settings=given.as_(Settings),
        validation=validation,
        decision=given.as_(Decision),
        score=given.get("score", "error"),
        method=given.get("method", "chi2"),
    )


def _models(models: Any) -> list[Any] | dict[str, Any]:
    def checked(model: Any) -> Any:
        if isinstance(model, str):
            return choice("models", model, MODELS)
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"models takes names and classifiers, such as 'knn' or SVC(), not {model!r}.")
        return model

    if models is None or (isinstance(models, str) and models in ("auto", "all")):
        return []
    if isinstance(models, Mapping):
        return {str(title): checked(model) for title, model in models.items()}
    if isinstance(models, str):
        return list(dict.fromkeys(map(checked, names("models", models))))
    several = isinstance(models, Iterable) and not hasattr(models, "fit")
    return list(map(checked, models if several else [models]))


def scored_rows(test: Any, training: Dataset, given: Options) -> Dataset | None:
    """The test file's rows; None, with a warning, if its labels match none of the training rows'."""
    rows = load_input(test, training.recipe, given.as_(ReadOptions), given.as_(ColumnOptions))
    if rows.labels is None or not len(rows.examples):
        raise InputError(
            f"{rows.name} has no labels to score against. Leave --test out, and label it with predict."
        )
    if problem := unmatched(rows):
        progress.warn(problem)
        return None
    return rows


def fit_command(comparison: Comparison, data: Any, given: Options) -> str | None:
    """What builds the chosen model: a shell command or, for data in memory, a call. None for an estimator."""
    settings, decision = comparison.chosen.settings, comparison.decision
    if settings is None:
        return None
    options = {name: given[name] for name in DataKeywords.__annotations__ if name in given}
    options.pop("threads", None)
    if comparison.columns:
        options.pop("drop", None)
        options["columns"] = comparison.columns
    if settings.model != "knn":
        settings = Settings(settings.model, class_weight=settings.class_weight, seed=settings.seed)
    for group in (settings, Decision(decision.cutoff, decision.band, decision.max_error)):
        options |= {f.name: value for f in fields(group) if (value := getattr(group, f.name)) != f.default}
    return command_line("fit", data, options, "model.nw")
