"""Applying a recipe: from cells to the matrix that models see."""

from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.matrices import SLAB_BYTES, Matrix, Stack, narrowed
from nearwise.formats.table import Table
from nearwise.runtime.pool import spans
from nearwise.tables import dates, spelling
from nearwise.tables.features import UNSEEN, Features
from nearwise.tables.recipe import ColumnSpec, Recipe

_LETTERS = {letter: position for position, letter in enumerate(ascii_lowercase, 1)}


def encode(table: Table, recipe: Recipe) -> Features:
    """Columns that were read as numbers are copied. Each other column is looked up by its distinct texts."""
    plain = np.array([t.kind == "number" and not t.reading and t.name in table.slots for t in recipe.used])
    names = [used.name for used, is_plain in zip(recipe.used, plain, strict=True) if is_plain]
    lookups = {int(at): _lookup(table, recipe.used[at]) for at in np.flatnonzero(~plain)}
    kind = np.result_type(table.numbers.dtype if names else np.uint8, *(v.dtype for v, _ in lookups.values()))
    whole = table.numbers
    as_it_is = not lookups and names == list(table.slots) and whole.flags.c_contiguous
    as_it_is = as_it_is and (kind == np.uint8 or narrowed(whole[:1000]).dtype != np.uint8)
    stack = Stack(len(plain))
    for rows in spans(len(table), SLAB_BYTES, len(plain) * kind.itemsize):
        slab = table.matrix(names, rows)
        if lookups:
            numbers, slab = slab, np.empty((len(slab), len(plain)), kind)
            slab[:, plain] = numbers
            for at, (values, positions) in lookups.items():
                slab[:, at] = values[positions[rows]]
        _check_finite(table, recipe, slab, rows.start)
        if not as_it_is:
            stack.add(narrowed(slab))
    blank = np.full(len(table) if recipe.texts else 0, "", object)  # an input may lack a column of free text
    texts = {name: table.text(name).to_numpy() if name in table.names else blank for name in recipe.texts}
    return Features(whole if as_it_is else stack.finish(), recipe.columns, recipe.image, texts)


def not_a_number(table: Table, name: str, unread: NDArray[np.bool_], *, training: bool = False) -> InputError:
    """The error for the first of the rows that are marked as `unread`."""
    row, option = int(unread.argmax()), progress.option
    if cells.is_number(text := table.text(name)[row][:60]):
        fault = f'the comma in "{text}" may mark decimals or thousands.'
        way_out = f"Give {option('decimal', ',')} or {option('decimal', '.')} to say which."
        return InputError(f"{table.where(row, name)}: {fault} {way_out}")
    retype = f"use {option('categorical')} or {option('drop')} on the column"
    way_out = retype if training else "leave the cell empty"
    return table.bad_cell(row, name, f"is not a number. Correct it, or {way_out}.")


def read_dates(table: Table, spec: ColumnSpec) -> NDArray[np.float64]:
    """Read a column's distinct texts as dates. Where their own spelling leaves a doubt, `spec` settles it."""
    (texts, rows), usual = table.distinct(spec.name), spec.reading
    other = {"local": "zoned", "zoned": "local"}.get(spec.clock)
    if other and (unlike := texts.str.contains(dates.CLOCKS[other]).to_numpy()).any():
        fault = f"has {'no' if other == 'local' else 'an'} offset from UTC, unlike the training rows' times."
        way_out = "Give an offset, such as -05:00, with all times or with none."
        raise table.bad_cell(int(unlike[rows].argmax()), spec.name, f"{fault} {way_out}")
    days = dates.to_days(texts, [usual] if usual else [], spec.first_year)
    unread = np.isnan(days) & ~cells.are_gaps(texts)
    if unread.any():
        formats = dates.formats_of(texts.filter(unread), slips=len(texts))
        if len(formats) > 1 and dates.has_order(usual):
            formats = [usual]
        if len(formats) == 1 and not dates.are_rivals(usual, formats[0]):
            days[unread] = dates.to_days(texts.filter(unread), dates.agreeing(formats[0]), spec.first_year)
            if usual and not dates.has_order(usual) and dates.has_order(formats[0]) and "." not in formats[0]:
                first = "day" if formats[0].startswith("%d") else "month"
                progress.warn(f'The dates in "{spec.name}" are read {first} first, as some of them must be.')
        if (unread := unread & np.isnan(days)).any():
            row = int(unread[rows].argmax())
            doubtful = dates.formats_of(texts.gather([int(rows[row])]))
            fault = "leaves in doubt whether day or month comes first" if doubtful else "is not a date"
            raise table.bad_cell(row, spec.name, f"{fault}. Write dates as in 2024-12-31.")
    return days


def _lookup(table: Table, spec: ColumnSpec) -> tuple[Matrix, Matrix]:
    """The value of each distinct text, and each row's position among those."""
    texts, positions = table.distinct(spec.name)
    values: Matrix
    if spec.kind == "category":
        codes = spelling.positions(texts, spec.categories)
        values = np.array([UNSEEN if code is None else code for code in codes], np.int32)
    elif spec.reading == "alphabet":
        values = np.array([_LETTERS.get(text.lower(), 0) for text in texts], np.uint8)
    elif spec.reading:
        values = read_dates(table, spec)
    else:
        values, unread = cells.to_numbers(texts.str.to_lowercase().replace(cells.TRUTHS), table.decimal)
        if unread.any():
            raise not_a_number(table, spec.name, unread[positions])
    return narrowed(values), positions


def _check_finite(table: Table, recipe: Recipe, values: Matrix, start: int) -> None:
    if values.dtype.kind != "f":
        return
    faulty = ~np.isfinite(values) if recipe.image else np.isinf(values)
    if faulty.any():
        row, column = map(int, np.unravel_index(faulty.argmax(), faulty.shape))
        where = table.where(start + row, recipe.used[column].name)
        if np.isnan(values[row, column]):
            way_out = progress.option("image_size", "none")
            raise InputError(f"{where}: a pixel is missing. Fill it in, or use {way_out}.")
        raise InputError(f"{where}: the value is infinite. Correct it, or leave the cell empty.")
