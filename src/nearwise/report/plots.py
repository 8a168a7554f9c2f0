"""The few kinds of plot that the charts are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.report.canvas import BLUE, FAINT, INK, WIDTH, Axes, Panel
from nearwise.report.names import short_names
from nearwise.report.names import width as text_width
from nearwise.wording import counted

_LETTERS = 50  # of 10 points, across a panel
MOST_BARS = 26  # a bar for each letter of the alphabet still fits on a screen


def bars(
    title: str,
    names: Sequence[str],
    values: Sequence[float],
    texts: Sequence[str],
    *,
    colours: Sequence[str] | str = BLUE,
    spreads: Sequence[float] | None = None,
    reach: float = 0,
    caption: str = "",
    widest: int = 24,
) -> Panel:
    """Bars from top to bottom, each with its figure at its end. The scale goes at least to `reach`."""
    short = short_names(names, widest)

    def draw(axes: Axes) -> None:
        places, ends = np.arange(len(names)), np.add(values, spreads or 0)
        axes.barh(places, values, 0.68, color=colours)
        axes.hlines(places, 2 * np.array(values) - ends, ends, INK, lw=1)
        for place, end, text in zip(places, ends, texts, strict=True):
            axes.annotate(text, (end, place), (4, 0), textcoords="offset points", va="center")
        axes.set_yticks(places, map(short.__getitem__, names))
        axes.set(xticks=[], xlim=(0, max(*ends, reach) or 1), ylim=(len(names) - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)

    return Panel(title, draw, 0.25 * len(names) + 0.2, caption=caption, names=short)


def frame(axes: Axes, across: str, up: str, *, whole: bool = True, shares: bool = True) -> None:
    """Label the axes and add any legend. `whole` marks whole numbers across, and `shares` percentages up."""
    from matplotlib.ticker import MaxNLocator

    axes.set(xlabel=across, ylabel=up)
    axes.grid(axis="y")
    if whole:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if up and axes.get_yscale() == "linear":
        axes.set_ylim(0 if shares else min(0, 1.1 * axes.dataLim.y0), 1.06 * max(axes.dataLim.y1, 0) or 0.01)
        axes.yaxis.set_major_formatter("{x:,.12g}")
    if shares:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if len(labels := axes.get_legend_handles_labels()[1]) > 1:
        columns = legend_columns(labels)
        axes.figure.legend(loc="outside lower center", ncols=columns, columnspacing=1.2, handlelength=1.2)


def beyond(count: int) -> str:
    """The end of a caption, for the rows that a plot's range leaves out."""
    return f" {counted(count, 'row lies', 'rows lie')} beyond the plot." if count else ""


def legend_columns(labels: Sequence[str]) -> int:
    """As many columns as fit across a panel, up to three. A key and its margins take five letters' room."""
    widths = sorted((text_width(label) + 5 for label in labels), reverse=True)
    return next((count for count in (3, 2) if sum(widths[:count]) <= _LETTERS), 1)


@dataclass(frozen=True, eq=False)
class Tile:
    """One small picture of a `sheet`."""

    picture: NDArray[Any]
    caption: str = ""
    colour: str = INK
    framed: bool = False
    """A framed picture is from other data, so it may have its own size and grey scale."""


def sheet(title: str, lines: Sequence[Sequence[Tile]], names: Sequence[str] = ()) -> Panel:
    """Small pictures in lines, dark on light. `names` stand to the left of the lines."""
    tiles = [tile for line in lines for tile in line]
    across = max(5, *map(len, lines))
    inch, short = (WIDTH - (0.6 if names else 0.1)) / across, short_names(names, 10)
    pitch = 1 + max(len(tile.caption.splitlines()) for tile in tiles) * 0.17 / inch + 0.04

    def draw(axes: Axes) -> None:
        from matplotlib.patches import Rectangle

        shared = _shading(np.array([tile.picture for tile in tiles if not tile.framed] or [tiles[0].picture]))
        for y, line in enumerate(lines):
            for x, tile in enumerate(line):
                top = y * pitch
                height, width = 0.92 * np.divide(tile.picture.shape, max(tile.picture.shape))
                left = x + (1 - width) / 2
                shading = _shading(tile.picture[None]) if tile.framed else shared
                axes.imshow(tile.picture, extent=(left, left + width, top + height, top), **shading)
                edge = (tile.colour, 1.8) if tile.framed else (FAINT, 0.8)
                axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=edge[0], lw=edge[1]))
                axes.text(
                    x + 0.5, top + height + 0.06, tile.caption, ha="center", va="top", size=9, c=tile.colour
                )
        axes.set_yticks(np.arange(len(names)) * pitch + 0.46, [short[name] for name in names])
        axes.set(xticks=[], xlim=(0, across), ylim=(len(lines) * pitch, -0.04), frame_on=False)
        axes.tick_params(length=0)

    return Panel(title, draw, len(lines) * pitch * inch + 0.15, names=short)


def _shading(pictures: NDArray[Any]) -> dict[str, Any]:
    """One grey scale for all. Whichever end of it the borders are nearer to is drawn as the paper."""
    low, high = float(np.nanmin(pictures)), float(np.nanmax(pictures))
    border = np.nanmedian(np.append(pictures[:, [0, -1]], pictures[:, :, [0, -1]]))
    return {"cmap": "gray" if border > (low + high) / 2 else "gray_r", "vmin": low, "vmax": high}


def grid(
    title: str,
    texts: Sequence[Sequence[str]],
    shades: NDArray[Any],
    down: Sequence[str],
    across: Sequence[str],
) -> Panel:
    """A table whose cells are tinted: towards blue for shades up to 1, towards red down to -1."""

    def draw(axes: Axes) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        tints = LinearSegmentedColormap.from_list("", ["#f0a070", "white", "#7fb8d8"], 255)
        axes.pcolormesh(shades, cmap=tints, vmin=-1, vmax=1, edgecolors=FAINT, linewidth=0.3)
        widest = max(3, *(text_width(text) for line in texts for text in line))
        size = min(10.0, 9 * (_LETTERS - 4 - max(map(text_width, down))) / len(across) / widest)
        for y, x in np.ndindex(shades.shape):
            axes.text(x + 0.5, y + 0.5, texts[y][x], ha="center", va="center", size=size)
        axes.set_yticks(np.arange(len(down)) + 0.5, down)
        axes.set_xticks(np.arange(len(across)) + 0.5, across)
        axes.set(ylim=(len(down), 0), frame_on=False)
        axes.xaxis.tick_top()
        axes.tick_params(length=0)

    return Panel(title, draw, max(0.3 * len(down), 1.3) + 0.6)


def wrapped(tiles: Sequence[Tile], across: int) -> list[Sequence[Tile]]:
    """Break tiles into lines of `across`."""
    return [tiles[start : start + across] for start in range(0, len(tiles), across)]
