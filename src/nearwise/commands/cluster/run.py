"""`cluster`: groups in the rows."""

from collections.abc import Iterable
from itertools import count
from typing import Any, Literal, Unpack

import polars as pl

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.cluster.curve import dominant_column
from nearwise.commands.cluster.link import Linker
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.compare.trials import Top
from nearwise.commands.fit import input_paths
from nearwise.commands.rank.ranking import rank_columns
from nearwise.commands.rank.run import RankKeywords
from nearwise.errors import InputError
from nearwise.files import PathLike, check_output
from nearwise.formats.writing import table_writer
from nearwise.models.knn.metric import mixed
from nearwise.models.settings import MetricName
from nearwise.models.streaming import rows_named
from nearwise.options.keywords import Options, number, wholes
from nearwise.tables.dataset import Dataset

CLUSTERS = range(1, 31)


class ClusterKeywords(RankKeywords, total=False):
    metric: MetricName | Literal["auto"]
    scale: bool


def cluster(
    data: Any,
    labels: Any = None,
    /,
    *,
    clusters: int | str | Iterable[int] | None = None,
    link: float | str | None = None,
    top: int | str | Iterable[int | str] | None = None,
    output: PathLike | None = None,
    plot: PathLike | None = None,
    **keywords: Unpack[ClusterKeywords],
) -> Clustered | Linked:
    """Find groups by k-means for each k of `clusters` (1 to 30), or by joining rows within distance `link`.

    `output` gets the table with a column of group numbers. The keywords are the command's options.
    """
    given = Options({"labels": labels, **keywords}, ClusterKeywords)
    ks = wholes("clusters", CLUSTERS if clusters is None else clusters)
    tops = wholes("top", "all" if top is None else top, words=("all",))
    radius = link_radius(link)
    if radius is None:
        if given.get("metric", "auto") not in ("auto", "euclidean"):
            raise InputError(
                "k-means uses Euclidean distance only. Leave --metric out, or use it with --link."
            )
        if output is not None and len(ks) * len(tops) > 1:
            raise InputError("-o writes one grouping. Give one value, such as --clusters 5 or --link 1.")
    elif clusters is not None or top is not None:
        raise InputError("--clusters and --top are for k-means. Leave them out with --link.")
    inputs = input_paths(data, given.get("labels"))
    if output is not None:
        check_output(output, inputs)

    def work(dataset: Dataset) -> Clustered | Linked:
        scale = given.get("scale", False)
        if not scale and (name := dominant_column(dataset.features)):
            progress.warn(
                f'Column "{name}" varies so much that the others hardly count. --scale evens them out.'
            )
        if radius is None:
            return _kmeans(dataset, ks, tops, given)
        with rows_named(dataset):
            return Linked.of(dataset, Linker(dataset.features, given.get("metric", "auto"), scale), radius)

    result = examine(data, given, plot, work, need_label=tops != ("all",))
    if output is not None:
        name = group_column(result.dataset)
        if name != "group":
            progress.note(f'The table has a column "group" already, so the new one is "{name}".')
        with table_writer(output, inputs) as write:
            write(result.dataset.table.frame().with_columns(pl.Series(name, result.group)))
    return result


def link_radius(link: float | str | None) -> float | None:
    radius = None if link is None else number("link", link)
    if radius is not None and radius < 0:
        raise InputError(f"--link takes a distance of 0 or more, not {link!r}.")
    return radius


def subsets(tops: Iterable[Top], dataset: Dataset) -> tuple[Top, ...]:
    """A subset of as many columns as there are, or more, is all of them."""
    width = len(dataset.features.columns)
    return tuple(dict.fromkeys("all" if top == "all" or top >= width else top for top in tops))


def group_column(dataset: Dataset) -> str:
    """The name of the column that `-o` adds."""
    names = (f"group_{place}" if place > 1 else "group" for place in count(1))
    return next(name for name in names if name not in dataset.table.names)


def _kmeans(dataset: Dataset, ks: tuple[int, ...], tops: tuple[Top, ...], given: Options) -> Clustered:
    tops = subsets(tops, dataset)
    ranking = None if tops == ("all",) else rank_columns(dataset.examples, given.get("method", "chi2"))
    if mixed(dataset.features):
        progress.note("For k-means, each category is a column of 0 and 1, and any numbers are standardised.")
    return Clustered.of(
        dataset, ks, tops, ranking, scale=given.get("scale", False), seed=given.get("seed", 0)
    )
