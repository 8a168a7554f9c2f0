"""The options that most commands take."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nearwise.files import PathLike
from nearwise.options import parsers
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import CommandOptions, Option, Without, one_of
from nearwise.options.files import ReadOptions

Device = Literal["cpu", "cuda"]
Method = Literal["chi2", "counts"]
Top = int | Literal["all"]

Seed = Annotated[
    int, Option(parsers.whole(0, 2**32 - 1), "N", "For every random choice. Default: 0.", section="Running")
]
Plot = Annotated[PathLike | None, Option(parsers.path, "FILE", "Draw a chart: .png, .svg or .pdf.")]
Tops = Annotated[
    tuple[Top, ...],
    Option(parsers.wholes(["all"]), "4,6,all", "Use only this many of the columns, the best by `method`."),
]
MethodOption = Annotated[
    Method,
    one_of(Method, "Rank columns by the test of independence (default), or take their values as counts."),
]


def output_file(help: str, *, required: bool = False) -> Option:
    """A command's `-o FILE`."""
    return Option(parsers.path, "FILE", help, ["-o", "--output"], required=required)


@dataclass(frozen=True, kw_only=True)
class DataOptions(CommandOptions):
    """For a command that reads a data set."""

    reading: ReadOptions
    table: Annotated[ColumnOptions, Without(["keep", "groups", "time"])]
    threads: Annotated[
        int | None, Option(parsers.whole(), "N", "Use at most this many threads.", section="Running")
    ] = None
    device: Annotated[
        Device,
        one_of(
            Device,
            "With cuda, large searches run on an NVIDIA GPU, and give the same answers. Default: cpu.",
            section="Running",
        ),
    ] = "cpu"


@dataclass(frozen=True, kw_only=True)
class ChartOptions(DataOptions):
    """For a command that looks at one data set and can draw what it finds."""

    plot: Plot = None
    seed: Seed = 0
