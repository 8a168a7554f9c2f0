"""A Parquet file, or a folder of them that are the parts of one table."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from nearwise import files
from nearwise.errors import InputError
from nearwise.formats import frames, limits, source
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.matrices import slabs
from nearwise.formats.source import Expected, Kind, Part, Source, column_names
from nearwise.formats.table import Table
from nearwise.options.files import ReadOptions
from nearwise.runtime.scratch import Scratch


def recognises(file: DataFile) -> bool:
    return file.magic.startswith(b"PAR1") and not file.magic[:8].decode("latin-1").isprintable()


def open_file(file: DataFile) -> Source:
    container = file.container.unpacked()
    return open_parts(container.name, [container.path], file.options, file.expected, container.temporary)


def open_parts(
    name: str, paths: list[Path], options: ReadOptions, expected: Expected, temporary: Scratch | None = None
) -> Source:
    """Folders named as in `year=2024` below the table's own give a column, as Spark and pandas write them."""
    for path in paths:
        files.reading(path)
    folder = Path(name).expanduser()
    steps = paths[0].parent.relative_to(folder).parts if folder in paths[0].parents else ()
    keys = {step.partition("=")[0]: pl.String() for step in steps if "=" in step}  # so that 007 stays 007
    with _explained(name):
        scan_of = partial(pl.scan_parquet, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None)
        # Parts may differ in a column's type, as when only some have a gap among whole numbers.
        runs = groupby(map(Path.absolute, paths), lambda path: scan_of(path).collect_schema())
        scan = pl.concat([scan_of(list(run)) for _, run in runs], how="vertical_relaxed")
        types, count = scan.collect_schema(), scan.select(pl.len()).collect().item()
        limits.check_unpacked(name, count * len(types) // 64, sum(path.stat().st_size for path in paths))
        limits.check_budget(name, limits.CELL_BYTES * count * len(types))
        widths = {
            at: width
            for at, kind in enumerate(types.dtypes())
            if frames.may_be_vectors(kind)
            and (width := scan.select(frames.vector_length(pl.nth(at))).collect().item())
        }
        head = scan.select(pl.selectors.string()).head(SAMPLE_ROWS).collect()
        marked = _pandas_kinds(pl.read_parquet_metadata(paths[0]))
    decimal = options.decimal or frames.decimal_mark(head, expected.decimal)
    schema = frames.Schema(name, column_names(types), widths, decimal)
    fields = zip(schema.headings, types, strict=True)
    declared = schema.declared(types.dtypes()) | {own: marked[one] for own, one in fields if one in marked}

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows in slabs(count, 2 * len(schema.names), source.PART_BYTES):
            part = Part(partial(_read_rows, scan, schema, rows, text), (rows.stop - rows.start) / count)
            yield part if by_reference and not temporary else Part.of(part.read(), part.share)

    return Source(name, schema.names, parts, declared=declared, decimal=decimal)


def _pandas_kinds(metadata: dict[str, str]) -> dict[str, Kind]:
    """The categories and the index, which pandas records beside Parquet's own types."""
    try:
        record = json.loads(metadata["pandas"])
        categories = [one["field_name"] for one in record["columns"] if one["pandas_type"] == "categorical"]
        kinds: dict[str, Kind] = dict.fromkeys(categories, "category")
        return kinds | {level: "index" for level in record["index_columns"] if isinstance(level, str)}
    except (KeyError, TypeError, ValueError):
        return {}


def _read_rows(scan: pl.LazyFrame, schema: frames.Schema, rows: slice, text: frozenset[str]) -> Table:
    with _explained(schema.name):
        frame = scan.slice(rows.start, rows.stop - rows.start).collect()
    return schema.table(frame.get_columns(), np.arange(rows.start, rows.stop) + 1, text)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PanicException, LookupError) as error:
        raise InputError(f"{name} is a damaged Parquet file. Get a whole copy of it.") from error
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as Parquet: {cause}. Get a whole copy of it.") from error
