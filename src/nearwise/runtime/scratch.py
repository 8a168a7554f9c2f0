"""Temporary folders. What a killed process leaves behind, the next one clears."""

import os
import shutil
import sys
import tempfile
import time
import weakref
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

_PREFIX = "nearwise-scratch-"
_DAY = 86_400


class Scratch:
    """A folder that is deleted by `close`, or else once nothing refers to it."""

    def __init__(self) -> None:
        held = ExitStack()
        self.close = weakref.finalize(self, _release, held, os.getpid())
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
            with suppress(OSError):  # where locks do not work, no other process can clear the folder either
                _lock(self.path, held, wait=True)
            if self.path.exists():  # or another process cleared it before it was locked
                break
        # Windows cannot delete a file that is still mapped. Such a folder is left for `clear_abandoned`.
        held.callback(shutil.rmtree, self.path, ignore_errors=True)


@cache
def clear_abandoned() -> None:
    """Delete the folders that no process holds. On Windows, which has no such locks, they wait a day."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}????????"):
            with suppress(OSError), ExitStack() as held:
                _lock(folder, held, wait=False)
                if sys.platform != "win32" or time.time() - folder.stat().st_mtime > _DAY:
                    shutil.rmtree(folder)


def _lock(folder: Path, held: ExitStack, *, wait: bool) -> None:
    """Lock the folder until `held` closes. The system drops the lock however the process ends."""
    if sys.platform != "win32":
        import fcntl

        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        held.callback(os.close, handle)
        fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _release(held: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # a forked child leaves its parent's folders alone
        held.close()
