"""Reading uploads in other processes, which are stopped if they take too much memory.

The size that a file declares may be false, and a library unpacks it in one call that cannot be interrupted.
"""

import multiprocessing
import pickle
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import Empty, LifoQueue
from typing import Any, TypeVar, cast

import psutil

from nearwise.formats.limits import TooLarge
from nearwise.runtime.relay import Relay
from nearwise.runtime.scratch import clear_abandoned

Value = TypeVar("Value")

_TIMES_THE_LIMIT, _TIMES_THE_BODY = 6, 10
"""Reading may take so many times the limit on a body, for the table, and times the body, to parse JSON."""
_LEAST_BYTES = 256 << 20
"""The least that reading is allowed, since it may have to compile a kernel."""
_WATCH_SECONDS = 0.002  # in which a process can fill some tens of megabytes


class Confinement:
    """A pool of reading processes, kept between requests. There are as many as were ever needed at once."""

    def __init__(self, most_bytes: int) -> None:
        self._for_tables = max(_TIMES_THE_LIMIT * most_bytes, _LEAST_BYTES)
        self._idle: LifoQueue[_Reader] = LifoQueue()

    def run(self, name: str, size: int, work: Callable[[], Value]) -> Value:
        """Do `work`, which must be picklable, on an upload of this name and size."""
        reader, allowance = self._take(), self._for_tables + _TIMES_THE_BODY * size
        try:
            pickled = reader.do(work, allowance)
        finally:
            if 4 * reader.growth() < self._for_tables:
                self._idle.put(reader)
            else:  # a process that has grown does not give its memory back
                reader.stop()
        if pickled is None:
            raise TooLarge(
                f"{name} takes more than {allowance >> 20:,} MB of memory to unpack, which is the "
                "limit. Split it into smaller files."
            )
        if isinstance(answer := pickle.loads(pickled), str):  # unpickled last, to keep the peak of memory low
            raise RuntimeError(f"Reading an upload failed.\n{answer}")
        return cast(Value, answer.result())

    def _take(self) -> "_Reader":
        with suppress(Empty):
            while True:
                if (reader := self._idle.get_nowait()).process.is_alive():
                    return reader
        return _Reader()


class _Reader:
    """One process, and the pipe to it."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self.process = context.Process(target=_answer, args=[far_end], daemon=True)
        self.process.start()
        far_end.close()
        self._watched = psutil.Process(self.process.pid)
        self._at_rest: int = self._pipe.recv()

    def growth(self) -> float:
        """The memory that it has taken since it started, which is infinite once it has ended."""
        with suppress(psutil.Error):
            if self.process.is_alive():
                return float(self._watched.memory_info().rss - self._at_rest)
        return float("inf")

    def do(self, work: Callable[[], Any], allowance: int) -> bytes | None:
        """The pickled answer, or None if the work outgrew the allowance, or the system ended it first."""
        with suppress(EOFError, OSError):
            most = self.growth() + allowance
            self._pipe.send(work)
            while self.growth() < most:
                if self._pipe.poll(_WATCH_SECONDS):
                    return self._pipe.recv_bytes()
        self.stop()
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _answer(pipe: Any) -> None:
    """Do each piece of work that comes, until the server has gone. A fault is sent as its traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C here too
    clear_abandoned()  # what a reader that was stopped has left
    import_module("nearwise.server.reading")  # or loading its libraries would count as an upload's growth
    pipe.send(psutil.Process().memory_info().rss)
    while True:
        try:
            pipe.send(Relay.of(pipe.recv(), (TooLarge,)))
        except (EOFError, ConnectionError, MemoryError):
            return
        except Exception:
            pipe.send(traceback.format_exc())
