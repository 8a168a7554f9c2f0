"""`audit`: wrong labels, duplicates, outliers and leaks."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearwise import progress
from nearwise.commands.audit.findings import DuplicateGroup, Leak, Outlier, Suspect
from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.audit.result import Audit
from nearwise.commands.audit.slips import slips
from nearwise.commands.audit.spacing import NEIGHBOURS, linked_groups
from nearwise.commands.audit.suspects import suspects
from nearwise.commands.audit.views import View, checksums, views_of
from nearwise.commands.describe.giveaways import warn_of_giveaways
from nearwise.commands.explain.neighbourhood import label_of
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
from nearwise.selection.planning import CheckedPlan, plan_validation
from nearwise.selection.spreads import fit_intervals
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training


@AuditOptions.documents
@tracking()
def audit(data: object, labels: object = None, **keywords: object) -> Audit:
    """Find the duplicates and outliers of `data`, and its rows whose label is probably wrong."""
    options = AuditOptions.parse({"labels": labels, **keywords})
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
        if result.validated:  # not in `audited`, since a study has a finding of its own for this
            warn_of_giveaways(dataset.examples, result.validated[1].importances)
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
        plan = None if dataset.labels is None else plan_validation(dataset.examples, seed)
        validated = None if plan is None else _held_out(replace(plan, wanted=len(dataset)))
        model, held = validated or (None, None)
        views = views_of(dataset.features, None if test is None else test.features, model)
        duplicates, outliers = _duplicates(dataset, views, plan), _outliers(dataset, views)
        suspected = _suspects(dataset, held, outliers) if held else []
    leaks, test_rows = ([], None) if test is None else (_leaks(dataset, test, views), len(test))
    return Audit(dataset, validated, suspected, duplicates, outliers, leaks, test_rows)


def _held_out(plan: CheckedPlan) -> tuple[NeighbourModel, HeldOut]:
    """The default model, and its answer for every row.

    A slipped number spoils the answers for the rows around it, so the model is fitted again without it.
    """
    if plan.oversampled is not None:
        progress.warn(f"{plan.oversampling} Audit the rows as they were before that.")
    examples, (model, held) = plan.examples, _validated(plan)
    if examples.classes:
        return model, held
    found, _, likely = slips(examples.labels[held.rows], held.output)
    labels = examples.labels.copy()
    rows = held.rows[found]
    # Only labels that look too large are mended. One that looks too small may just lie beside such a slip.
    labels[rows] = np.where(np.abs(likely) < np.abs(labels[rows]), likely, labels[rows])
    if (labels == examples.labels).all():
        return model, held
    return _validated(replace(plan, examples=replace(examples, labels=labels)))


def _validated(plan: CheckedPlan) -> tuple[NeighbourModel, HeldOut]:
    """Fit the default model, and answer every row by a fit that saw neither it nor its copies."""
    examples, chosen = plan.examples, choose(plan, Settings(seed=plan.seed))
    if chosen.model:
        return chosen.model, chosen.model.held_out(plan, confidence=True)
    kind = model_class(chosen.settings.model, examples.task)
    model, held = kind.fit_validated(plan, chosen.settings, confidence=True)
    assert isinstance(model, NeighbourModel)
    return model, held if examples.classes else fit_intervals(plan, held, model.schema.numbers)[1]


def _named(dataset: Dataset, row: int) -> tuple[int, str | None, Any]:
    """A row's number in its file, and its ID and its label if it has them."""
    names, labels = dataset.row_names, dataset.labels
    return (
        int(names.positions[row]) + 1,
        None if names.ids is None else names.ids[int(row)],
        None if labels is None else label_of(labels[row], dataset.classes),
    )


def _suspects(dataset: Dataset, held: HeldOut, outliers: list[Outlier]) -> list[Suspect]:
    """The probably wrong labels. An outlier of a tiny class is spared: that class may just look like it."""
    classes, labels = dataset.classes, dataset.examples.labels[held.rows]
    tiny = [name for place, name in enumerate(classes) if np.count_nonzero(labels == place) < NEIGHBOURS]
    spared = {each.row for each in outliers if each.label in tiny}
    places, chances, suggestions = (suspects if classes else slips)(labels, held.output)
    found = (
        Suspect(*_named(dataset, row), label_of(likely, classes), chance)
        for row, likely, chance in zip(held.rows[places], suggestions, chances.tolist(), strict=True)
    )
    return [each for each in found if each.row not in spared]


def _duplicates(dataset: Dataset, views: list[View], plan: CheckedPlan | None) -> list[DuplicateGroup]:
    """The groups of rows that are copies or near-copies in any view or in the plan, conflicts first.

    Rows with other free text, or of another time, are no copies.
    """
    features, groups = dataset.features, []
    links = np.hstack([view.spacing.links() for view in views])
    if plan and plan.copies and plan.groups is not None and dataset.groups is None:
        firsts = np.unique(plan.groups, return_index=True)[1]
        links = np.hstack([links, [np.arange(len(dataset)), firsts[plan.groups]]])
    if dataset.times is not None:
        links = links[:, np.equal(*dataset.times[links])]
    words = checksums(features, list(features.texts))[links]
    for group in linked_groups(links[:, words[0] == words[1]], len(dataset)):
        numbers, ids, labels = zip(*(_named(dataset, row) for row in group), strict=True)
        identical = not np.ptp(views[0].spacing.of_row[group])
        groups.append(DuplicateGroup(numbers, ids, labels, identical, len(set(labels)) > 1))
    return sorted(groups, key=lambda group: not group.conflict)


def _outliers(dataset: Dataset, views: list[View]) -> list[Outlier]:
    """The rows that are far from all others in any view, the farthest first."""
    scores = np.max([view.spacing.remoteness() for view in views], axis=0)
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return [Outlier(*_named(dataset, row), float(scores[row])) for row in order]


def _leaks(training: Dataset, test: Dataset, views: list[View]) -> list[Leak]:
    """The test rows that are copies or near-copies of a training row in any view."""
    usable = [view for view in views if view.any_size or test.features.image == training.features.image]
    if not usable:
        raise InputError(f"The pictures of {test.name} are not of the training size. Scale them.")
    names, found = list(training.features.texts), dict[int, Leak]()
    words, known = checksums(test.features, names), checksums(training.features, names)
    for view in usable:
        with rows_named(test):
            leaked = view.spacing.leaks(view.embed(test.features))
        for row, source, distance in zip(*leaked, strict=True):
            if row not in found and words[row] == known[source]:
                identical = view is views[0] and not distance
                found[row] = Leak(*_named(test, row)[:2], _named(training, source)[0], identical)
    return [found[row] for row in sorted(found)]
