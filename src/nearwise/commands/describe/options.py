"""The options of `describe`."""

from dataclasses import dataclass

from nearwise.options.shared import ChartOptions


@dataclass(frozen=True, kw_only=True)
class DescribeOptions(ChartOptions):
    command = "describe"
