"""Charts are lists of panels. A file shows them in a grid; the report lays them out to suit the screen."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from nearwise import files, progress
from nearwise.errors import InputError
from nearwise.report.names import width

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"
"""What a panel draws on. Matplotlib is slow to import, so that waits until something is drawn."""

FORMATS = ("png", "svg", "pdf")
WIDTH = 4.4  # inches: on a phone of 360 pixels, a point of text is then a pixel

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PINK, SKY)
INK, GREY, PALE, FAINT = "#1f2933", "#6b7785", "#b8c0c8", "#e4e7eb"

_TITLE_LETTERS, _CAPTION_LETTERS = 46, 60  # in a line across a panel
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a "$" in a column's name is a dollar
    "text.color": INK,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "lines.markersize": 4,
    "image.interpolation": "none",
    "svg.fonttype": "none",  # the reader's own fonts then serve any script
    "svg.hashsalt": "nearwise",
}


@dataclass(frozen=True)
class Panel:
    """One plot, `WIDTH` inches wide and `height` inches high."""

    title: str
    draw: Callable[[Axes], None]
    height: float = 3.3
    caption: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    """Each name from the data that it shows, with the shortened form that it has there."""

    @property
    def shortened(self) -> dict[str, str]:
        return {name: short for name, short in self.names.items() if short != name}


def check_chart(path: files.PathLike) -> str:
    """Refuse a bad destination before the work starts. Gives the format."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"Cannot draw a chart as {path}. End its name in .png, .svg or .pdf.")
    files.check_output(path)
    return kind


def save_chart(panels: Sequence[Panel], path: files.PathLike) -> None:
    """Write the panels in the format that the file's extension names."""
    chart = render(panels, check_chart(path))
    with files.writing(path) as file:
        file.write(chart)


def render(panels: Sequence[Panel], kind: str = "png", *, titles: bool = True, dpi: int = 150) -> bytes:
    """Draw the panels in a grid. They give the same bytes whatever the user's Matplotlib settings.

    Without `titles`, titles and captions are left for the page around the chart to show.
    """
    from matplotlib import style
    from matplotlib.figure import Figure

    from nearwise.report.svg import as_svg

    def height_of(panel: Panel) -> float:
        words = _lines(panel.title, _TITLE_LETTERS) + _lines(panel.caption, _CAPTION_LETTERS)
        return panel.height + 0.17 * (1 + len(words)) if titles else panel.height

    across = len(panels) if len(panels) <= 3 else 2
    lines = [panels[start : start + across] for start in range(0, len(panels), across)]
    heights = [max(map(height_of, line)) for line in lines]
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure = Figure((across * WIDTH, sum(heights)), layout="constrained")
        cells = figure.subfigures(len(heights), across, squeeze=False, height_ratios=heights).flat
        for place, (panel, cell) in enumerate(zip(panels, cells, strict=False)):
            height, room = 1.4 * height_of(panel), heights[place // across]
            if height < room:  # stretched to its neighbour's height, a few bars would become slabs
                cell = cell.subfigures(2, height_ratios=[height, room - height])[0]
            if titles:
                cell.suptitle("\n".join(_lines(panel.title, _TITLE_LETTERS)), size=10.5, weight="bold")
                cell.supxlabel("\n".join(_lines(panel.caption, _CAPTION_LETTERS)), size=9, color=GREY)
            panel.draw(cell.subplots())
        if kind == "svg":
            return as_svg(figure, dpi)
        chart = io.BytesIO()
        figure.savefig(chart, format=kind, dpi=dpi, metadata={"CreationDate": None})
    if any(str(warning.message).startswith("Glyph") for warning in caught):
        progress.warn("The chart's font lacks some characters, which show as boxes. An .svg chart has them.")
    return chart.getvalue()


def _lines(text: str, letters: int) -> list[str]:
    """Wrap a text to the room of so many Latin letters, in which fewer wide characters fit."""
    return textwrap.wrap(text, letters * len(text) // max(width(text), 1) or letters)
