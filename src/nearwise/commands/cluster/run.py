"""`cluster`: groups in the rows."""

from collections.abc import Iterable
from functools import partial
from itertools import count

import polars as pl

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.cluster.curve import dominant_column
from nearwise.commands.cluster.link import Linker
from nearwise.commands.cluster.options import ClusterOptions
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.rank.ranking import rank_columns
from nearwise.files import check_output, tracking
from nearwise.formats.writing import holds_numbers, table_writer
from nearwise.models.knn.metric import mixed
from nearwise.models.streaming import rows_named
from nearwise.options.shared import Top
from nearwise.progress import option
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import open_training


@ClusterOptions.documents
@tracking()
def cluster(data: object, labels: object = None, **keywords: object) -> Clustered | Linked:
    """Find groups in `data`: by k-means for each k of `clusters`, or by joining rows within `link`."""
    options = ClusterOptions.parse({"labels": labels, **keywords})
    output = options.output
    if output is not None:
        check_output(output)
    result = examine(data, options, partial(_grouped, options=options), need_label=options.top != ("all",))
    if output is not None:
        name = group_column(result.dataset)
        if name != "group":
            progress.note(f'The table has a column "group" already, so the new one is "{name}".')
        cells = _as_typed(data, result.dataset, options, numbers=holds_numbers(output))
        with table_writer(output) as write:
            write(pl.DataFrame(cells | {name: result.group}))
    return result


def subsets(tops: Iterable[Top], dataset: Dataset) -> tuple[Top, ...]:
    """The distinct sizes of subsets. One that holds every column becomes "all"."""
    width = len(dataset.features.columns)
    return tuple(dict.fromkeys("all" if top == "all" or top >= width else top for top in tops))


def group_column(dataset: Dataset) -> str:
    """The name of the column that `-o` adds."""
    names = (f"group_{place}" if place > 1 else "group" for place in count(1))
    return next(name for name in names if name not in dataset.table.names)


def _as_typed(
    data: object, dataset: Dataset, options: ClusterOptions, *, numbers: bool
) -> dict[str, pl.Series]:
    """The table's cells as the user typed them. With `numbers`, a column of plain ones stays numeric."""
    table = dataset.table
    cells = table.frame().to_dict()
    if dataset.features.image:
        return cells
    # Reading has turned such cells as 1.10 and 5% into numbers, so the data is read again as text.
    with progress.listening(progress.Listener()):
        source = open_training(data, options.reading)
        typed = source.read(frozenset(table.slots)).take(dataset.row_names.positions)
    for name in table.slots:
        texts, values = typed.text(name).alias("").replace("", None), cells[name].alias("")
        plain = (texts == table.text(name).alias("")) | (texts == values.cast(pl.String)) | values.is_null()
        if not (numbers and plain.all()):
            cells[name] = texts
    return cells


def _grouped(dataset: Dataset, options: ClusterOptions) -> Clustered | Linked:
    if not options.scale and (name := dominant_column(dataset.features)):
        progress.warn(
            f'Column "{name}" varies so much that the others hardly count. '
            f"{option('scale', True)} evens them out."
        )
    if (radius := options.grouping.link) is not None:
        with rows_named(dataset):
            return Linked.of(dataset, Linker(dataset.features, options.metric, options.scale), radius)
    ks, tops = options.grouping.clusters, subsets(options.top, dataset)
    ranking = None if tops == ("all",) else rank_columns(dataset.examples, options.method)
    if mixed(dataset.features):
        progress.note("For k-means, each category is a column of 0 and 1, and any numbers are standardised.")
    return Clustered.of(dataset, ks, tops, ranking, scale=options.scale, seed=options.seed)
