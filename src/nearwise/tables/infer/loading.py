"""From training files to a data set and its recipe."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import arrays, cells
from nearwise.formats.opening import announce, holds_pictures, listed, open_source, read_labels
from nearwise.formats.source import Expected, Source, column_names
from nearwise.formats.table import Table
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables import dates, encoding, naming, one_hot
from nearwise.tables.dataset import Dataset, has_label, name_rows
from nearwise.tables.infer import label_column
from nearwise.tables.infer.learning import learn_recipe
from nearwise.tables.infer.pooling import pooled
from nearwise.tables.infer.roles import Roles
from nearwise.tables.infer.task import holds_numbers
from nearwise.tables.labels import learn_classes, learn_numbers
from nearwise.tables.recipe import ColumnSpec
from nearwise.tables.spelling import by_value

_READING, _OPTIONS = ReadOptions(), ColumnOptions()


def load_training(
    sources: Any,
    reading: ReadOptions = _READING,
    options: ColumnOptions = _OPTIONS,
    *,
    input: Any = None,
    need_label: bool = True,
    searching: bool = False,
    texts: bool = False,
) -> Dataset:
    """Read and pool `sources`. `input` is the input to come: the label may be the column that it lacks.

    For `searching`, the label is only set apart, so that rows without one stay, and so do constant numbers.
    With `texts`, free text is kept for the models that read it.
    """
    source = open_training(sources, reading)
    if isinstance(options.labels, str) and options.labels in source.names:  # as in fit(frame, "Survived")
        options = replace(options, label=options.labels, labels=None)
    roles = replace(
        Roles.of(source, options, lenient=input is not None), keeps_constants=searching, reads_text=texts
    )
    as_typed = frozenset(roles.as_typed).union(n for n in source.names if naming.says_key(n, source))
    if options.labels is not None:
        table, roles = _with_labels(source, source.read(as_typed), roles, options.labels, reading)
    elif roles.label is not None:
        table = source.read(as_typed)
    else:
        readable = input is not None and not holds_pictures(input)
        rows = naming.aligned(input, source.names)
        ahead = open_source(rows, reading, _expected(source, is_input=True)) if readable else None
        table = source.read(as_typed.union(label_column.suspects(source, ahead)))
        needed = need_label or bool(options.classes)
        taken = roles.taken if needed else roles.taken | roles.columns
        roles = replace(roles, label=label_column.find_label(source, table, ahead, taken, needed))

    span, positions = len(table), np.arange(len(table))
    classes: tuple[str, ...] = ()
    labels = None
    if roles.label is not None and (options.classes or not searching):
        classes, labels = _labels(source, table, roles, options)
        if not (known := has_label(labels)).all():
            positions = np.flatnonzero(known)
            table, labels = table.take(positions), labels[positions]

    recipe = learn_recipe(source, table, roles, classes, reading)
    if labels is not None and not classes:
        recipe = replace(recipe, task="regress")
    elif options.task == "auto" and len(classes) > 2 and not recipe.image and all(map(by_value, classes)):
        progress.note(
            f'The {len(classes):,} values of "{roles.label}" are taken as classes; '
            f"{progress.option('task', 'regress')} predicts it as a number."
        )
    row_names = name_rows(table, recipe.id, roles.keep, positions, span, images=recipe.image is not None)
    dataset = Dataset(source.name, recipe, encoding.encode(table, recipe), labels, classes, table, row_names)
    return replace(dataset, groups=_groups(table, roles.groups), times=_times(table, roles.time))


def _labels(
    source: Source, table: Table, roles: Roles, options: ColumnOptions
) -> tuple[tuple[str, ...], NDArray[Any]]:
    """The classes, which numbers lack, and each row's label."""
    assert roles.label is not None
    declared = roles.label in roles.categorical or source.declared.get(roles.label) == "category"
    others = [name for name in table.names if name != roles.label and name not in roles.apart]
    if options.task == "regress":
        return (), learn_numbers(table, roles.label)
    undecided = options.task == "auto" and not (declared or options.classes or source.image)
    if undecided and holds_numbers(table, roles.label, others):
        progress.note(
            f'"{roles.label}" is taken as a number; {progress.option("task", "classify")} makes each of its '
            "values a class."
        )
        return (), learn_numbers(table, roles.label)
    return learn_classes(table, roles.label, options.classes, declared=declared)


def open_training(sources: Any, reading: ReadOptions) -> Source:
    first, *others = listed(sources)
    opened = [open_source(first, reading)]
    if opened[0].image:  # so that folders of pictures come at one size
        reading = replace(reading, image_size=opened[0].image)
    opened += [open_source(other, reading, _expected(opened[0], is_input=False)) for other in others]
    opened = [one_hot.folded(source) for source in opened]
    for source in opened:
        announce(source, reading)
    return pooled(opened)


def _with_labels(
    source: Source, table: Table, roles: Roles, given: Any, reading: ReadOptions
) -> tuple[Table, Roles]:
    label = column_names([*table.names, "label"])[-1]
    column = read_labels(given, reading, len(table))
    arrays.check_label_count(source.name, len(table), column)
    replaced = {source.label: "replaced by --labels"} if source.label else {}
    return table.with_text(label, column), replace(roles, label=label, apart=roles.apart | replaced)


def _expected(source: Source, *, is_input: bool) -> Expected:
    names = frozenset(name.casefold() for name in source.names if source.named)
    return Expected(names, decimal=source.decimal, is_input=is_input)


def _groups(table: Table, name: str | None) -> NDArray[np.int64] | None:
    if name is None:
        return None
    texts, positions = table.distinct(name)
    _refuse_gaps(table, name, "groups", (texts == "").to_numpy()[positions])
    return positions.astype(np.int64)


def _times(table: Table, name: str | None) -> NDArray[np.int64] | None:
    if name is None:
        return None
    texts, positions = table.distinct(name)
    values, unread = cells.to_numbers(texts, table.decimal)
    if unread.any():
        usual = dates.formats_of(texts, slips=len(texts))
        first_year = dates.first_year(texts, usual[0]) if usual else 0
        values = encoding.to_days(table, ColumnSpec(name, first_year=first_year))
    _refuse_gaps(table, name, "time", np.isnan(values)[positions])
    return np.asarray(np.unique(values, return_inverse=True)[1][positions], np.int64)


def _refuse_gaps(table: Table, name: str, option: str, gaps: NDArray[np.bool_]) -> None:
    if gaps.any():
        where = table.where(int(gaps.argmax()))
        raise InputError(
            f'{where}, column "{name}": {progress.option(option)} needs a value in every row. Fill it in.'
        )
