"""Carrying the notes, warnings and refusal of work in another process back to its caller."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

from nearwise import progress
from nearwise.errors import InputError


@dataclass
class Relay(progress.Listener):
    """What some work said and gave. Only the caller knows how to spell an option, so a mark stands in."""

    value: Any = None
    messages: list[tuple[Callable[[str], None], str]] = field(default_factory=list)
    options: dict[str, tuple[str, object]] = field(default_factory=dict)

    @staticmethod
    def of(work: Callable[[], Any], kinds: tuple[type[InputError], ...] = ()) -> "Relay":
        """Do the work. An `InputError` keeps its class only if that is among the `kinds`."""
        relay = Relay()
        with progress.listening(relay):
            try:
                relay.value = work()
            except InputError as error:
                kind = type(error) if isinstance(error, kinds) else InputError
                relay.messages.append((partial(_refuse, kind), str(error)))
        return relay

    def result(self) -> Any:
        """Say it all to the caller's listener, and then give the work's value or raise its error."""
        for say, message in self.messages:
            spelt = message
            for mark, option in self.options.items():
                spelt = spelt.replace(mark, progress.option(*option))
            say(spelt)
        return self.value

    def option(self, name: str, value: object) -> str:
        self.options[mark := uuid4().hex] = name, value
        return mark

    def note(self, message: str) -> None:
        self.messages.append((progress.note, message))

    def status(self, message: str) -> None:
        """Drop it: the work is over by the time that the caller could show it."""

    def warn(self, message: str) -> None:
        self.messages.append((progress.warn, message))


def _refuse(kind: type[InputError], message: str) -> None:
    raise kind(message)
