"""`audit`: wrong labels, duplicates, outliers and leaks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.commands.audit.findings import DuplicateGroup, Leak, Outlier, Suspect
from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.audit.result import Audit
from nearwise.commands.audit.spacing import linked_groups
from nearwise.commands.audit.suspects import suspects
from nearwise.commands.audit.views import View, checksums, views_of
from nearwise.commands.charted import examine
from nearwise.commands.source import is_model_file
from nearwise.errors import InputError
from nearwise.files import check_output, tracking
from nearwise.formats.writing import table_writer
from nearwise.kernels.arrays import Int32s
from nearwise.models.base import HeldOut, model_class
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.settings import Settings
from nearwise.models.streaming import rows_named
from nearwise.selection.auto import choose
from nearwise.selection.planning import plan_validation
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.features import Examples


@AuditOptions.documents
@tracking()
def audit(data: object, labels: object = None, **keywords: object) -> Audit:
    """Find the rows of labelled `data` whose label is probably wrong, and its duplicates and outliers."""
    options = AuditOptions.parse({"labels": labels, **keywords})
    if is_model_file(data):
        raise InputError(f"{data} is a saved model. Audit its training data.")
    if options.output is not None:
        check_output(options.output)

    def work(dataset: Dataset) -> Audit:
        test = None
        if options.test is not None:
            test = load_input(options.test, dataset.recipe, options.reading, options.table)
        result = audited(dataset, test, options.seed)
        if options.output is not None:
            with table_writer(options.output) as write:
                write(result.frame)
        return result

    return examine(data, options, work, texts=True)


def audited(dataset: Dataset, test: Dataset | None, seed: int) -> Audit:
    """Audit a data set whose rows all have a label."""
    if len(dataset) < 2:
        raise InputError(f"{dataset.name} has one row, and an audit compares rows. Give more.")
    with rows_named(dataset), progress.task("Auditing", None):
        model, held = _held_out(dataset.examples, seed)
        views = views_of(dataset.features, None if test is None else test.features, model)
        rows = _Rows(dataset)
        found = _suspects(rows, held), _duplicates(rows, views), _outliers(rows, views)
    leaks = [] if test is None else _leaks(rows, _Rows(test), views)
    error = float(np.mean(held.output.probabilities.argmax(axis=1) != rows.labels[held.rows]))
    return Audit(dataset, model, error, *found, leaks, None if test is None else len(test))


def _held_out(examples: Examples, seed: int) -> tuple[NeighbourModel, HeldOut]:
    """The default model, and its answer for every row. A row's copies are held out with it."""
    plan = replace(plan_validation(examples, seed), wanted=len(examples))
    if plan.oversampled is not None:
        progress.warn(f"{plan.oversampling} Audit the rows as they were before that.")
    chosen = choose(plan, Settings(seed=seed))
    if chosen.model:
        return chosen.model, chosen.model.held_out(plan, confidence=True)
    model, held = model_class(chosen.settings.model).fit_validated(plan, chosen.settings, confidence=True)
    assert isinstance(model, NeighbourModel)
    return model, held


@dataclass(frozen=True, eq=False)
class _Rows:
    """What a finding says of a row."""

    dataset: Dataset

    def number(self, row: int) -> int:
        return int(self.dataset.row_names.positions[row]) + 1

    def id(self, row: int) -> str | None:
        ids = self.dataset.row_names.ids
        return None if ids is None else ids[int(row)]

    def label(self, row: int) -> str:
        return self.dataset.classes[int(self.labels[row])]

    @cached_property
    def labels(self) -> Int32s:
        return self.dataset.examples.labels


def _suspects(rows: _Rows, held: HeldOut) -> list[Suspect]:
    assert held.output.confidence is not None
    order = np.argsort(-held.output.confidence, kind="stable")  # it ranks rows whose probabilities are equal
    places, probabilities = held.rows[order], held.output.probabilities[order]
    found, confidences = suspects(probabilities, rows.labels[places])
    answers = (rows.dataset.classes[answer] for answer in probabilities[found].argmax(axis=1))
    return [
        Suspect(rows.number(row), rows.id(row), rows.label(row), answer, confidence)
        for row, answer, confidence in zip(places[found], answers, confidences.tolist(), strict=True)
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
