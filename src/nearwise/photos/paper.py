"""Take the paper, its colour, its shadows and its black margins out of a picture."""

import cv2
import numpy as np

from nearwise.photos.pixels import Box, Pixels, square, stroke_width

DARKEST_PAPER = 0.35
"""Noise in anything darker than this share of the brightest paper, such as a desk, is not amplified."""
BOLD_INK = 150
"""What takes more than this, of 255, from the paper's brightness is no grain of the paper."""
WIDEST_STROKE = 1 / 4
"""Anything wider than this share of the picture's shorter side is shadow."""
COLOUR = 0.7
"""How far a pixel's grey is moved from its brightness to its darkest channel. At 1, colour noise shows."""
YELLOW = 0.12
"""Yellow counts only this share as dark as other colours, since it is more often a highlighter than a pen."""
BLACK = 0.35
"""A black margin has less than this share of the paper's brightness."""
MARGIN = 0.4
"""A dark strip that lies against this share of a side is the edge of the page, unless the crop is tight."""


def page_within(picture: Pixels) -> Box:
    """The part of a picture inside a scanner's black margins, or inside a border of one flat colour."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    corner = np.atleast_1d(picture[0, 0])
    flat = cv2.inRange(picture, corner, corner)
    for own in (grey > BLACK * np.percentile(_sample(grey), 70), flat == 0):
        x, y, across, down = cv2.boundingRect(own.view(np.uint8))
        # The pixels along a margin are part margin, so they go with it.
        left, top = x + (x > 0), y + (y > 0)
        right, bottom = x + across - (x + across < width), y + down - (y + down < height)
        page = own[top:bottom, left:right]
        # A page fills its rectangle and has something on it, which neither ink nor one thick stroke does.
        if min(page.shape) > 16 and page.size < own.size and _sample(page).mean() > 0.65:
            sides = min(side.mean() for side in (page[0], page[-1], page[:, 0], page[:, -1]))
            if sides > 0.55 and np.ptp(grey[top + 4 : bottom - 4, left + 4 : right - 4]) > 15:
                return left, top, right - left, bottom - top
    return 0, 0, width, height


def reaches_frame(picture: Pixels) -> tuple[bool, bool]:
    """Whether the darker part of a picture reaches from side to side, and from top to bottom."""
    grey = grey_of(picture)
    _, _, width, height = cv2.boundingRect((grey < grey.min() / 2 + grey.max() / 2).view(np.uint8))
    return width > 0.9 * grey.shape[1], height > 0.9 * len(grey)


def grey_of(colours: Pixels) -> Pixels:
    """Grey in which ink of any colour but the paper's is dark."""
    if colours.ndim == 2:
        return colours
    paper = np.percentile(_sample(colours).reshape(-1, 3), 70, axis=0) + 1
    # A channel that the paper hardly reflects shows neither paper nor ink, so it is lifted out of the way.
    gains = np.minimum(paper.max() / paper, 1.6)
    red, green, blue = (
        cv2.convertScaleAbs(channel, alpha=gain, beta=paper.max() - gain * level)
        for channel, gain, level in zip(cv2.split(colours), gains, paper, strict=True)
    )
    darkest = cv2.min(cv2.min(red, green), cv2.addWeighted(blue, YELLOW, green, 1 - YELLOW, 0))
    return cv2.addWeighted(darkest, COLOUR, cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), 1 - COLOUR, 0)


def darkness(grey: Pixels, widest: float) -> tuple[Pixels, float]:
    """The share of the paper's brightness that each pixel lacks, of 255, and its spread on bare paper.

    No stroke is taken to be wider than `widest` pixels.
    """
    reach = round(min(max(min(grey.shape), 60) * WIDEST_STROKE, widest)) | 1
    if min(grey.shape) > 100:
        grey = np.asarray(cv2.GaussianBlur(grey, (3, 3), 0))
    # A closing fills in whatever is thinner than `reach`, yet follows the sharp edge of a shadow or a page.
    step = max(reach // 24, 1)
    brightest = cv2.dilate(grey, square(step))[step // 2 :: step, step // 2 :: step]
    coarse = _filled(brightest, reach // step | 1)
    paper = coarse
    if step > 1:
        # Where the paper's brightness changes within a step, only the full-size picture places the edge.
        near = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(4 * step + 1))
        paper = np.maximum(near, cv2.resize(cv2.erode(coarse, square(5)), grey.shape[::-1]))
    dimmest = max(round(DARKEST_PAPER * int(coarse.max())), 1)
    dark = cv2.divide(cv2.subtract(paper, grey), np.maximum(paper, dimmest), scale=255)
    # Faint ink may cover almost half of a picture, and bold ink more, so only the lighter pixels are paper.
    sample = _sample(dark)
    low, middle = np.percentile(sample[sample <= max(BOLD_INK, sample.min())], (16, 50))
    return _without_margins(np.maximum(dark, round(middle)) - round(middle)), float(middle - low)


def _sample(picture: Pixels) -> Pixels:
    return picture[:: max(len(picture) // 60, 1), :: max(picture.shape[1] // 60, 1)]


def _filled(grey: Pixels, reach: int) -> Pixels:
    """A closing that takes a dark area at the frame to go on outside it, if it is part of a shadow."""
    shadows = cv2.erode(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(reach)), square(reach), iterations=4)
    padded = cv2.copyMakeBorder(np.maximum(grey, shadows), reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    padded[reach:-reach, reach:-reach] = grey
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square(reach))[reach:-reach, reach:-reach]


def _without_margins(dark: Pixels) -> Pixels:
    """`dark` without the strips along its sides that are the edge of the page."""
    margins, shade = np.zeros_like(dark), 0.0
    for quarters in range(4):
        side, margin = np.rot90(dark, quarters), np.rot90(margins, quarters)
        length = round(MARGIN * side.shape[1]) | 1
        edge = cv2.morphologyEx(
            side[:2].max(axis=0)[None], cv2.MORPH_OPEN, np.ones((1, length), np.uint8), borderValue=0
        )[0]
        if (own := int(edge.max())) > 30:
            near = side[1 : len(side) // 3 + 2] > own // 2
            depths = np.logical_and.accumulate(near).sum(axis=0, dtype=np.uint16)[None]
            # A stroke that runs into the margin is narrow, so an opening leaves it out.
            depths = cv2.morphologyEx(depths, cv2.MORPH_OPEN, np.ones((1, length), np.uint8))
            margin[(np.arange(len(side))[:, None] <= depths) & (edge > own // 2)] = 1
            shade = max(shade, own)
    if not shade:
        return dark
    rest = dark * (1 - cv2.dilate(margins, square(5)))
    if rest.max() < 30:
        return dark if margins.mean() > 0.25 else np.asarray(rest)  # a lone 1 is all margin in a tight crop
    # So may other strokes be, but they are like the rest of the writing, which then is as tall as they
    # are, or reaches across the frame.
    writing = (rest > rest.max() // 2).view(np.uint8)
    _, _, width, height = cv2.boundingRect(writing)
    alike = shade < 1.4 * rest.max() and stroke_width(255 * margins) < 2 + 2 * stroke_width(255 * writing)
    _, _, across, down = cv2.boundingRect(margins)
    reaching = max(width / dark.shape[1], height / len(dark)) > 0.6 or across < down < 1.2 * height
    return dark if alike and reaching else np.asarray(rest)
