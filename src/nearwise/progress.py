"""How inner layers tell the outermost one what they chose and how far they are, without printing."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]


class Listener:
    """What a Python caller gets: notes on the `nearwise` logger, Python warnings, and no progress bar."""

    def note(self, message: str) -> None:
        logging.getLogger("nearwise").info(message)

    def status(self, message: str) -> None:
        self.note(message)

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=3)

    def option(self, name: str, value: object) -> str:
        return f"{name}=" if value is None else f"{name}={value!r}"

    def task(self, title: str, total: int | None) -> AbstractContextManager[Advance]:
        return nullcontext(lambda _steps: None)


_DEFAULT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_DEFAULT)
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Transcript(Listener):
    """Keeps each note and warning once, and passes everything on to the listener that was there before."""

    def __init__(self) -> None:
        self._next = _listener.get()
        self.notes: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    def note(self, message: str) -> None:
        self.notes[message] = None
        self._next.note(message)

    def status(self, message: str) -> None:
        self._next.status(message)

    def warn(self, message: str) -> None:
        self.warnings[message] = None
        self._next.warn(message)

    def option(self, name: str, value: object) -> str:
        return self._next.option(name, value)

    def task(self, title: str, total: int | None) -> AbstractContextManager[Advance]:
        return self._next.task(title, total)


def note(message: str) -> None:
    """Report a choice made for the user."""
    _listener.get().note(message)


def status(message: str) -> None:
    """Say what is taking time. Unlike a note, it says nothing about the result."""
    _listener.get().status(message)


def warn(message: str) -> None:
    """Report something that may make a result misleading."""
    _listener.get().warn(message)


def option(name: str, value: object = None) -> str:
    """Spell an option for a message as the caller would: `--model knn` in a shell, `model='knn'` in Python.

    `name` is the Python keyword. Give a switch its value, True or False.
    """
    return _listener.get().option(name, value)


@contextmanager
def task(title: str, total: int | None) -> Iterator[Advance]:
    """Yield a function to call, from any thread, with the steps just done. Only the outermost task shows."""
    listener = _DEFAULT if _in_task.get() else _listener.get()
    token = _in_task.set(True)
    try:
        with listener.task(title, total) as advance:
            yield advance
    finally:
        _in_task.reset(token)
