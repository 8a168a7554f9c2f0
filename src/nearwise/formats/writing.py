"""Writing a table batch by batch, in the format that the file's extension names."""

import gzip
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import polars as pl

from nearwise import files
from nearwise.errors import InputError

Write = Callable[[pl.DataFrame], None]

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_REFUSED = (".xls", ".ods", ".zip", ".npy", ".npz", ".json", ".arff", ".nw")


@contextmanager
def table_writer(path: files.PathLike, inputs: Iterable[object] = ()) -> Iterator[Write]:
    """Yield a function that adds a frame's rows. The file appears, whole, when the block ends well."""
    name = Path(path).name.lower()
    if name.endswith(_REFUSED):
        raise InputError(f"{path}: a table cannot be written in that format. Use .csv, .parquet or .xlsx.")
    with files.writing(path, inputs) as file, ExitStack() as stack:
        if name.endswith((".parquet", ".pq")):
            yield stack.enter_context(_parquet(file))
        elif name.endswith(".xlsx"):
            yield stack.enter_context(_workbook(file, str(path)))
        else:
            packed = name.endswith(".gz")
            stream: Any = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)) if packed else file
            yield _delimited(stream, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")


def _delimited(file: IO[bytes], delimiter: str) -> Write:
    first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal first
        file.write(frame.write_csv(separator=delimiter, include_header=first).encode())
        first = False

    return write


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Write]:
    """Polars cannot append to Parquet, so the batches wait on disk and are streamed into it at the end."""
    with tempfile.TemporaryDirectory(prefix="nearwise-") as folder:
        batches: list[Path] = []

        def write(frame: pl.DataFrame) -> None:
            batches.append(Path(folder, str(len(batches))))
            batches[-1].write_bytes(frame.write_ipc(None, compression="lz4").getvalue())

        yield write
        scans = [pl.scan_ipc(batch, glob=False) for batch in batches] or [pl.LazyFrame()]
        try:
            pl.concat(scans, how="vertical_relaxed").sink_parquet(file)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error  # Polars wraps the file's own error, such as a full disk


@contextmanager
def _workbook(file: IO[bytes], name: str) -> Iterator[Write]:
    import xlsxwriter

    # Text that looks like a formula or a link stays text.
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with tempfile.TemporaryDirectory(prefix="nearwise-") as folder:
        book = xlsxwriter.Workbook(file, settings | {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        sheet.add_write_handler(
            str, lambda _, row, column, text, *style: sheet.write_string(row, column, text)
        )
        sheet.freeze_panes(1, 0)
        written = 0

        def write(frame: pl.DataFrame) -> None:
            nonlocal written
            if max(written, 1) + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise InputError(f"{name}: this is more than a sheet holds. Write .csv or .parquet instead.")
            for row in ([] if written else [frame.columns]) + list(map(list, frame.iter_rows())):
                sheet.write_row(written, 0, row)
                written += 1

        try:
            yield write
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):  # left open on a full disk, the rows' file would complain at exit
                sheet.row_data_fh.close()
