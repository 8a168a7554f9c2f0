"""Writing a table batch by batch, in the format that the file's extension names."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from nearwise import files
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.runtime.scratch import Scratch

Write = Callable[[pl.DataFrame], None]

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
"""Excel's limits."""
_PACKINGS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
_OTHER_FORMATS = re.compile(
    r"\.(xls[bmx]?|ods|parquet|pq|feather|arrow|ipc|orc|avro|np[yz]|h5|hdf5?|mat|pkl|pickle|rds|dta|sav|db|sqlite3?"
    r"|(nd)?jsonl?|xml|html?|ya?ml|pdf|png|svg|docx?|arff|svm|nw|zip|7z|rar|tar|tgz|zstd?|lz4|lzma|br)"
)
"""Extensions that promise something other than delimited text. Any other name gets CSV."""


@contextmanager
def table_writer(path: files.PathLike) -> Iterator[Write]:
    """Yield a function that adds a frame's rows. The file appears, whole, when the block ends well."""
    name = Path(Path(path).name.lower())
    pack = _PACKINGS.get(name.suffix)
    suffix = name.with_suffix("").suffix if pack else name.suffix
    binary = None if pack else {".parquet": _parquet, ".pq": _parquet, ".xlsx": _workbook}.get(suffix)
    if not binary and _OTHER_FORMATS.fullmatch(suffix):
        raise InputError(f"{path}: a table cannot be written in that format. Use .csv, .parquet or .xlsx.")
    with files.writing(path) as file, ExitStack() as stack:
        if binary:
            yield stack.enter_context(binary(file, stack.enter_context(closing(Scratch())).path, str(path)))
        else:
            delimiter = "\t" if suffix == ".tsv" else ","
            yield _delimited(stack.enter_context(pack(file)) if pack else file, delimiter)


def holds_numbers(path: files.PathLike) -> bool:
    """Whether a table of this name tells numbers from text."""
    return Path(path).suffix.lower() in (".parquet", ".pq", ".xlsx")


def as_csv(frame: pl.DataFrame, *, header: bool = True, delimiter: str = ",") -> str:
    """Delimited text in which no cell or name is a formula to a spreadsheet."""
    names = cells.escaped(pl.Series(frame.columns, dtype=pl.String))
    columns = [cells.escaped(one.alias("")) if one.dtype == pl.String else one for one in frame.get_columns()]
    safe = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return safe.write_csv(separator=delimiter, include_header=header)


def _delimited(file: IO[bytes], delimiter: str) -> Write:
    first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal first
        file.write(as_csv(frame, header=first, delimiter=delimiter).encode())
        first = False

    return write


@contextmanager
def _parquet(file: IO[bytes], folder: Path, _name: str) -> Iterator[Write]:
    """Polars cannot append to Parquet, so the batches wait on disk and are streamed into it at the end."""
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
def _workbook(file: IO[bytes], folder: Path, name: str) -> Iterator[Write]:
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True})
    sheet = book.add_worksheet()
    # Text that looks like a formula or a link stays text.
    sheet.add_write_handler(str, lambda _, row, column, text, *style: sheet.write_string(row, column, text))
    sheet.freeze_panes(1, 0)
    written = 0

    def write(frame: pl.DataFrame) -> None:
        nonlocal written
        if max(written, 1) + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise InputError(f"{name}: this is more than a sheet holds. Write .csv or .parquet instead.")
        for row in ([] if written else [frame.columns]) + list(map(list, frame.iter_rows())):
            if sheet.write_row(written, 0, row):  # its only complaint here is a text that it had to cut
                at = next(at for at, cell in enumerate(row) if len(str(cell)) > _CELL_CHARACTERS)
                cell = xlsxwriter.utility.xl_rowcol_to_cell(written, at)
                raise InputError(
                    f'{name}, cell {cell}, column "{frame.columns[at][:60]}": the text is over the '
                    f"limit of {_CELL_CHARACTERS:,} characters. Write .csv or .parquet instead."
                )
            written += 1

    try:
        yield write
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    finally:
        with suppress(OSError):  # left open on a full disk, the rows' file would complain at exit
            sheet.row_data_fh.close()
