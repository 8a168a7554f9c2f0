"""Replies. A table's may be many times its request's size, so it is written in pieces and waits on disk."""

import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import polars as pl
from starlette.responses import Response, StreamingResponse

from nearwise.formats.writing import as_csv
from nearwise.report.document import as_json

Document = dict[str, Any]

_PIECE = 1 << 20
_WARNINGS, _WARNING_BYTES = 8, 400  # nginx takes 4 kB of headers
_JSON = "application/json"


def document(fields: Document) -> Response:
    return Response(as_json(fields), media_type=_JSON)


def with_rows(fields: Document, frame: pl.DataFrame) -> Response:
    """The document, with an object for each row under "predictions"."""

    def pieces() -> Iterator[bytes | memoryview]:
        yield f'{as_json(fields).removesuffix("}")}, "predictions": ['.encode()
        for place, rows in enumerate(_slices(frame)):
            # Polars writes the rows many times faster than they could be made into Python's objects.
            rows.write_json(written := io.BytesIO())
            yield from (b"," if place else b"", written.getbuffer()[1:-1])
        yield b"]}"

    return _spooled(pieces(), _JSON)


def with_csv(fields: Document, frame: pl.DataFrame) -> Response:
    """The document, with the whole table as one text under "csv"."""

    def pieces() -> Iterator[bytes]:
        yield f'{as_json(fields).removesuffix("}")}, "csv": "'.encode()
        yield from (json.dumps(text)[1:-1].encode() for text in _csv(frame))
        yield b'"}'

    return _spooled(pieces(), _JSON)


def table(frame: pl.DataFrame, warnings: list[str]) -> Response:
    """The table as CSV. That has no place for warnings, so each goes in a header, in ASCII."""
    response = _spooled(map(str.encode, _csv(frame)), "text/csv")
    for warning in warnings[:_WARNINGS]:
        spelt = warning.encode("unicode_escape").decode()
        response.headers.append("Nearwise-Warning", spelt[:_WARNING_BYTES].strip())
    return response


def _slices(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(1 + int(len(frame) * _PIECE / (frame.estimated_size() + 1)))


def _csv(frame: pl.DataFrame) -> Iterator[str]:
    for place, rows in enumerate(_slices(frame)):
        text = as_csv(rows, header=not place)
        yield from (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))


def _spooled(pieces: Iterable[bytes | memoryview], media_type: str) -> Response:
    file = SpooledTemporaryFile(_PIECE)  # noqa: SIM115 (`_contents` closes it)
    size = sum(map(file.write, pieces))
    if size <= _PIECE:
        return Response(b"".join(_contents(file)), media_type=media_type)
    return StreamingResponse(_contents(file), headers={"Content-Length": str(size)}, media_type=media_type)


def _contents(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _PIECE), b"")
