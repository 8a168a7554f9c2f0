"""`compare`: cross-validate models, values of k and column subsets."""

from dataclasses import replace

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.comparison import Comparison
from nearwise.commands.compare.options import CompareOptions, ComparingOptions
from nearwise.commands.compare.result import Compared
from nearwise.commands.compare.validation import compare_models
from nearwise.commands.describe.giveaways import warn_of_giveaways
from nearwise.commands.fit.options import FitOptions
from nearwise.commands.source import decision_for, takers_of
from nearwise.errors import InputError
from nearwise.files import check_output, tracking
from nearwise.formats.writing import table_writer
from nearwise.models.base import model_class
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from nearwise.options.command_line import command_line
from nearwise.progress import option
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.labels import unmatched
from nearwise.wording import counted


@CompareOptions.documents
@tracking()
def compare(data: object, labels: object = None, **keywords: object) -> Compared:
    """Cross-validate on labelled `data`: a path, a frame, an array with its `labels`, or paths to pool.

    `models` may also list scikit-learn estimators, or map titles to them.
    """
    options = CompareOptions.parse({"labels": labels, **keywords})
    asked, output = experiment_of(options), options.output
    if output is not None:
        check_output(output)

    def work(training: Dataset) -> Compared:
        experiment = aimed(asked, options, training)
        warn_of_giveaways(training.examples, None)
        rows = scored_rows(training, options)
        scored = None if rows is None else rows.examples
        comparison = compare_models(training.examples, experiment, scored)
        for warning in comparison.warnings:
            progress.warn(warning)
        return Compared(comparison, fit_command(comparison, data, options), training)

    result = examine(data, options, work, texts=asked.reads_text)
    if output is not None:
        if unanswered := (frame := result.frame)["answer"].null_count():
            progress.note(
                f"These splits never hold out {counted(unanswered, 'row')}, whose answer is left blank."
            )
        with table_writer(output) as write:
            write(frame)
    return result


def experiment_of(options: ComparingOptions) -> Experiment:
    """The experiment that the options ask for. An option that none of the named models takes is refused."""
    listed = options.models.values() if isinstance(options.models, dict) else options.models
    if listed:
        taken = {name for model in listed if isinstance(model, str) for name in model_class(model).options}
        for name in Settings.PER_MODEL:
            if name in options.given and name not in taken and options.values()[name] != ():
                raise InputError(
                    f"{option(name)} is for {takers_of(name)}. "
                    f"Add it to {option('models')}, or leave that option out."
                )
    validation = Validation(**vars(options.validation))
    if "holdout" in options.given:
        validation = replace(validation, splits=validation.splits or 1)
    return Experiment(
        models=options.models or (),
        ks=options.k,
        tops=options.top,
        settings=options.settings,
        validation=validation,
        method=options.method,
    )


def aimed(asked: Experiment, options: ComparingOptions, training: Dataset) -> Experiment:
    """Add to an experiment what depends on the labels: the class that is looked for, and the score."""
    examples = training.examples
    decision = decision_for(options.decision, examples.classes).settled(examples, options.score)
    score = options.score or decision.default_score(examples, options.settings.class_weight)
    return replace(asked, decision=decision, score=score)


def scored_rows(training: Dataset, options: ComparingOptions) -> Dataset | None:
    """The test file's rows, if any. None, with a warning, if its labels match none of the training rows'."""
    if options.test is None:
        return None
    rows = load_input(options.test, training.recipe, options.reading, options.table)
    if rows.labels is None or not len(rows.examples):
        raise InputError(
            f"{rows.name} has no labels to score against. "
            f"Leave {option('test')} out, and label it with predict."
        )
    if problem := unmatched(rows):
        progress.warn(problem)
        return None
    return rows


def fit_command(comparison: Comparison, data: object, options: ComparingOptions) -> str | None:
    """What builds the chosen model: a shell command or, for data in memory, a call. None for an estimator."""
    if comparison.chosen.settings is None:
        return None
    about_data = {*options.reading.declared(), *options.table.declared()}
    values = {name: value for name, value in options.as_given().items() if name in about_data}
    if comparison.chosen.columns:
        values.pop("drop", None)
    cuts = {name: value for name, value in comparison.decision.values().items() if value not in (None, ())}
    values |= comparison.chosen.fit_options() | cuts | {"output": "model.nw"}
    return command_line(FitOptions, data, values)
