"""A reading as two panels: the picture with its numbers boxed, and what the model saw."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from nearwise.photos.model import SIDE
from nearwise.photos.photo import ImageSource, Photo
from nearwise.photos.reading import SURE, Digit, Number, Reading
from nearwise.report.canvas import BLUE, RED, Panel
from nearwise.report.names import shortened
from nearwise.wording import percent

ACROSS, MOST_SHOWN = 8, 40
LONGEST_SIDE = 1400


def _colour(found: Digit | Number) -> str:
    return BLUE if found.confidence >= SURE else RED


def reading_panels(reading: Reading, source: ImageSource) -> list[Panel]:
    photo = Photo.open(source, reading.file, reading.page - 1)
    width, height = photo.page.size
    page, _ = photo.view(min(LONGEST_SIDE / max(width, height), 1))
    shown = reading.digits[:MOST_SHOWN]
    rows = max(-(-len(shown) // ACROSS), 1)

    def boxes(axes: Axes) -> None:
        axes.imshow(page, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
        for number in reading.numbers:
            left, top, across, down = number.box
            axes.add_patch(
                Rectangle((left, top), across, down, fill=False, color=_colour(number), linewidth=0.6)
            )
            tag, size = {"color": _colour(number), "pad": 0.3}, 8 if len(reading.numbers) < 20 else 3.5
            axes.annotate(
                number.text,
                (left, top),
                (0, size / 3),
                textcoords="offset points",
                color="white",
                size=size,
                bbox=tag,
            )

    def pieces(axes: Axes) -> None:
        for position, digit in enumerate(shown):
            x, y = position % ACROSS * (SIDE + 4), position // ACROSS * 2 * SIDE
            axes.imshow(digit.picture, cmap="gray", vmin=0, vmax=255, extent=(x, x + SIDE, y + SIDE, y))
            caption = f"{digit.label}: {percent(digit.confidence, 0)}\nelse {digit.runner_up}"
            axes.text(
                x + SIDE / 2, y + SIDE + 2, caption, color=_colour(digit), fontsize=7, ha="center", va="top"
            )
        axes.set(xlim=(0, ACROSS * (SIDE + 4)), ylim=(rows * 2 * SIDE, 0))
        axes.set_axis_off()

    tall = max(min(4.1 * height / width + 0.4, 8), 1.1 * rows + 0.2)
    seen = "What the model saw" + (f" (first {MOST_SHOWN})" if len(reading.digits) > MOST_SHOWN else "")
    text = shortened(" ".join(reading.text.split()) or "no digits")
    title = f"{shortened(Path(reading.file).name)}: {text}"
    return [Panel(title, boxes, tall), Panel(seen if shown else "", pieces, tall)]
