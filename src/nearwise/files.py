"""Output files: written whole or not at all, and never over a file that the same run reads."""

import errno
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeVar, cast

from nearwise.errors import InputError

PathLike = str | os.PathLike[str]
Made = TypeVar("Made")

_WAYS_OUT = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.ENOENT: "Make its folder first.",
    errno.EACCES: "Choose another place, or close any program that has the file open.",
}


@dataclass
class _Run:
    """The files of one run. A file is known by its device and inode, whatever name it goes by."""

    inputs: set[tuple[int, int]] = field(default_factory=set)
    outputs: dict[tuple[int, int], PathLike] = field(default_factory=dict)
    made: dict[int | str, tuple[object, Any]] = field(default_factory=dict)


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def tracking() -> Iterator[None]:
    """Within the block, no output may replace a file that is read. An inner block joins the outer one."""
    token = _run.set(_run.get() or _Run())
    try:
        yield
    finally:
        _run.reset(token)


def reading(source: PathLike | IO[Any]) -> None:
    """Count a file as one of the run's inputs."""
    if (run := _run.get()) and (identity := _identity(source)):
        run.inputs.add(identity)
        if identity in run.outputs:
            raise InputError(f"{run.outputs[identity]} is one of the inputs. Give the output another name.")


def once(stream: object, read: Callable[[], Made]) -> Made:
    """What `read` makes of a stream or a named pipe, which can be read only once. It is kept for the run."""
    made, key = (_run.get() or _Run()).made, stream if isinstance(stream, str) else id(stream)
    if key not in made:
        made[key] = stream, read()  # holding the stream keeps its id from being used again
    return cast(Made, made[key][1])


def check_output(path: PathLike) -> None:
    """Refuse a bad destination before the work starts, and any input that later proves to be that file."""
    target = Path(path).expanduser()
    with _explained(path):
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if (run := _run.get()) and (identity := _identity(target)):
            run.outputs[identity] = path
            if identity in run.inputs:
                reading(target)
        if _is_stream(target) or _descriptor(target) is not None:
            return
        folder = target.resolve().parent
        folder.stat()
        if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a seekable file that takes the name `path` only once the block has ended well."""
    check_output(path)
    target = Path(path).expanduser()
    with _explained(path):
        if _is_stream(target):
            with target.open("wb") as stream:
                yield stream
            return
        if (descriptor := _descriptor(target)) is not None:  # the shell has opened a file, perhaps to append
            with tempfile.TemporaryFile() as whole, open(descriptor, "wb", closefd=False) as stream:
                yield whole
                whole.seek(0)
                shutil.copyfileobj(whole, stream)
            return
        target = target.resolve()  # write through a link, not over it
        draft = target.with_name(f".nearwise-{secrets.token_hex(8)}.part")
        nameless = _open_nameless(target.parent)
        try:
            with nameless or draft.open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if nameless:
                    # Any `src_dir_fd` makes Python call linkat, which alone follows the link in /proc.
                    os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> BinaryIO | None:
    """A file without a name, where the system has such, so that a killed process leaves no draft behind."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return None


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout, which must not be replaced."""
    return path.exists() and not path.is_file()


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening that name anew would empty it."""
    name = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}.get(str(path), str(path))
    found = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,6})", name)
    return int(found[1]) if found else None


def _identity(source: PathLike | IO[Any]) -> tuple[int, int] | None:
    """A plain file's device and inode. None for a pipe, a terminal, bytes in memory or a missing file."""
    with suppress(OSError, AttributeError, ValueError):
        if isinstance(source, str | os.PathLike):
            status = Path(source).expanduser().stat()
        else:
            status = os.fstat(source.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError | TimeoutError):
            raise  # from the work inside the block, or a closed pipe: nothing is wrong with the destination
        way_out = _WAYS_OUT.get(error.errno or 0, "Choose another place.")
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {way_out}") from error
