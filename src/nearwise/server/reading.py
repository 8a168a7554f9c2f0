"""From an upload to rows for the model, within the server's limits. It may run in a process of its own."""

from dataclasses import dataclass, replace

from nearwise.formats import limits
from nearwise.formats.source import column_names
from nearwise.formats.table import Table
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.server.uploads import Upload
from nearwise.tables.apply.input import batches
from nearwise.tables.dataset import Dataset
from nearwise.tables.recipe import Recipe


@dataclass(frozen=True)
class UploadReader:
    upload: Upload
    recipe: Recipe
    file_options: ReadOptions
    column_options: ColumnOptions
    most_bytes: int
    most_rows: int
    secret: bool
    """Whether warnings must keep the training rows' values to themselves."""
    alone: bool = False
    """Whether one row of JSON needs no list around it."""
    with_values: bool = False
    """Whether every cell is to be copied to the answers."""

    def __call__(self) -> list[Dataset]:
        """Read every row before any is labelled, so that too many are refused without that work."""
        rows = self.upload.rows(self.file_options.encoding, alone=self.alone)
        self._check_length(len(rows) if isinstance(rows, list) else 0)
        options, found, size = (self.recipe, self.file_options, self.column_options), [], 0
        with limits.budget(self.most_bytes):
            for batch in batches(rows, *options, as_typed=self.with_values, secret=self.secret):
                size += _size(batch.table) if self.upload.packed else 0
                limits.check_budget(self.upload.name, size)
                found.append(_with_values(batch) if self.with_values else batch)
                self._check_length(sum(map(len, found)))
        return found

    def _check_length(self, rows: int) -> None:
        if rows > self.most_rows:
            raise limits.TooLarge(
                f"{self.upload.name} is too long. Split it into parts of at most {self.most_rows:,} rows."
            )


def _size(table: Table) -> int:
    """The least that these cells would take as CSV. A text that is stored once counts for each cell."""
    texts = (column.cast(str).str.len_bytes().cast(int).sum() for column in table.words.values())
    return limits.CELL_BYTES * table.numbers.size + int(sum(texts))


def _with_values(rows: Dataset) -> Dataset:
    """Copy the input's cells to the output, under the training file's names to show how they were matched."""
    names = rows.row_names
    shown = (rows.recipe.label, None if names.ids is None else names.title)
    kept = {name: rows.table.text(name).replace("", None) for name in rows.table.names if name not in shown}
    return replace(rows, row_names=replace(names, title=column_names([*kept, names.title])[-1], kept=kept))
