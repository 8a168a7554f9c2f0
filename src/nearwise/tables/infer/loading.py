"""From training files to a data set and its recipe."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.opening import announce, as_list, holds_pictures, open_source, read_labels
from nearwise.formats.source import Expected, Source, check_label_count, column_names
from nearwise.formats.table import Table
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables import dates, encoding, naming, one_hot
from nearwise.tables.dataset import Dataset, has_label, name_rows
from nearwise.tables.infer import label_column
from nearwise.tables.infer.column_types import TypeInference
from nearwise.tables.infer.learning import learn_recipe
from nearwise.tables.infer.pooling import pooled
from nearwise.tables.infer.roles import Roles
from nearwise.tables.infer.task import is_amount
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
    roles = Roles(source, options, input_follows=input is not None)
    keys = [name for name in source.names if naming.says_key(name, source)]
    single = filter(None, [roles.label, roles.id, roles.groups, roles.time])
    as_typed = frozenset([*single, *keys, *roles.keep, *roles.categorical])  # where the spelling matters
    if options.labels is not None:
        table = source.read(as_typed)
        column = read_labels(options.labels, reading, len(table))
        check_label_count(source.name, len(table), column)
        roles.label = column_names([*table.names, "label"])[-1]
        roles.apart |= {source.label: "replaced by --labels"} if source.label else {}
        table = table.with_text(roles.label, column)
    elif roles.label is not None:
        table = source.read(as_typed)
    else:
        readable = input is not None and not holds_pictures(input)
        rows = naming.aligned(input, source.names)
        ahead = open_source(rows, reading, _expected(source, is_input=True)) if readable else None
        table = source.read(as_typed.union(label_column.suspects(source, ahead)))
        needed = need_label or bool(options.classes)
        taken = set(roles.taken) if needed else roles.columns.union(roles.taken)
        roles.label = label_column.find_label(source, table, ahead, taken, needed)

    span, positions = len(table), np.arange(len(table))
    classes: tuple[str, ...] = ()
    labels = None
    if roles.label is not None and (options.classes or not searching):
        classes, labels = _labels(source, table, roles.label, roles, options)
        if not (known := has_label(labels)).all():
            positions = np.flatnonzero(known)
            table, labels = table.take(positions), labels[positions]

    inference = TypeInference(source, table, roles, options.encode == "alphabet", searching, texts)
    recipe = learn_recipe(inference, classes, reading)
    if labels is not None and not classes:
        recipe = replace(recipe, task="regress")
    elif options.task == "auto" and len(classes) > 2 and not recipe.image and all(map(by_value, classes)):
        progress.note(
            f'The {len(classes):,} values of "{roles.label}" are taken as classes; '
            f"{progress.option('task', 'regress')} predicts it as a number."
        )
    row_names = name_rows(table, recipe.id, roles.keep, positions, span, images=recipe.image is not None)
    features = encoding.encode(table, recipe)
    groups, times = _ranks(table, roles.groups, "groups"), _ranks(table, roles.time, "time")
    return Dataset(source.name, recipe, features, labels, classes, table, row_names, groups, times)


def _labels(
    source: Source, table: Table, name: str, roles: Roles, options: ColumnOptions
) -> tuple[tuple[str, ...], NDArray[Any]]:
    """The classes, or none if the label is a number, and each row's label."""
    declared = name in roles.categorical or source.declared.get(name) == "category"
    others = [other for other in table.names if other != name and other not in roles.apart]
    undecided = options.task == "auto" and not (declared or options.classes or source.image)
    if undecided and is_amount(table, name, others):
        way_out = progress.option("task", "classify")
        progress.note(f'"{name}" is taken as a number; {way_out} makes each of its values a class.')
    elif options.task != "regress":
        return learn_classes(table, name, options.classes, declared=declared)
    return (), learn_numbers(table, name)


def open_training(sources: Any, reading: ReadOptions) -> Source:
    first, *others = as_list(sources)
    opened = [open_source(first, reading)]
    if opened[0].image:  # so that folders of pictures come at one size
        reading = replace(reading, image_size=opened[0].image)
    opened += [open_source(other, reading, _expected(opened[0], is_input=False)) for other in others]
    opened = [one_hot.folded(source) for source in opened]
    for source in opened:
        announce(source, reading)
    return pooled(opened)


def _expected(source: Source, *, is_input: bool) -> Expected:
    names = frozenset(name.casefold() for name in source.names if source.named)
    return Expected(names, decimal=source.decimal, is_input=is_input)


def _ranks(table: Table, name: str | None, option: str) -> NDArray[np.int64] | None:
    """Each row's rank in the column that `option` names. Times go by their value, groups by their text."""
    if name is None:
        return None
    texts, rows = table.distinct(name)
    order = _times(table, name) if option == "time" else np.where(texts == "", np.nan, np.arange(len(texts)))
    if (gaps := np.isnan(order)[rows]).any():
        where = table.where(int(gaps.argmax()), name)
        raise InputError(f"{where}: {progress.option(option)} needs a value in every row. Fill it in.")
    return np.asarray(np.unique(order, return_inverse=True)[1][rows], np.int64)


def _times(table: Table, name: str) -> NDArray[np.float64]:
    """A column's distinct texts as numbers, or else as dates."""
    texts = table.distinct(name)[0]
    values, unread = cells.to_numbers(texts, table.decimal)
    if not unread.any():
        return values
    usual = dates.formats_of(texts, slips=len(texts))
    first_year = dates.century_start(texts, usual[0]) if usual else 0
    return encoding.read_dates(table, ColumnSpec(name, first_year=first_year))
