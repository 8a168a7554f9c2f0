"""Rows that come after training: read by the recipe, whole, in batches, or in parts for other processes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.opening import announce, holds_pictures, open_source
from nearwise.formats.source import Expected, Part, Source, column_names
from nearwise.formats.table import Table
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables import encoding, naming, one_hot, spelling
from nearwise.tables.apply.matching import Match, match_columns
from nearwise.tables.dataset import Dataset, has_label, name_rows
from nearwise.tables.features import UNSEEN
from nearwise.tables.labels import match_classes, match_numbers
from nearwise.tables.recipe import Recipe

_READING, _OPTIONS = ReadOptions(), ColumnOptions()


def load_input(
    given: Any, recipe: Recipe, reading: ReadOptions = _READING, options: ColumnOptions = _OPTIONS
) -> Dataset:
    source, reader = _open(given, recipe, reading, options)
    (dataset,) = _read_each(source, reader, [Part.of(source.read(reader.as_typed))], secret=False)
    return dataset


def batches(
    given: Any,
    recipe: Recipe,
    reading: ReadOptions = _READING,
    options: ColumnOptions = _OPTIONS,
    *,
    as_typed: bool = False,
    secret: bool = False,
) -> Iterator[Dataset]:
    """The same rows as `load_input`, in constant memory. A batch may hold none of the chosen classes.

    With `as_typed`, each batch's table has every cell as it was written, and not only those of words.
    With `secret`, no warning tells which categories the training rows have.
    """
    source, reader = _open(given, recipe, reading, options)
    text = frozenset(source.names) if as_typed else reader.as_typed
    yield from _read_each(source, reader, source.parts(text, False), secret=secret)


def parts(
    given: Any,
    recipe: Recipe,
    reading: ReadOptions = _READING,
    options: ColumnOptions = _OPTIONS,
    by_reference: bool = False,
) -> Iterator[Callable[[], Dataset]]:
    """The batches, each still to be read, perhaps by another process. A part may have no rows.

    With `by_reference`, the parts of a plain CSV, Parquet, .npy or idx file hold its path and not its bytes.
    """
    source, reader = _open(given, recipe, reading, options)
    part = None
    for part in source.parts(reader.as_typed, by_reference):
        yield partial(reader.read, part)
    if part is None:
        raise source.empty()


@dataclass(frozen=True)
class _Reader:
    """Turns one input's cells into features, labels and row names."""

    name: str
    recipe: Recipe
    match: Match
    id: str | None
    keep: list[str]
    only: list[str]

    @property
    def as_typed(self) -> frozenset[str]:
        spelt = {used.name for used in self.match.recipe.used if used.kind == "category" or used.reading}
        names = [own for own, name in self.match.pairs.items() if name in spelt or name in self.recipe.texts]
        return frozenset(filter(None, [*names, self.match.label, self.id, *self.keep]))

    def read(self, part: Part) -> Dataset:
        table = part.read()
        span, positions = len(table), np.arange(len(table))
        classes = self.recipe.classes
        labels: NDArray[Any] | None = None
        if self.match.label is not None and self.recipe.task == "regress":
            labels = match_numbers(table, self.match.label)
        elif self.match.label is not None:
            classes, labels = match_classes(table, self.match.label, classes)
            if self.only:
                wanted = [place is not None for place in spelling.positions(classes, self.only)]
                positions = np.flatnonzero(np.array([*wanted, True])[labels])  # the last is for NO_LABEL
                if len(positions) < span:
                    table, labels = table.take(positions), labels[positions]
                if labels.max(initial=0) < len(self.recipe.classes):
                    classes = self.recipe.classes
        images = self.recipe.image is not None
        row_names = name_rows(table, self.id, self.keep, positions, span, images=images)
        table = self._renamed(table)
        if labels is not None and len(labels) and not has_label(labels).any():
            labels = None
        features = encoding.encode(table, self.match.recipe)
        return Dataset(self.name, self.recipe, features, labels, classes, table, row_names, share=part.share)

    def _renamed(self, table: Table) -> Table:
        """The table under the training file's names, with the columns of zeros that a sparse file omits."""
        pairs = self.match.pairs
        if self.match.label and self.recipe.label and self.recipe.label not in pairs.values():
            pairs = pairs | {self.match.label: self.recipe.label}
        if others := [name for name in table.names if name not in pairs]:
            unique = column_names([*pairs.values(), *others])[len(pairs) :]
            pairs = pairs | dict(zip(others, unique, strict=True))
        present = set(pairs.values())
        absent = [used.name for used in self.match.recipe.used if used.name not in present]
        table = table.renamed(pairs)
        return table.arranged([*table.names, *absent]) if absent else table


