"""`audit`: wrong labels, duplicates, outliers and leaks."""

from dataclasses import dataclass, replace

import numpy as np

from nearwise import progress
from nearwise.commands.audit.findings import DuplicateGroup, Leak, Outlier, Suspect
from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.audit.result import Audit
from nearwise.commands.audit.slips import slips
from nearwise.commands.audit.spacing import NEIGHBOURS, linked_groups
from nearwise.commands.audit.suspects import suspects
from nearwise.commands.audit.views import View, checksums, views_of
from nearwise.commands.explain.neighbourhood import Label, label_of
from nearwise.commands.source import is_model_file
from nearwise.commands.suitability import check_task
from nearwise.errors import InputError
from nearwise.files import check_output, tracking
from nearwise.formats.writing import table_writer
from nearwise.models.base import HeldOut, model_class
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.settings import Settings
from nearwise.models.streaming import rows_named
from nearwise.report.canvas import check_chart
from nearwise.runtime.process import running
from nearwise.selection.auto import choose
from nearwise.selection.planning import plan_validation
from nearwise.selection.spreads import fit_intervals
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.features import Examples
from nearwise.tables.infer.loading import load_training


@AuditOptions.documents
@tracking()
def audit(data: object, labels: object = None, **keywords: object) -> Audit:
    """Find the duplicates and outliers of `data`, and its rows whose label is probably wrong."""
    options = AuditOptions.parse({"labels": labels, **keywords})
    if is_model_file(data):
        raise InputError(f"{data} is a saved model. Audit its training data.")
    if options.output is not None:
        check_output(options.output)

    if options.plot is not None:
        check_chart(options.plot)
    with running(options.threads, options.device):
        dataset, test = _loaded(data, options), None
        check_task(options, dataset.recipe)
        if options.test is not None:
            test = load_input(options.test, dataset.recipe, options.reading, options.table)
        result = audited(dataset, test, options.seed)
        if options.output is not None:
            with table_writer(options.output) as write:
                write(result.frame)
    if options.plot is not None:
        result.plot(options.plot)
    return result


def _loaded(data: object, options: AuditOptions) -> Dataset:
    """The rows with the label that `fit` would take or, if it finds none, without one."""
    try:
        return load_training(data, options.reading, options.table, texts=True)
    except InputError as error:
        try:
            dataset = load_training(data, options.reading, options.table, need_label=False, texts=True)
        except InputError:
            raise error from None
        if dataset.labels is None:
            progress.note(f"No label is checked. {error}")
        return dataset


def audited(dataset: Dataset, test: Dataset | None, seed: int) -> Audit:
    """Audit a data set whose rows all have a label, or that has no labels."""
    if len(dataset) < 2:
        raise InputError(f"{dataset.name} has one row, and an audit compares rows. Give more.")
    with rows_named(dataset), progress.task("Auditing", None):
        validated = None if dataset.labels is None else _held_out(dataset.examples, seed)
        views = views_of(
            dataset.features, None if test is None else test.features, validated and validated[0]
        )
        rows = _Rows(dataset)
        duplicates, outliers = _duplicates(rows, views), _outliers(rows, views)
        suspected = _suspects(rows, validated[1], outliers) if validated else []
    leaks = [] if test is None else _leaks(rows, _Rows(test), views)
    return Audit(
        dataset, validated, suspected, duplicates, outliers, leaks, None if test is None else len(test)
    )


def _held_out(examples: Examples, seed: int) -> tuple[NeighbourModel, HeldOut]:
    """The default model, and its answer for every row.

    A slipped number spoils the answers for the rows around it, so the model is fitted again without it.
    """
    model, held = _validated(examples, seed)
    if examples.classes:
        return model, held
    found, _, likely = slips(examples.labels[held.rows], held.output)
    labels = examples.labels.copy()
    rows = held.rows[found]
    # A label that only looks small may be such a neighbour, and does little harm.
    labels[rows] = np.where(np.abs(likely) < np.abs(labels[rows]), likely, labels[rows])
    return (
        (model, held)
        if (labels == examples.labels).all()
        else _validated(replace(examples, labels=labels), seed)
    )


