"""A request's content, and the rows that it holds."""

import io
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from email.message import Message
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.datastructures import UploadFile
from starlette.requests import Request

from nearwise.errors import InputError
from nearwise.formats.opening import PICTURE
from nearwise.formats.pictures import count_pixels

_SMALL_BYTES = 256 << 10


@dataclass(frozen=True)
class Upload:
    """A body, or the file in a form."""

    file: IO[bytes]
    name: str
    content_type: str
    size: int

    @staticmethod
    def of(part: UploadFile, unnamed: str) -> "Upload":
        """The upload in a form's part. Its name loses any folder, since the readers take it for a path."""
        name = re.split(r"[/\\]", part.filename or "")[-1].lstrip("~")
        return Upload(part.file, name or unnamed, (part.content_type or "").lower(), part.size or 0)

    @cached_property
    def _start(self) -> bytes:
        self.file.seek(0)
        return self.file.read(256)

    @property
    def packed(self) -> bool:
        """Whether it is a file other than text, which may unpack to far more than its size."""
        return bool(re.search(rb"^(PAR1|BZh)|[\0-\x08]", self._start))

    @property
    def large(self) -> bool:
        """Whether reading it may take long or much memory."""
        return self.size > _SMALL_BYTES or self.packed

    def __reduce__(self) -> tuple[object, ...]:
        return Upload, (io.BytesIO(self.read()), self.name, self.content_type, self.size)

    @property
    def charset(self) -> str | None:
        header = Message()
        header["Content-Type"] = self.content_type
        return header.get_content_charset() or None

    def read(self) -> bytes:
        return self._opened().read()

    def count_pixels(self) -> int:
        return count_pixels(self._opened(), self.name)

    def _opened(self) -> IO[bytes]:
        if self._start.startswith(b"%PDF-"):
            raise InputError(
                f"{self.name} is a PDF, which cannot be read. "
                "Save a table as CSV or as a workbook, and a page of handwriting as a picture."
            )
        self.file.seek(0)
        return self.file

    def rows(self, encoding: str | None, *, alone: bool = False) -> list[object] | IO[bytes]:
        """JSON's rows, or else a file for the readers. With `alone`, one row needs no list around it."""
        if PICTURE.match(self._start):
            raise InputError(f"{self.name} is a picture, not a table. Give rows in a CSV file or a workbook.")
        looks_like_json = self._start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"["))
        if "json" in self.content_type or ("csv" not in self.content_type and looks_like_json):
            document = self._json(encoding)
            return _rows_in(_listed(document) if alone else document)
        file = io.BytesIO(self.read())
        file.name = self.name
        return file

    def _json(self, encoding: str | None) -> object:
        content = self.read()
        try:
            return json.loads(content.decode(encoding).removeprefix("\ufeff") if encoding else content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name} is not valid JSON: {error}.") from None


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    """The one file of a form, or else the body. While it waits its turn, a large one is kept on disk."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            parts = list(form.values())
            if len(parts) != 1 or not isinstance(parts[0], UploadFile):
                raise InputError("The form must hold one file and nothing else. Options go in the address.")
            yield Upload.of(parts[0], "the file")
        return
    with SpooledTemporaryFile(_SMALL_BYTES) as file:
        body = UploadFile(file, size=0, headers=request.headers)  # type: ignore[arg-type]
        async for chunk in request.stream():
            await body.write(chunk)
        yield Upload.of(body, "the body")


def _listed(document: object) -> object:
    """Put a row that stands alone, or under "row", in a list."""
    if isinstance(document, list):
        return document if all(isinstance(item, list | dict) for item in document) else [document]
    if not isinstance(document, dict) or isinstance(document.get("rows"), list):
        return document
    wrapped = document.keys() == {"row"} and isinstance(document["row"], list | dict)
    return [document["row"] if wrapped else document]


def _rows_in(document: object) -> list[object]:
    """The rows, if all are lists or all objects. The readers would take a text for a path on this machine."""
    if isinstance(document, dict) and document.keys() > {"rows"}:
        raise InputError('The JSON may hold only "rows". Options go in the address, as in ?proba=true.')
    rows = document.get("rows") if isinstance(document, dict) else document
    if not isinstance(rows, list) or {type(row) for row in rows} not in ({list}, {dict}):
        raise InputError(
            'The JSON must be {"rows": [...]} with at least one row. Rows are all lists of values, or all '
            "objects that map column names to values."
        )
    return rows
