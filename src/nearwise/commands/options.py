"""The options of the commands that learn a model, or take a saved one."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.models.settings import Settings
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Without
from nearwise.options.shared import DataOptions
from nearwise.options.validation import DecisionOptions, ScoreOption


@dataclass(frozen=True, kw_only=True)
class LearningOptions(DataOptions):
    settings: Settings
    score: ScoreOption = "error"
    decision: DecisionOptions
    table: Annotated[ColumnOptions, Without(["keep"])]
