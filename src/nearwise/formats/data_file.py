"""What a format's module is given: a file, and what is known about how to read it."""

from dataclasses import dataclass
from functools import cached_property

from nearwise.formats.container import Container
from nearwise.formats.lines import Text
from nearwise.formats.source import Expected
from nearwise.options.files import ReadOptions


@dataclass(frozen=True)
class DataFile:
    container: Container
    options: ReadOptions
    expected: Expected

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, unpacked. An archive of several files has none."""
        return self.container.start(32) if len(self.container.members) < 2 else b""

    @cached_property
    def text(self) -> Text:
        return Text.of(self.container, self.options.encoding)

    @cached_property
    def head(self) -> str:
        return self.text.head()
