"""Output files: written whole or not at all, and never over an input."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearwise.errors import InputError

PathLike = str | os.PathLike[str]

_WAYS_OUT = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.ENOENT: "Make its folder first.",
}


def check_output(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a bad destination before the work starts. Inputs that are not paths are passed over."""
    target = Path(path).expanduser()
    with _explained(path):
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if _is_stream(target):
            return
        for source in inputs:
            if isinstance(source, str | os.PathLike) and _same(target, Path(source).expanduser()):
                raise InputError(f"{path} is one of the inputs. Give the output another name.")
        folder = target.resolve().parent
        folder.stat()
        if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def writing(path: PathLike, inputs: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """Yield a seekable file that takes the name `path` only once the block has ended well."""
    check_output(path, inputs)
    target = Path(path).expanduser()
    with _explained(path):
        if _is_stream(target):
            with target.open("wb") as stream:
                yield stream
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
    """Where the system has files without a name, even a killed process leaves no draft behind."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return None


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, must not be replaced."""
    return path.exists() and not path.is_file()


def _same(target: Path, source: Path) -> bool:
    return target.exists() and source.exists() and target.samefile(source)


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError | TimeoutError):
            raise  # from the work inside the block, or a closed pipe: nothing is wrong with the destination
        way_out = _WAYS_OUT.get(error.errno or 0, "Choose another place.")
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {way_out}") from error
