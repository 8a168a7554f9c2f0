"""What every command returns: a result that shows itself as text, HTML or JSON."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from nearwise.report.blocks import Block, Charts
from nearwise.report.text import as_text

if TYPE_CHECKING:
    from nearwise.report.canvas import Panel


class Result(ABC):
    """Subclass as a dataclass with `repr=False`."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """What a person reads."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The `--json` document."""

    def panels(self) -> list["Panel"]:
        """The charts, which follow the blocks in a notebook."""
        return []

    def to_json(self) -> str:
        return as_json(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        from nearwise.report.page import fragment

        return fragment([*self.blocks(), Charts(self.panels())])


def as_json(document: Mapping[str, object], indent: int | None = None) -> str:
    """Strict JSON in ASCII. NumPy's types count as Python's; NaN and infinity become null."""
    return json.dumps(_plain(document), indent=indent)


def _plain(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
