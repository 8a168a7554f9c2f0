"""The options of `audit`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.files import PathLike
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Without
from nearwise.options.parsers import anything
from nearwise.options.shared import ChartOptions, output_file


@dataclass(frozen=True, kw_only=True)
class AuditOptions(ChartOptions):
    command = "audit"

    test: Annotated[
        object, Option(anything, "FILE", "Also find the rows of this file that leak from the training rows.")
    ] = None
    output: Annotated[PathLike | None, output_file("Write every finding as a row of a table.")] = None
    table: Annotated[ColumnOptions, Without(["keep", "time"])]
