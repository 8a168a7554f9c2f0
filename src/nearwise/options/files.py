"""The options that say how to read a file, where that cannot be told from the file."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nearwise.options import parsers
from nearwise.options.declaration import Option, Options


@dataclass(frozen=True)
class ReadOptions(Options):
    """None leaves a choice to the reader."""

    section = "Where a file is ambiguous"

    header: Annotated[
        bool | None,
        Option(parsers.switch, "", "Whether the first row names the columns.", ["--header/--no-header"]),
    ] = None
    footer: Annotated[
        bool,
        Option(
            parsers.switch,
            "",
            "Whether to leave out totals and notes below the table. Default: yes.",
            ["--footer/--no-footer"],
        ),
    ] = True
    delimiter: Annotated[
        str | None, Option(parsers.delimiter, "CHAR", "What parts the fields: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, Option(parsers.decimal_mark, ".|,", "The decimal mark.")] = None
    encoding: Annotated[
        str | None, Option(parsers.encoding, "NAME", "The text encoding, such as cp1252.")
    ] = None
    sheet: Annotated[
        str | None, Option(parsers.name, "NAME|N", "The sheet of a workbook, or the array of an .npz file.")
    ] = None
    image_size: Annotated[
        tuple[int, int] | Literal["none"] | None,
        Option(
            parsers.image_size,
            "HxW|none",
            "The rows are pictures of this size, or not pictures.",
            write=lambda size: size if size == "none" else "{}x{}".format(*size),
        ),
    ] = None

    @property
    def no_pictures(self) -> bool:
        return self.image_size == "none"

    @property
    def size(self) -> tuple[int, int] | None:
        """The height and width, if they were given."""
        return self.image_size if isinstance(self.image_size, tuple) else None