def _open(given: Any, recipe: Recipe, reading: ReadOptions, options: ColumnOptions) -> tuple[Source, _Reader]:
    names = frozenset(name.casefold() for name in recipe.names if recipe.named)
    words = frozenset(recipe.classes).union(*(used.categories for used in recipe.used))
    kinds = {one.name: "category" if one.reading == "alphabet" else str(one.kind) for one in recipe.used}
    kinds = {name.casefold(): kind for name, kind in (kinds | dict.fromkeys(recipe.texts, "text")).items()}
    sized = ReadOptions(image_size=recipe.image) if holds_pictures(given) else reading
    wanted = [*filter(None, [options.id, options.label]), *options.keep]
    rows = naming.aligned(_as_rows(given, recipe), recipe.names, wanted)
    source = open_source(rows, sized, Expected(names, words, recipe.decimal, kinds, is_input=True))
    if recipe.image:
        source = one_hot.folded(source)
    announce(source, reading)
    match = match_columns(source, recipe, reading, options)
    if absent := [name for name in recipe.texts if name not in match.pairs.values()]:
        progress.warn(
            f"{source.name} lacks the free text in {naming.listing(absent)}, so it counts as empty. Add it, "
            f"or leave it out of training with {progress.option('drop')}."
        )
    keep = [naming.require("keep", one, source) for one in naming.with_vectors(options.keep, source.names)]
    only = [str(one).strip() for one in options.classes]
    return source, _Reader(source.name, recipe, match, _id_column(source, match, options), keep, only)


def _as_rows(given: Any, recipe: Recipe) -> Any:
    """Make one row or one picture that comes by itself into a table of one row."""
    flat = isinstance(given, list) and all(isinstance(cell, str | int | float | None) for cell in given)
    shape: tuple[int, ...] = (len(given),) if flat else given.shape if isinstance(given, np.ndarray) else ()
    widths = {len(recipe.used), sum(name != recipe.label for name in recipe.names)}
    alone = shape == recipe.image or (len(shape) == 1 and shape[0] in widths and len(recipe.used) > 1)
    return ([given] if flat else given[None]) if alone else given


def _id_column(source: Source, match: Match, options: ColumnOptions) -> str | None:
    if options.id is not None:
        return naming.require("id", options.id, source)
    paired = [own for own, name in match.pairs.items() if name == match.recipe.id]
    spare = [name for name in source.names if name not in match.pairs and name != match.label]
    called = [name for name in spare if naming.says_key(name, source)]
    likely = [name for name in spare if options.likely_id and naming.find(options.likely_id, [name])]
    return next(iter(likely), source.id) or next(iter(paired + called), None)


def _read_each(source: Source, reader: _Reader, unread: Iterable[Part], *, secret: bool) -> Iterator[Dataset]:
    """Read the parts, and give those that have rows. If no row is of the chosen classes, that is an error."""
    read = kept = 0
    for batch in map(reader.read, unread):
        if not kept and not secret:
            _warn_of_unseen(batch)
        read, kept = read + batch.row_names.span, kept + len(batch)
        if batch.row_names.span:
            yield batch
    if not read:
        raise source.empty()
    if not kept:
        classes = f"the classes {naming.listing(reader.only)}"
        raise InputError(f"{source.name} has no rows of {classes}. Check {progress.option('classes')}.")


def _warn_of_unseen(dataset: Dataset) -> None:
    """Warn of a column in which most rows have a new category: the files may spell them differently."""
    features = dataset.features
    for at in np.flatnonzero(features.categorical):
        column, unseen = features.columns[at], features.values[:, at] == UNSEEN
        if 2 * np.count_nonzero(unseen) > len(unseen) and column.name not in features.texts:
            texts, positions = dataset.table.distinct(column.name)
            if new := list(filter(None, texts.gather(np.unique(positions[unseen])))):
                progress.warn(
                    f'{dataset.name}, column "{column.name}": {naming.listing(new, 4)} never occurred in '
                    f"training, which has {naming.listing(filter(None, column.categories), 4)}. "
                    "If they mean the same, spell them alike."
                )
