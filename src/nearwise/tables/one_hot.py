"""Digits whose label is spread over ten columns after the pixels, as in the Semeion set."""

from dataclasses import replace

import polars as pl

from nearwise.errors import InputError
from nearwise.formats.arrays import is_one_hot
from nearwise.formats.source import Source
from nearwise.formats.table import Table
from nearwise.tables import imagery

_DIGITS = 10


def folded(source: Source) -> Source:
    """The source with those columns as one label. Any other source is returned as it is."""
    pixels = source.names[:-_DIGITS]
    if source.named or source.label or source.image or not imagery.square(len(pixels)):
        return source
    sample = source.sample()
    marked = not sample.words and is_one_hot(sample.numbers[:, -_DIGITS:]).all()
    if not marked or not imagery.find_size(sample, pixels):
        return source
    remark = f"{source.remark} {source.name}: the last ten columns mark the label, 0 to 9.".strip()
    return replace(source.mapped(_fold), names=(*pixels, "label"), label="label", remark=remark)


def _fold(table: Table) -> Table:
    values = table.values(table.names[-_DIGITS:])
    if not (sound := is_one_hot(values)).all():
        where = table.where(int(sound.argmin()))
        raise InputError(f"{where}: the last ten columns must be one 1 and nine 0s. Correct them.")
    labels = pl.Series(values.argmax(axis=1)).cast(pl.String)
    return table.arranged(table.names[:-_DIGITS]).with_text("label", labels)
