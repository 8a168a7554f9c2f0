"""Digits whose label is spread over ten columns after the pixels, as in the Semeion set."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from nearwise.errors import InputError
from nearwise.formats.arrays import is_one_hot
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table
from nearwise.tables import imagery

_DIGITS = 10


def folded(source: Source) -> Source:
    """The source with those columns as one label. Any other source is returned as it is."""
    pixels = source.names[:-_DIGITS]
    if source.named or source.label or source.image or not imagery.square(len(pixels)):
        return source
    sample = next(source.tables())
    if sample.words or not is_one_hot(sample.numbers[:, -_DIGITS:]).all():
        return source
    if not imagery.find_size(sample, pixels):
        return source

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for part in source.parts(text, by_reference):
            yield Part(partial(_fold, part.read), part.share)

    remark = f"{source.remark} {source.name}: the last ten columns mark the label, 0 to 9.".strip()
    return replace(source, names=(*pixels, "label"), parts=parts, whole=None, label="label", remark=remark)


def _fold(read: Callable[[], Table]) -> Table:
    table = read()
    marks = pl.DataFrame([table.text(name) for name in table.names[-_DIGITS:]])
    values = marks.cast(pl.Float64, strict=False).to_numpy()
    if not (sound := is_one_hot(values)).all():
        where = table.where(int(sound.argmin()))
        raise InputError(f"{where}: the last ten columns must be one 1 and nine 0s. Correct them.")
    labels = pl.Series(values.argmax(axis=1)).cast(pl.String)
    return table.arranged(table.names[:-_DIGITS]).with_text("label", labels)
