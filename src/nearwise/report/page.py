"""The report as one HTML file, with no script and nothing to fetch."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from nearwise.report.canvas import Panel, render


class Tabular(Protocol):
    @property
    def left(self) -> int:
        """How many leading columns hold words."""

    def cells(self) -> list[list[str]]:
        """The header, then the rows."""


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    warning: bool = False


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Folded:
    """A table that the reader opens if they want it."""

    summary: str
    table: Tabular


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


@dataclass(frozen=True)
class Exhibit:
    """A table among the charts. With `contrast`, cells that differ from their line's second are marked."""

    title: str
    table: Tabular
    contrast: bool = False


@dataclass(frozen=True)
class Charts:
    """Side by side where there is room."""

    panels: Sequence[Panel | Exhibit | str]


Part = str | Finding | Heading | Tabular | Folded | Commands | Charts
"""A `str` is one paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    import jinja2

    def address(panel: Panel) -> str:
        # As an image, nothing in an SVG can run or reach the page around it.
        return "data:image/svg+xml;base64," + base64.b64encode(render([panel], "svg", titles=False)).decode()

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nearwise.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"address": address, "kind": lambda part: type(part).__name__}
    return templates.get_template("page.html").render(title=title, subtitle=subtitle, sections=sections)
