"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import frames, limits, source
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import slabs
from nearwise.formats.source import Part, Source, column_names
from nearwise.formats.table import Table


def recognises(file: DataFile) -> bool:
    return file.magic.startswith(b"PAR1") and not file.magic[:8].decode("latin-1").isprintable()


def open_file(file: DataFile) -> Source:
    container = file.container.unpacked()
    name = container.name
    with _explained(name):
        scan = pl.scan_parquet(container.path, glob=False)
        schema, count = scan.collect_schema(), scan.select(pl.len()).collect().item()
    names = column_names(schema)
    limits.check_unpacked(name, count * len(names) // 64, container.path.stat().st_size)

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows in slabs(count, 2 * len(names), source.PART_BYTES):
            read = partial(_read_rows, name, container.path, names, rows, text)
            part = Part(read, (rows.stop - rows.start) / count)
            yield part if by_reference and not container.temporary else Part.of(read(), part.share)

    return Source(name, names, parts, categorical=frames.categorical(names, schema))


def _read_rows(name: str, path: Path, names: Sequence[str], rows: slice, text: frozenset[str]) -> Table:
    with _explained(name):
        frame = pl.scan_parquet(path, glob=False).slice(rows.start, rows.stop - rows.start).collect()
    return frames.to_table(f"{name}, row", frame, names, rows.start, text)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PanicException as error:
        raise InputError(f"{name} is a damaged Parquet file. Get a whole copy of it.") from error
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as Parquet: {cause}. Get a whole copy of it.") from error
