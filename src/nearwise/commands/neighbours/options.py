"""The options of `neighbours`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import DaskOptions, RowsOutput
from nearwise.models.settings import MetricOption, Scale
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Without
from nearwise.options.parsers import distance, whole
from nearwise.options.shared import DataOptions

DEFAULT_K = 5  # as in scikit-learn


@dataclass(frozen=True, kw_only=True)
class NeighboursOptions(DataOptions):
    command = "neighbours"

    k: Annotated[
        int | None,
        Option(whole(), "N", f"List this many for each row. Default: {DEFAULT_K}, or all within `radius`."),
    ] = None
    radius: Annotated[float | None, Option(distance, "R", "List only rows within this distance.")] = None
    metric: MetricOption = "auto"
    scale: Scale = False
    output: RowsOutput = None
    table: Annotated[ColumnOptions, Without(["groups", "time"])]
    dask: DaskOptions
