"""The options of `explain`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import LearningOptions
from nearwise.files import PathLike
from nearwise.options.declaration import Option
from nearwise.options.parsers import path, whole


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(LearningOptions):
    command = "explain"

    row: Annotated[
        int, Option(whole(), "N", "The row of the input, from 1, not counting the header.", required=True)
    ] = 1
    plot: Annotated[
        PathLike | None,
        Option(path, "FILE", "Draw the neighbours: .png, .svg or .pdf.", ["-o", "--output", "--plot"]),
    ] = None
