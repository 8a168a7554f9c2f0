"""What `read` returns."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearwise import files, progress
from nearwise.files import PathLike, tracking
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel, save_chart
from nearwise.report.document import Result
from nearwise.wording import percent

if TYPE_CHECKING:
    import polars as pl

    from nearwise.photos.photo import ImageSource
    from nearwise.photos.reading import Reading

MOST_DRAWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Readings(Result):
    """One `Reading` for each picture, or each page of a TIFF, in the order given."""

    images: tuple["Reading", ...]
    sources: tuple["ImageSource", ...] = field(repr=False)
    table: bool = False
    """Whether it is shown and written as a sheet's rows and columns."""

    @property
    def texts(self) -> list[str]:
        return [reading.text for reading in self.images]

    @property
    def text(self) -> str:
        """The text of the only picture, or of all of them, one after another."""
        return "\n".join(filter(None, self.texts))

    def frame(self) -> "pl.DataFrame":
        """What `output` is given: a row for each number or, with `table`, for each line."""
        import polars as pl

        if self.table:
            names, rows = self._grid()
            return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
        schema = {"file": str, "page": int, "line": int, "column": int, "text": str, "confidence": float}
        schema |= dict.fromkeys(("left", "top", "width", "height"), int)
        numbers = [
            (reading.file, reading.page, one.line, one.column, one.text, one.confidence, *one.box)
            for reading in self.images
            for one in reading.numbers
        ]
        return pl.DataFrame(numbers, schema, orient="row")

    def _grid(self) -> tuple[list[str], list[list[str | None]]]:
        """The headings and rows of all the tables. Of several, each row starts with its file and page."""
        start = 0 if len(self.images) > 1 else 2
        rows = [[reading.file, str(reading.page), *row] for reading in self.images for row in reading.table()]
        width = max(map(len, rows), default=3)
        names = ["file", "page", *column_names(width - 2)]
        return names[start:], [
            [cell or None for cell in row[start:] + [""] * (width - len(row))] for row in rows
        ]

    def blocks(self) -> Iterator[Block]:
        if self.table and self.text:
            yield TableBlock(*self._grid(), left=int(len(self.images) > 1))
        elif len(self.images) == 1:
            yield from _lines(self.images[0])
        else:
            paged = {reading.file for reading in self.images if reading.page > 1}
            rows = [
                [
                    f"{reading.file}, page {reading.page}" if reading.file in paged else reading.file,
                    " ".join(_lines(reading)),
                    percent(reading.confidence, 0) if reading.text else "",
                ]
                for reading in self.images
            ]
            yield TableBlock(["File", "Text", "Confidence"], rows, left=2)

    def __repr__(self) -> str:
        """One picture's numbers keep their tabs, so that they can be piped or pasted into a spreadsheet."""
        if len(self.images) > 1 or not self.text:
            return super().__repr__()
        return "\n".join(map("\t".join, self.images[0].table())) if self.table else self.text

    def to_dict(self) -> dict[str, Any]:
        return {"images": [reading.to_dict() for reading in self.images]}

    def panels(self) -> list[Panel]:
        """Two panels for each of the first pictures that could be opened."""
        from nearwise.commands.read.charts import reading_panels

        opened = [pair for pair in zip(self.images, self.sources, strict=True) if not pair[0].error]
        if len(opened) > MOST_DRAWN:
            progress.note(f"Drawing the first {MOST_DRAWN} of {len(opened):,} pictures.")
        return [panel for pair in opened[:MOST_DRAWN] for panel in reading_panels(*pair)]

    @tracking()
    def plot(self, path: PathLike) -> None:
        """Draw the boxes and what the model saw, as .png, .svg or .pdf."""
        count_as_inputs(self.sources)
        if panels := self.panels():
            save_chart(panels, path)


def column_names(count: int) -> list[str]:
    return [f"column_{column + 1}" for column in range(count)]


def _lines(reading: "Reading") -> list[str]:
    return reading.text.replace("\t", "  ").splitlines() or [reading.remark or "unreadable"]


def count_as_inputs(pictures: Iterable[object]) -> None:
    """Protect every picture from being written over, also one that is not opened yet or not drawn."""
    for picture in pictures:
        if isinstance(picture, str | os.PathLike):
            files.reading(Path(picture).expanduser())
