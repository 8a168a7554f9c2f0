"""The options of `fit`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import LearningOptions
from nearwise.files import PathLike
from nearwise.options.shared import output_file


@dataclass(frozen=True, kw_only=True)
class FitOptions(LearningOptions):
    command = "fit"

    output: Annotated[
        PathLike | None,
        output_file("The model file to write, by custom with the extension .nw.", required=True),
    ] = None