def _validated(examples: Examples, seed: int) -> tuple[NeighbourModel, HeldOut]:
    """A row's copies are held out with it."""
    plan = replace(plan_validation(examples, seed), wanted=len(examples))
    if plan.oversampled is not None:
        progress.warn(f"{plan.oversampling} Audit the rows as they were before that.")
    chosen = choose(plan, Settings(seed=seed))
    if chosen.model:
        return chosen.model, chosen.model.held_out(plan, confidence=True)
    kind = model_class(chosen.settings.model, examples.task)
    model, held = kind.fit_validated(plan, chosen.settings, confidence=True)
    assert isinstance(model, NeighbourModel)
    return model, held if examples.classes else fit_intervals(plan, held, model.schema.numbers)[1]


@dataclass(frozen=True, eq=False)
class _Rows:
    """What a finding says of a row."""

    dataset: Dataset

    def number(self, row: int) -> int:
        return int(self.dataset.row_names.positions[row]) + 1

    def id(self, row: int) -> str | None:
        ids = self.dataset.row_names.ids
        return None if ids is None else ids[int(row)]

    def label(self, row: int) -> Label | None:
        return (
            None if self.dataset.labels is None else label_of(self.dataset.labels[row], self.dataset.classes)
        )


def _suspects(rows: _Rows, held: HeldOut, outliers: list[Outlier]) -> list[Suspect]:
    """An outlier of a class too small to learn is none: it may be just what that class looks like."""
    classes, labels = rows.dataset.classes, rows.dataset.examples.labels[held.rows]
    tiny = [name for place, name in enumerate(classes) if np.count_nonzero(labels == place) < NEIGHBOURS]
    apart = {each.row for each in outliers if each.label in tiny}
    found, confidences, suggestions = (suspects if classes else slips)(labels, held.output)
    listed = zip(held.rows[found], labels[found], suggestions, confidences.tolist(), strict=True)
    return [
        Suspect(rows.number(row), rows.id(row), label_of(label, classes), label_of(likely, classes), chance)
        for row, label, likely, chance in listed
        if rows.number(row) not in apart
    ]


def _duplicates(rows: _Rows, views: list[View]) -> list[DuplicateGroup]:
    """Groups whose labels conflict come first."""
    features, kinds, groups = rows.dataset.features, views[0].spacing.kinds, []
    links = np.hstack([view.spacing.links() for view in views])
    words = checksums(features, list(features.texts))[links]
    for group in linked_groups(links[:, words[0] == words[1]], len(kinds)):
        numbers, ids = tuple(map(rows.number, group)), tuple(map(rows.id, group))
        labels = tuple(map(rows.label, group))
        groups.append(DuplicateGroup(numbers, ids, labels, not np.ptp(kinds[group]), len(set(labels)) > 1))
    return sorted(groups, key=lambda group: not group.conflict)


def _outliers(rows: _Rows, views: list[View]) -> list[Outlier]:
    scores = np.zeros(len(rows.dataset))
    for view in views:
        found, times = view.spacing.outliers()
        scores[found] = np.maximum(scores[found], times)
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return [Outlier(rows.number(row), rows.id(row), rows.label(row), float(scores[row])) for row in order]


def _leaks(training: _Rows, test: _Rows, views: list[View]) -> list[Leak]:
    features, found = test.dataset.features, dict[int, Leak]()
    usable = [view for view in views if view.any_size or features.image == training.dataset.features.image]
    if not usable:
        raise InputError(f"The pictures of {test.dataset.name} are not of the training size. Scale them.")
    names = list(training.dataset.features.texts)
    words, known = checksums(features, names), checksums(training.dataset.features, names)
    for view in usable:
        with rows_named(test.dataset):
            leaked = view.spacing.leaks(view.embed(features))
        for row, source, distance in zip(*leaked, strict=True):
            if row not in found and words[row] == known[source]:
                identical = view is views[0] and not distance
                found[row] = Leak(test.number(row), test.id(row), training.number(source), identical)
    return [found[row] for row in sorted(found)]
