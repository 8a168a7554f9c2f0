"""Pictures of writing with a known text, composed from real digits: for the benchmark and the tests."""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter1d

from nearwise.photos.pixels import stroke_width

PAD, PAD_PEN = (400, 800), 14
"""The height and width of the page's drawing pad, and the width of its pen."""


def write(digits, rng, touching=0.0, scale=2.0):
    """28 x 28 digits side by side, as ink from 0 to 1. A share of neighbours touch; the rest stand clear."""
    side = round(28 * scale)
    line = np.zeros((side + 2 * round(3 * scale), (side + round(8 * scale)) * len(digits) + side), np.float32)
    end = round(2 * scale)
    for position, digit in enumerate(digits):
        ink = cv2.resize(digit.reshape(28, 28).astype(np.float32) / 255, (side, side))
        x, _, width, _ = cv2.boundingRect((ink > 0.1).view(np.uint8))
        ink, top = ink[:, x : x + width], round(rng.uniform(1, 5) * scale)
        left = end + round(rng.uniform(1, 6) * scale)
        if position and rng.random() < touching:
            left = end
            while (
                left > max(end - width, 0)
                and np.minimum(line[top : top + side, left : left + width], ink).max() < 0.6
            ):
                left -= 1
        place = line[top : top + side, left : left + width]
        np.maximum(place, ink, out=place)
        end = max(end, left + width)
    return line[:, : end + round(4 * scale)]


