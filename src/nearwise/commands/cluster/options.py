"""The options of `cluster`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.models.settings import MetricOption, Scale
from nearwise.options.declaration import Option, Options
from nearwise.options.parsers import as_range, distance, wholes
from nearwise.options.shared import ChartOptions, MethodOption, Tops, output_file
from nearwise.progress import option


@dataclass(frozen=True)
class GroupingOptions(Options):
    clusters: Annotated[
        tuple[int, ...],
        Option(
            wholes(),
            "K|1:30",
            "The values of k for k-means: 5, 2,3,5 or a range. Default: 1:30.",
            write=as_range,
        ),
    ] = tuple(range(1, 31))
    link: Annotated[
        float | None,
        Option(distance, "R", "Group the rows that are chained by steps of at most this distance."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(ChartOptions):
    command = "cluster"

    grouping: GroupingOptions
    output: Annotated[
        PathLike | None,
        output_file("Write the table with a group column added. Needs one value of k, or `link`."),
    ] = None
    top: Tops = ("all",)
    method: MethodOption = "chi2"
    scale: Scale = False
    metric: MetricOption = "auto"

    def __post_init__(self) -> None:
        link = option("link")
        if self.grouping.link is not None:
            if {"clusters", "top"} & set(self.given):
                raise InputError(
                    f"{option('clusters')} and {option('top')} are for k-means. Leave them out with {link}."
                )
        elif self.metric not in ("auto", "euclidean"):
            raise InputError(
                f"k-means uses Euclidean distance only. Leave {option('metric')} out, or use it with {link}."
            )
        elif self.output is not None and len(self.grouping.clusters) * len(self.top) > 1:
            raise InputError(
                f"{option('output')} writes one grouping. "
                f"Give one value, such as {option('clusters', 5)} or {option('link', 1)}."
            )
