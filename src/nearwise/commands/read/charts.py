"""A reading as two panels: the picture with its digits boxed, and what the model saw."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from nearwise.photos.hypotheses import SURE
from nearwise.photos.pixels import shrunk
from nearwise.photos.reader import ImageSource, grey_of
from nearwise.photos.reading import Digit, Reading
from nearwise.photos.segments import SIDE
from nearwise.report.canvas import BLUE, RED, Panel
from nearwise.report.names import shortened
from nearwise.wording import percent

ACROSS, MOST_SHOWN = 8, 40
LONGEST_SIDE = 1000


def _colour(digit: Digit) -> str:
    return BLUE if digit.confidence > SURE else RED


def reading_panels(reading: Reading, source: ImageSource) -> list[Panel]:
    grey = grey_of(source, reading.file)
    (height, width), page = grey.shape, shrunk(grey, LONGEST_SIDE)
    shown = reading.digits[:MOST_SHOWN]
    rows = max(-(-len(shown) // ACROSS), 1)

    def boxes(axes: Axes) -> None:
        axes.imshow(page, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
        for digit in reading.digits:
            left, top, across, down = digit.box
            axes.add_patch(Rectangle((left, top), across, down, fill=False, color=_colour(digit)))
            tag = {"color": _colour(digit), "pad": 0.5}
            axes.annotate(
                digit.label, (left, top), (0, 3), textcoords="offset points", color="white", size=8, bbox=tag
            )

    def pieces(axes: Axes) -> None:
        for position, digit in enumerate(shown):
            x, y = position % ACROSS * (SIDE + 4), position // ACROSS * 2 * SIDE
            axes.imshow(digit.picture, cmap="gray", vmin=0, vmax=255, extent=(x, x + SIDE, y + SIDE, y))
            caption = f"{digit.label}: {percent(digit.confidence, 0)}\nelse {digit.runner_up}"
            axes.text(
                x + SIDE / 2, y + SIDE + 2, caption, color=_colour(digit), fontsize=8, ha="center", va="top"
            )
        axes.set(xlim=(0, ACROSS * (SIDE + 4)), ylim=(rows * 2 * SIDE, 0))
        axes.set_axis_off()

    tall = max(min(4.1 * height / width + 0.4, 4.5), 1.1 * rows + 0.2)
    seen = "What the model saw" + (f" (first {MOST_SHOWN})" if len(reading.digits) > MOST_SHOWN else "")
    return [
        Panel(f"{shortened(Path(reading.file).name)}: {shortened(reading.text or 'no digits')}", boxes, tall),
        Panel(seen if shown else "", pieces, tall),
    ]
