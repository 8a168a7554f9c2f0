"""The options of `rank`."""

from dataclasses import dataclass

from nearwise.options.shared import ChartOptions, MethodOption


@dataclass(frozen=True, kw_only=True)
class RankOptions(ChartOptions):
    command = "rank"

    method: MethodOption = "chi2"