def strings(pixels, labels, count, touching, seed=0, length=5):
    """Pictures of random strings in dark ink on white, each with its text."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        rows = rng.choice(len(labels), length, replace=False)
        yield (
            (255 - 235 * write(pixels[rows], rng, touching)).astype(np.uint8),
            "".join(map(str, labels[rows])),
        )


def typeset(text, face="DejaVuSans"):
    """A printed text, as ink from 0 to 1."""
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{face}.ttf"), 56)
    line = Image.new("L", (round(font.getlength(text)) + 20, 86))
    ImageDraw.Draw(line).text((10, 8), text, 255, font)
    return np.asarray(line, np.float32) / 255


def photograph(lines, rng, size=(600, 800), pen=0.75, rules=0.0, grid=False, pitch=60, shadow=0.0, tilt=0.0):
    """Lines of ink on a page. `pen`, `rules` and `shadow` are the shares of light they take."""
    height, width = size
    ink, ruled = np.zeros((2, height, width), np.float32)
    top = (height - sum(len(line) for line in lines)) // 2
    for line in lines:
        left = (width - max(other.shape[1] for other in lines)) // 2
        ink[top : top + len(line), left : left + line.shape[1]] = line
        top += len(line)
    for offset in range(max(round(pitch / 30), 1)):
        ruled[pitch // 3 + offset :: pitch] = 1
        ruled[:, pitch // 3 + offset :: pitch] = np.maximum(grid, ruled[:, pitch // 3 + offset :: pitch])
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), -tilt, 1)
    page = cv2.warpAffine(
        (1 - pen * ink) * (1 - rules * ruled), turn, (width, height), borderMode=cv2.BORDER_REFLECT
    )
    y, x = np.ogrid[:height, :width]
    edge = (x - width * rng.uniform(0.4, 0.6) + rng.uniform(-1, 1) * (y - height / 2)) / rng.uniform(2, 12)
    light = (225 - 50 * x / width) * (1 - shadow * (1 + np.tanh(edge)) / 2)
    picture = cv2.GaussianBlur(page, (0, 0), 0.7) * light + 2.5 * rng.standard_normal(size, np.float32)
    return picture.clip(0, 255).astype(np.uint8)


def _fitted(picture, height):
    """A digit cut to its ink, at full strength and about this tall."""
    x, y, across, down = cv2.boundingRect((picture > 40).view(np.uint8))
    scale = height / max(down, 0.8 * across)
    ink = cv2.resize(picture[y : y + down, x : x + across], None, fx=scale, fy=scale)
    return cv2.normalize(ink, None, 0, 255, cv2.NORM_MINMAX)


def _pen_width(ink):
    depths = cv2.distanceTransform((ink > 110).view(np.uint8), cv2.DIST_L2, 3)
    return 2 * np.percentile(depths[ink > 110], 70)


def punctuated(text, digits, rng, height=44):
    """A text as ink from 0 to 1. `digits` holds one writer's pictures of each digit; the marks are drawn."""
    line = np.zeros((2 * height, 2 * height * (len(text) + 1)), np.uint8)
    choices = [digits[int(symbol)] for symbol in text if symbol.isdigit()]
    pictures = [own[rng.integers(len(own))] for own in choices]
    inks = [_fitted(picture, height * rng.uniform(0.9, 1.1)) for picture in pictures]
    pen = max(round(np.median(list(map(_pen_width, inks)))), 2)
    left, spacing = height // 2, rng.uniform(0.1, 0.3)
    for symbol in text:
        if symbol.isdigit():
            ink = inks.pop(0)
            top = round(1.5 * height - len(ink) + rng.normal(0, 0.03 * height))
            line[top : top + len(ink), left : left + ink.shape[1]] = ink
            left += ink.shape[1]
        else:
            low = 1.0 if rng.random() < 0.3 else 1.45  # some points are raised
            ends = {
                ".": [(0, low), (0.03, low + 0.02)],
                ",": [(0.1, 1.4), (0, 1.68)],
                "-": [(0, 1.02), (0.45, 1)],
                "/": [(0.5, 0.35), (0, 1.65)],
            }[symbol]
            points = (height * rng.normal(ends, 0.02)).astype(np.int32)
            points[:, 0] += left + pen // 2
            cv2.line(line, *points.tolist(), 255, pen, cv2.LINE_AA)
            left = points[:, 0].max() + pen // 2
        left += round(height * spacing * rng.uniform(0.6, 1.4))
    return line[:, : left + height // 2].astype(np.float32) / 255


def specked(ink, rng, pens):
    """A line of ink with a stray dot, this many pens wide, in a clear place among or beside its digits."""
    solid, radius = ink > 0.3, pens * stroke_width(ink) / 2
    left, top, width, height = cv2.boundingRect(solid.view(np.uint8))
    y, x = np.indices(ink.shape)
    near = (y >= top) & (y < top + height) & (np.abs(x - left - width / 2) < width / 2 + height / 3)
    clear = cv2.distanceTransform((~solid).view(np.uint8), cv2.DIST_L2, 5) > radius + 3
    row, column = rng.choice(np.argwhere(near & clear))
    return np.maximum(ink, np.clip(radius + 0.5 - np.hypot(y - row, x - column), 0, 1, dtype=np.float32))


def amounts(writers, count, form, seed=0, speck=None):
    """Photographs of random numbers with their texts. `form` makes a text from a random generator.

    With a `speck`, each has a stray dot of that many pens' width.
    """
    rng = np.random.default_rng(seed)
    by_digit = [[pictures[labels == digit] for digit in range(10)] for pictures, labels in writers]
    for number in range(count):
        ink = punctuated(text := form(rng), by_digit[number % len(writers)], rng)
        ink = specked(ink, np.random.default_rng(number), speck) if speck else ink
        yield (
            photograph(
                [ink], rng, np.add(ink.shape, 30), shadow=rng.uniform(0, 0.3), tilt=rng.normal(0, 1.5)
            ),
            text,
        )


def _thinned(solid):
    """Strokes peeled down to one pixel's width, by Zhang and Suen's method."""
    steps = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
    for turn in (0, 4) * 10:
        ring = np.roll([np.roll(solid, step, (0, 1)) for step in steps], turn, axis=0)
        one_side = (ring & ~np.roll(ring, 1, axis=0)).sum(axis=0) == 1
        inner = ring[2] & ring[4] & (ring[0] | ring[6])
        solid = solid & ~(one_side & ~inner & (ring.sum(axis=0) >= 2) & (ring.sum(axis=0) <= 6))
    return solid


def _centre_lines(picture, height):
    """The paths along the middle of a digit's strokes, there and back, at about this height."""
    ink = _thinned(cv2.GaussianBlur(np.pad(_fitted(picture, 64), 4), (0, 0), 1) > 100).view(np.uint8)
    outlines, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    smooth = [gaussian_filter1d(outline[:, 0].astype(float), 2, axis=0, mode="wrap") for outline in outlines]
    start = np.vstack(smooth).min(axis=0)
    return [(stroke - start) * height / 58 for stroke in smooth]


def drawn(text, strokes_of, rng, height):
    """A text on the page's pad, in its pen, with a click for a point. None if it does not fit.

    `strokes_of` gives the closed paths of a digit at a height.
    """
    strokes, left = [], 0.0
    for symbol in text:
        if symbol == ".":
            own = [np.array([[0, height * rng.uniform(0.9, 1)]] * 2)]
        else:
            own = strokes_of(int(symbol), height * rng.uniform(0.92, 1.05))
        own = [stroke + np.array([left, 0]) for stroke in own]
        left = np.vstack(own)[:, 0].max() + PAD_PEN + height * rng.uniform(0.06, 0.2)
        strokes += own
    room = np.subtract(PAD[::-1], np.vstack(strokes).max(axis=0)) - PAD_PEN
    if room.min() < 0:
        return None
    start = rng.uniform(0, room) + PAD_PEN / 2
    strokes = [np.rint(stroke + start).astype(np.int32) for stroke in strokes]
    return cv2.polylines(np.full(PAD, 255, np.uint8), strokes, True, 17, PAD_PEN - 1, cv2.LINE_AA)


def drawn_amounts(pixels, labels, count, height, seed=0):
    """Drawings of amounts such as 7.5, 12.50 and 999, of those that fit the pad, each with its text."""
    rng = np.random.default_rng(seed)
    digits = [pixels[labels == digit].reshape(-1, 28, 28) for digit in range(10)]

    def strokes_of(digit, height):
        return _centre_lines(digits[digit][rng.integers(len(digits[digit]))], height)

    while count:
        text = f"{rng.uniform(1, 10 ** rng.integers(1, 4)):.{rng.integers(3)}f}"
        if (picture := drawn(text, strokes_of, rng, height)) is not None:
            count -= 1
            yield picture, text


def cropped_to_ink(picture):
    """A composed picture cut to the box of all that is clearly darker than its paper."""
    dark = picture < 0.6 * cv2.dilate(picture, np.ones((15, 15), np.uint8))
    x, y, width, height = cv2.boundingRect(dark.view(np.uint8))
    return picture[y : y + height, x : x + width]


def dense_page(digits, lines, columns, rng):
    """A page of amounts in small writing, and its rows of texts. `digits` is as for `punctuated`."""
    rows = [[f"{rng.uniform(10, 99):.2f}" for _ in range(columns)] for _ in range(lines)]
    ink = np.zeros((40 * lines + 80, 160 * columns + 80), np.float32)
    for (line, column), text in np.ndenumerate(rows):
        cell = cv2.resize(
            punctuated(str(text), digits, rng), None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA
        )
        place = ink[40 + 40 * line :, 40 + 160 * column :][: len(cell), : cell.shape[1]]
        np.maximum(place, cell[:, : place.shape[1]], out=place)
    return photograph([ink], rng, ink.shape), rows


def decimal(rng):
    """From .05 to 999.99, a third of them with a comma and a tenth negative."""
    whole, mark = rng.integers(10 ** rng.integers(1, 4)), rng.choice([".", ".", ","])
    sign = "-" if rng.random() < 0.1 else ""
    return f"{sign}{whole if whole or mark == ',' else ''}{mark}{rng.integers(100):02}"


def whole(rng):
    return str(rng.integers(10, 10 ** rng.integers(2, 7)))


def date(rng):
    return rng.choice(["/", "/", "."]).join(map(str, rng.integers([1, 1, 10], [29, 13, 100])))
