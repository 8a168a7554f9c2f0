"""The options of `study`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.cluster.options import GroupingOptions
from nearwise.commands.compare.options import ComparingOptions
from nearwise.files import PathLike
from nearwise.options.shared import output_file


@dataclass(frozen=True, kw_only=True)
class StudyOptions(ComparingOptions):
    command = "study"

    output: Annotated[
        PathLike | None, output_file("The report to write, such as report.html.", required=True)
    ] = None
    grouping: GroupingOptions
