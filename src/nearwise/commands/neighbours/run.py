"""`neighbours`: read, search and write batch by batch."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.neighbours.listing import Lister
from nearwise.commands.neighbours.options import DEFAULT_K, NeighboursOptions
from nearwise.commands.neighbours.result import Nearest
from nearwise.commands.neighbours.searched import Searched, open_searched
from nearwise.commands.rows import connected_to, shares_of, writer_to
from nearwise.commands.source import is_model_file
from nearwise.errors import InputError
from nearwise.files import tracking
from nearwise.kernels.arrays import Matrix
from nearwise.models.streaming import regrouped
from nearwise.runtime.process import running
from nearwise.tables.apply.input import batches
from nearwise.wording import counted


@NeighboursOptions.documents
@tracking()
def neighbours(data: object, input: object = None, **keywords: object) -> Nearest:
    """List the rows of `data` that are nearest to each row of `input`, or to each of its own other rows.

    `data` needs no label, and may be a fitted model or a model file, whose own distance is then used. The
    pairs are kept in memory unless `output` takes them: a path, or a function that takes Polars frames.
    """
    options = NeighboursOptions.parse(keywords)
    if is_model_file(input):
        raise InputError(f"{input} is a saved model. Give the model first, then the rows to search for.")
    k = DEFAULT_K if options.k is None and options.radius is None else options.k
    own, queries, pairs = input is None, 0, 0
    kept: list[pl.DataFrame] = []
    with (
        running(options.threads, options.device),
        writer_to(kept.append if options.output is None else options.output) as write,
        connected_to(options.dask) as cluster,
    ):
        searched = open_searched(data, input, options)
        names = searched.names.frame()
        if options.k and options.k > len(names) - own:
            progress.note(f"There are only {counted(len(names) - own, 'row')} to list for each.")
        shards = None
        if cluster:
            from nearwise.distributed.shards import Shards

            shards = Shards.of(cluster, searched.index, searched.origin, options.dask.shards)
        radius = np.inf if options.radius is None else options.radius
        lister = Lister(searched.index, names.to_series(), k, radius, shards)
        for rows, row_names in [(searched.index.rows, names)] if own else _queries(searched, input, options):
            queries += len(rows)
            for frame in lister.frames(rows, row_names, own=own):
                write(frame)
                pairs += len(frame)
    return Nearest(kept, len(names), queries, pairs, searched.distance, k, options.radius)


neighbors = neighbours


def _queries(
    searched: Searched, input: object, options: NeighboursOptions
) -> Iterator[tuple[Matrix, pl.DataFrame]]:
    """The input's rows as the index takes them, with their names, as many at a time as suits one search."""
    before = 0
    with shares_of("Searching") as done:
        for group in regrouped(batches(input, searched.recipe, options.reading, options.table)):
            rows, names = [], []
            for batch in group:
                if len(batch):
                    rows.append(searched.queries(batch))
                    names.append(batch.row_names.frame(before))
                before += batch.row_names.span
            if rows:
                yield np.concatenate(rows), pl.concat(names)
            done(sum(batch.share for batch in group))
