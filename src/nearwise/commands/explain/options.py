"""The options of `explain`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import LearningOptions
from nearwise.files import PathLike
from nearwise.options.declaration import Option
from nearwise.options.parsers import path, wholes


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(LearningOptions):
    command = "explain"

    row: Annotated[
        tuple[int, ...],
        Option(
            wholes(), "N|1,5|1:10", "The rows of the input, from 1, not counting the header.", required=True
        ),
    ] = (1,)
    plot: Annotated[
        PathLike | None,
        Option(path, "FILE", "Draw the reasons: .png, .svg or .pdf.", ["-o", "--output", "--plot"]),
    ] = None
