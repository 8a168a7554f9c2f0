"""The few kinds of plot that the charts are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwise.report.canvas import BLUE, FAINT, GREY, INK, Panel, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
) -> Panel:
    """Bars from top to bottom, each with its figure at its end. The scale goes at least to `reach`."""

    def draw(axes: "Axes") -> None:
        places, ends = np.arange(len(names)), np.add(values, spreads or 0)
        axes.barh(places, values, 0.68, color=colours)
        axes.hlines(places, 2 * np.array(values) - ends, ends, INK, lw=1)
        for place, end, text in zip(places, ends, texts, strict=True):
            axes.annotate(text, (end, place), (4, 0), textcoords="offset points", va="center", size=9)
        axes.set_yticks(places, map(shortened, names))
        axes.set(xticks=[], xlim=(0, 1.2 * (max(*ends, reach) or 1)), ylim=(len(names) - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
        if caption:
            axes.figure.supxlabel(caption, size=8.5, color=GREY)

    return Panel(title, draw, 0.25 * len(names) + 0.2 + 0.2 * len(caption.splitlines()))


def frame(axes: "Axes", across: str, up: str, *, whole: bool = True, shares: bool = True) -> None:
    """Finish a plot of lines. `whole` is for counts across, `shares` for percentages up."""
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
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.figure.legend(loc="outside lower center", ncols=3, columnspacing=1.2, handlelength=1.4)


@dataclass(frozen=True, eq=False)
class Tile:
    picture: NDArray[Any]
    caption: str = ""
    colour: str = INK
    framed: bool = False
    """A framed picture is from other data, so it may have its own size and grey scale."""


def sheet(title: str, lines: Sequence[Sequence[Tile]], names: Sequence[str] = ()) -> Panel:
    """Small pictures in lines, dark on light. `names` stand to the left of the lines."""
    tiles = [tile for line in lines for tile in line]
    across = max(5, *map(len, lines))
    inch = (4.4 if names else 4.9) / across
    pitch = 1 + max(len(tile.caption.splitlines()) for tile in tiles) * 0.16 / inch + 0.04

    def draw(axes: "Axes") -> None:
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
                    x + 0.5, top + height + 0.06, tile.caption, ha="center", va="top", size=8, c=tile.colour
                )
        axes.set_yticks(np.arange(len(names)) * pitch + 0.46, [shortened(name, 12) for name in names])
        axes.set(xticks=[], xlim=(0, across), ylim=(len(lines) * pitch, -0.04), frame_on=False)
        axes.tick_params(length=0)

    return Panel(title, draw, len(lines) * pitch * inch + 0.15)


def _shading(pictures: NDArray[Any]) -> dict[str, Any]:
    """One grey scale for all. Whichever end of it the borders are nearer to is drawn as the paper."""
    low, high = float(np.nanmin(pictures)), float(np.nanmax(pictures))
    border = np.nanmedian(np.append(pictures[:, [0, -1]], pictures[:, :, [0, -1]]))
    return {"cmap": "gray" if border > (low + high) / 2 else "gray_r", "vmin": low, "vmax": high}


def grid(
    title: str,
    texts: Sequence[Sequence[str]],
    shades: NDArray[np.float64],
    names: tuple[Sequence[str], Sequence[str]],
    captions: tuple[str, str] = ("", ""),
) -> Panel:
    """A table whose cells are tinted: towards blue for shades up to 1, towards red down to -1."""
    down, across = shades.shape
    longest = max(len(line) for name in names[1] for line in name.splitlines() or [""])
    slanted = longest * across > 44  # characters that fit across a panel

    def draw(axes: "Axes") -> None:
        from matplotlib.colors import LinearSegmentedColormap

        tints = LinearSegmentedColormap.from_list("", ["#f0a070", "white", "#7fb8d8"], 255)
        axes.pcolormesh(shades, cmap=tints, vmin=-1, vmax=1, edgecolors=FAINT, linewidth=0.3)
        size = min(9.0, 420 / across / max(3, *(len(text) for line in texts for text in line)))
        for y, x in np.ndindex(shades.shape):
            if texts[y][x]:
                axes.text(x + 0.5, y + 0.5, texts[y][x], ha="center", va="center", size=size)
        axes.set_yticks(np.arange(down) + 0.5, names[0], size=9)
        axes.set_xticks(np.arange(across) + 0.5, names[1], size=9, rotation=90 if slanted else 0)
        axes.set(ylim=(down, 0), frame_on=False)
        axes.xaxis.set(ticks_position="top", label_position="top")
        axes.set_ylabel(captions[0], color=GREY)
        axes.set_xlabel(captions[1], color=GREY)
        axes.tick_params(length=0)

    heading = 0.6 + 0.07 * longest if slanted else 0.6
    return Panel(title, draw, min(max(0.3 * down, 1.3), 4.2) + heading)


def wrapped(tiles: Sequence[Tile], across: int) -> list[Sequence[Tile]]:
    return [tiles[start : start + across] for start in range(0, len(tiles), across)]
