"""The ways out when a file is ambiguous."""

import re
from dataclasses import dataclass

from nearwise.errors import InputError

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader. Values may be spelt as on the command line."""

    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    """A sheet's name or its position from 1; also the name of an array in a .npz file."""
    image_size: str | tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITERS.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
                raise InputError(f"--delimiter takes one character, tab or space, not {self.delimiter!r}.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(f"--encoding {self.encoding} is unknown. Try utf-8 or cp1252.") from None
        if self.image_size is not None and not self.no_pictures and self.size is None:
            raise InputError(
                f"--image-size takes height and width, as in 28x28, or none; not {self.image_size!r}."
            )

    @property
    def no_pictures(self) -> bool:
        return isinstance(self.image_size, str) and self.image_size.lower() == "none"

    @property
    def size(self) -> tuple[int, int] | None:
        """`image_size` as height and width."""
        given = self.image_size or ""
        text = given.lower() if isinstance(given, str) else "x".join(map(str, given))
        match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[x,]\s*([1-9]\d{0,5})\s*", text)
        return (int(match[1]), int(match[2])) if match else None
