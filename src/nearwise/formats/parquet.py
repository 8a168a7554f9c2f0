"""A Parquet file, or a folder of them that are the parts of one table."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import frames, limits, source
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.source import Expected, Kind, Part, Source, column_names
from nearwise.formats.table import Table
from nearwise.options.files import ReadOptions


def recognises(file: DataFile) -> bool:
    return file.magic.startswith(b"PAR1") and not file.magic[:8].decode("latin-1").isprintable()


def open_file(file: DataFile) -> Source:
    return open_parts(file.name, [file.container.unpacked()], file.options, file.expected)


def open_parts(name: str, files: list[Container], options: ReadOptions, expected: Expected) -> Source:
    """Open the files of one table. A subfolder such as `year=2024`, as Spark writes it, gives a column."""
    folder, paths = Path(name).expanduser().absolute(), [file.path for file in files]
    steps = paths[0].parent.relative_to(folder).parts if folder in paths[0].parents else ()
    keys = {step.partition("=")[0]: pl.String() for step in steps if "=" in step}  # so that 007 stays 007
    with _explained(name):
        scan_of = partial(pl.scan_parquet, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None)
        # Parts may differ in a column's type, as when only some have a gap among whole numbers.
        runs = groupby(paths, lambda path: scan_of(path).collect_schema())
        scan = pl.concat([scan_of(list(run)) for _, run in runs], how="vertical_relaxed")
        types, count = scan.collect_schema(), scan.select(pl.len()).collect().item()
        limits.check_unpacked(name, count * len(types) // 64, sum(path.stat().st_size for path in paths))
        limits.check_budget(name, limits.CELL_BYTES * count * len(types))
        head = scan.select(pl.selectors.string()).head(SAMPLE_ROWS).collect()
        decimal = options.decimal or frames.decimal_mark(head, expected.decimal)
        headings = dict(zip(types, column_names(types), strict=True))
        own_types = {headings[field]: kind for field, kind in types.items()}
        schema = frames.Schema(name, own_types, lambda at: scan.select(pl.nth(at)), decimal)
        marked = _pandas_kinds(pl.read_parquet_metadata(paths[0]))
    declared = schema.declared | {own: marked[field] for field, own in headings.items() if field in marked}

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows, share in source.runs(count, 2 * len(schema.names)):
            read = partial(_read_rows, scan, schema, rows, text)
            yield Part(read, share) if by_reference and not files[0].temporary else Part.of(read(), share)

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
