"""What the user says about the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from nearwise.errors import InputError


@dataclass(frozen=True, eq=False)
class ColumnOptions:
    """A column is given by its name or its position from 1. A list may also be one string with commas."""

    label: str | int | None = None
    labels: Any = None
    """A file or an array that holds the training rows' labels."""
    id: str | int | None = None
    keep: Sequence[str | int] = ()
    classes: Sequence[str | float] = ()
    columns: Sequence[str | int] = ()
    drop: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    encode: Literal["auto", "alphabet"] = "auto"
    groups: str | int | None = None
    time: str | int | None = None

    def __post_init__(self) -> None:
        for name in ("keep", "classes", "columns", "drop", "categorical"):
            value = getattr(self, name)
            if isinstance(value, str):
                value = [item.strip() for item in value.split(",") if item.strip()]
            elif not isinstance(value, Iterable):
                value = [] if value is None else [value]
            object.__setattr__(self, name, tuple(value))
        if self.encode not in ("auto", "alphabet"):
            raise InputError(f"--encode takes auto or alphabet, not {self.encode!r}.")
        if self.label is not None and self.labels is not None:
            raise InputError("Give --label or --labels, not both.")
