"""A file's bytes, from a path, a pipe or an archive."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nearwise import files, progress
from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.matrices import temporary_space
from nearwise.runtime.scratch import Scratch
from nearwise.wording import listed

_PACKINGS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# zipfile raises RuntimeError for a password or an unknown method, and UnicodeError for a damaged name.
_DAMAGE = (EOFError, OSError, RuntimeError, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class Container:
    """Bytes that can be read from the start any number of times."""

    def __init__(self, name: str, path: Path, temporary: Scratch | None = None) -> None:
        """`temporary` is the folder of a file that is only a copy. Holding it keeps the copy on disk."""
        self.name, self.path, self.temporary = name, path, temporary
        self.members: list[str] = []
        with self._explained(), path.open("rb") as file:
            magic = file.read(10)
            self._unpack = next((way for start, way in _PACKINGS.items() if magic.startswith(start)), None)
            if magic.startswith((b"PK\3\4", b"PK\5\6")):
                entries = zipfile.ZipFile(file).infolist()
                limits.check_unpacked(name, sum(entry.file_size for entry in entries), path.stat().st_size)
                self.members = [entry.filename for entry in entries if _is_content(entry)]
        self.packed = bool(self._unpack or self.members)

    @staticmethod
    def of(source: str | os.PathLike[str] | IO[bytes]) -> "Container":
        """Open a path, "-" or an open file. A stream is read once a run, however often it is asked for."""
        if isinstance(source, str | os.PathLike) and source != "-":
            name, path = os.fspath(source), Path(source).expanduser()
            if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
                raise InputError(f"{name}: no such file. Check the name and the folder.")
            if path.is_file():
                files.reading(path)
                return Container(name, path.absolute())
            return files.once(name, lambda: _copy_of_pipe(name, path))
        stream: Any = sys.stdin if source == "-" else source
        name = "standard input" if stream is sys.stdin else str(getattr(stream, "name", "the data"))
        files.reading(stream)
        return files.once(stream, lambda: _copied(name, getattr(stream, "buffer", stream)))

    @contextmanager
    def open(self, member: str | None = None) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Yield the unpacked bytes, and the file under them, whose position tells how much has been read."""
        with self._explained(), self.path.open("rb") as file:
            if self.members:
                if member is None and len(self.members) > 1:
                    files = listed(self.members)
                    raise InputError(f"{self.name} holds several files ({files}). Unpack it and give one.")
                with zipfile.ZipFile(file).open(member or self.members[0]) as stream:
                    yield stream, file
            elif self._unpack:
                with self._unpack(file) as stream:
                    yield stream, file
            else:
                yield file, file

    def start(self, size: int, member: str | None = None) -> bytes:
        with self.open(member) as (stream, _):
            return stream.read(size)

    def unpacked(self, member: str | None = None, encoding: str | None = None) -> "Container":
        """The same bytes as a plain file. Text in `encoding` becomes UTF-8 whose lines end in LF."""
        if not self.packed and not encoding:
            return self
        with self.open(member) as (stream, file):
            text = io.TextIOWrapper(stream, encoding) if encoding else stream
            try:
                return _copied(
                    self.name, text, lambda: limits.check_unpacked(self.name, stream.tell(), file.tell())
                )
            except UnicodeError:
                raise undecodable(self.name, str(encoding)) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error
            raise InputError(f"{self.name} cannot be unpacked: {error}. Get a whole copy of it.") from error


def undecodable(name: str, encoding: str, line: int | None = None) -> InputError:
    where = name if line is None else f"{name}, line {line}"
    example = progress.option("encoding", "cp1252")
    return InputError(f"{where}: this is not {encoding} text. Name its encoding, as in {example}.")


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files with these suffixes in a folder and below it, unless hidden. 2.png comes before 10.png."""
    found = []
    for parent, children, names in os.walk(folder, followlinks=True):
        here = Path(parent).resolve()
        children[:] = [
            name for name in children if name[0] != "." and not here.is_relative_to((here / name).resolve())
        ]
        found += [Path(parent, name) for name in names if name[0] != "."]
    wanted = (path for path in sorted(found) if path.suffix.lower() in suffixes)
    return sorted(wanted, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _is_content(entry: zipfile.ZipInfo) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in Path(entry.filename).parts)
    return entry.filename[-1:] not in "/" and not hidden


def _copy_of_pipe(name: str, path: Path) -> Container:
    with path.open("rb") as pipe:
        return _copied(name, pipe)


def _copied(name: str, stream: IO[str] | IO[bytes], check: Callable[[], None] = lambda: None) -> Container:
    """Copy a stream to a temporary file, and text as UTF-8. `check` is called after each megabyte is read."""
    with temporary_space():
        scratch = Scratch()
        (path := scratch.path / "copy").touch()
    while data := stream.read(1 << 20):
        check()
        with temporary_space(), path.open("ab") as file:
            file.write(data.encode() if isinstance(data, str) else data)
    return Container(name, path, scratch)
