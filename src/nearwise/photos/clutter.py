"""Erase what is not writing: dust, blobs, dotted grids, bindings, underlines, the remains of rules."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from nearwise.photos.pixels import (
    FILLS,
    SOLID,
    Flags,
    Floats,
    Pixels,
    at_frame,
    marks_of,
    nearest,
    square,
    typical,
)

MOST_MARKS = 20_000
"""Only the largest marks of a picture are looked at, which bounds the time spent on texture."""
SMALLEST = 9
"""Writing lower than this many pixels cannot be read."""
DOT, CLOSE, WIDEST_PITCH = 0.35, 0.8, 1.6
"""In sizes of the writing: the largest dot, and the furthest apart in a dotted line and in a grid."""
FAINT_DOT = 0.5
"""A dot with less than this share of the darkness of the writing beside it is dust."""
BOLD = 2.5
"""A blob this many pens thick is a punched hole; if it is pale or at the frame, a shadow or a finger."""
RINGS, AT_SIDE, RING = 6, 0.2, 0.012
"""A binding has this many rings. They are within this share of the picture from a side, and this large."""
OPEN = 0.15
"""A ring drawn by hand may lack this share of its length."""
ON_RULE = 0.85
"""A mark with this share of its pixels on a rule is what is left of that rule."""


@dataclass(frozen=True, eq=False)
class _Marks:
    """Measures of the largest connected marks."""

    owners: Pixels
    """For each pixel, the label of its mark."""
    labels: Pixels
    stats: Pixels
    """Left, top, width, height and area."""
    centres: Floats
    outlines: Pixels
    """The length of each one's outline."""
    peaks: Pixels
    """The darkest pixel of each."""
    ruled: Floats
    """The share of each that lies on a rule and is hardly darker."""

    @classmethod
    def of(cls, ink: Pixels, dark: Pixels, rules: Pixels) -> Self:
        solid = (ink > SOLID).view(np.uint8)
        owners, stats, centres = marks_of(ink)
        labels = 1 + np.argsort(-stats[1:, 4], kind="stable")[:MOST_MARKS]
        inked = np.flatnonzero(solid)
        own, peaks = owners.take(inked), np.zeros(len(stats), np.uint8)
        np.maximum.at(peaks, own, dark.take(inked))
        edge = cv2.erode(solid, square(3), borderValue=0).take(inked) == 0
        on_rule = 1.4 * rules.take(inked) > dark.take(inked)
        outlines, ruled = (np.bincount(own, flags, len(stats))[labels] for flags in (edge, on_rule))
        stats = stats[labels]
        return cls(owners, labels, stats, centres[labels], outlines, peaks[labels], ruled / stats[:, 4])

    @property
    def sizes(self) -> Pixels:
        return np.asarray(self.stats[:, 2:4].max(axis=1))


def without_clutter(ink: Pixels, dark: Pixels, rules: Pixels) -> Pixels:
    """The ink without clutter. It was made from the darkness `dark`, from which `rules` were erased."""
    marks = _Marks.of(ink, dark, rules)
    if not len(marks.labels):
        return ink
    clutter = (marks.ruled > ON_RULE) | _binding(marks) | _blobs(marks)
    clutter |= np.isin(marks.labels, _frames(ink, marks.owners))
    clutter |= _stray_dots(marks, ~clutter) | _underlines(marks)
    if not clutter.any():
        return ink
    erased = np.isin(marks.owners, marks.labels[clutter], kind="table").view(np.uint8)
    return np.asarray(ink * (1 - cv2.dilate(erased, square(3))))


def _frames(ink: Pixels, marks: Pixels) -> list[int]:
    """Marks that enclose writing: the boxes of a form, a ring around a number, the outline of a note."""
    solid = (ink > SOLID).view(np.uint8)
    for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hull = cv2.convexHull(outline)
        sides = np.linalg.norm(hull - np.roll(hull, 1, axis=0), axis=2)
        if sides.max() < OPEN * sides.sum():
            cv2.polylines(solid, [hull], isClosed=True, color=1)
    outlines, tree = cv2.findContours(solid, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    frames = []
    for outline, parent in zip(outlines, tree[0, :, 3] if outlines else (), strict=True):
        if parent >= 0 and tree[0, parent, 3] >= 0:
            outer = outlines[tree[0, parent, 3]]
            frame, inside = (marks[tuple(points[:, 0, ::-1].T)].max() for points in (outer, outline))
            height, (_, _, across, down) = cv2.boundingRect(outline)[3], cv2.boundingRect(outer)
            roomy = across * down > 6 * cv2.contourArea(outer) - 6 * cv2.contourArea(outlines[parent])
            least = (0.1 if roomy and across > down else 0.35) * down
            if frame != inside and height >= SMALLEST and height > least:
                frames.append(frame)
    return frames


def _blobs(marks: _Marks) -> Flags:
    """Marks far thicker than the pen: punched holes, shadows and fingers."""
    stats, widths = marks.stats, 2 * marks.stats[:, 4] / marks.outlines
    pen = typical(widths, marks.outlines * np.where(marks.sizes > 4 * widths, 1, 0.01), 0.4)
    outer = at_frame(stats, marks.owners.shape).any(axis=1)
    outer &= stats[:, 3] < FILLS * len(marks.owners)  # in a close crop, every digit touches the frame
    pale = marks.peaks < 0.7 * marks.peaks.max()
    return np.asarray((widths > BOLD * pen + 1) & (outer | pale | (marks.sizes < 3 * widths)))


def _underlines(marks: _Marks) -> Flags:
    """Flat strokes just under upright marks and wider than them. Under a wide one, it may be a turned 1."""
    left, top, width, height, area = marks.stats.T
    flat = (width > 4 * height) & (width > 12)
    found = np.zeros_like(flat)
    for mark in np.flatnonzero(flat):
        gaps = top[mark] - top - height
        over = (np.abs(left + width / 2 - left[mark] - width[mark] / 2) < width[mark] / 2) & ~flat
        over &= (gaps > 0.04 * height) & (gaps < 0.5 * height) & (area > area[mark] / 8)
        found[mark] = over.any() and (width[over] < np.minimum(height[over], width[mark] / 1.2)).mean() > 0.5
    return np.asarray(found)


def _stray_dots(marks: _Marks, kept: Flags) -> Flags:
    """Dots that are fainter than the stroke nearest to them, or that repeat as printed ones do."""
    stats, sizes, stray = marks.stats, marks.sizes, np.zeros_like(kept)
    strokes = kept & (stats[:, 4] < 0.45 * sizes**2) & (sizes > 6)
    if not strokes.any():
        return stray
    bulk = np.minimum(sizes, 2 * stats[:, 2:4].min(axis=1)) ** 2
    writing = typical(sizes[strokes], bulk[strokes], 0.3)
    dots = sizes < DOT * writing
    if not dots.any():
        return stray
    places, own = marks.centres[dots], sizes[dots]
    beside = nearest(places, marks.centres[strokes], 1)[:, 0]
    faint = marks.peaks[dots] < FAINT_DOT * marks.peaks[strokes][beside]
    # Far apart, they may be the points of a column of amounts, unless they also run across it.
    grid = _evenly_spaced(places, own, WIDEST_PITCH * writing, ways=2)
    if (printed := grid | _evenly_spaced(places, own, CLOSE * writing)).any():
        peaks, near = marks.peaks[dots][printed], nearest(places[printed], places[printed], 5)
        printed[printed] = peaks < 1.3 * np.median(peaks[near], axis=1)  # the pen's are darker than the rest
    stray[dots] = faint | printed
    return stray


def _evenly_spaced(centres: Floats, sizes: Pixels, widest: float, ways: int = 1) -> Flags:
    """Which marks are in an evenly spaced row of three alike. With two `ways`, two such rows must cross."""
    found = np.zeros(len(centres), np.bool_)
    if len(centres) < 3:
        return found
    places = (centres @ (1, 1j)).astype(np.complex64)
    near = nearest(centres, centres, 6)
    steps = places[near] - places[:, None]
    lengths = np.abs(steps)
    alike = np.abs(sizes[near] - sizes[:, None]) <= 2 + 0.4 * sizes[:, None]
    alike &= (lengths > 1) & (lengths < widest)
    opposite = np.abs(steps[:, :, None] + steps[:, None]) < 1 + 0.08 * lengths[:, :, None]
    ends = (opposite & alike[:, :, None] & alike[:, None]).any(axis=2)
    ends[ends.sum(axis=1) < 2 * ways] = False
    found[near[ends]] = found[ends.any(axis=1)] = True
    return found


def _binding(marks: _Marks) -> Flags:
    """The rings of a binding, which are identical marks along most of one side, and all in line with them."""
    shape, measures = marks.owners.shape, marks.stats[:, 2:5]
    places = marks.centres / shape[::-1]
    for axis, side in ((0, 0), (0, 1), (1, 0), (1, 1)):
        near = np.abs(places[:, axis] - side) < AT_SIDE
        near &= marks.sizes > RING * max(shape)
        if near.sum() < RINGS:
            continue
        usual = np.array([typical(measure, measures[near, 2], 0.5) for measure in measures[near].T])
        rings = np.flatnonzero(near & (np.abs(measures - usual) <= 2 + 0.2 * usual).all(axis=1))
        rings = rings[_evenly_spaced(marks.centres[rings], measures[rings, 0], max(shape) / RINGS)]
        # A column of one digit is regular too, but a ring is solid, or reaches in from the side.
        reach, breadth, area = usual[axis], usual[1 - axis], usual[2]
        solid = area > 0.55 * reach * breadth and min(reach, breadth) > 0.5 * max(reach, breadth)
        reaching = reach > (1.1 if axis == 0 else 2) * breadth and breadth > 0.2 * reach
        if (solid or reaching) and len(rings) >= RINGS and np.ptp(places[rings, 1 - axis]) > 0.65:
            beside = np.abs(marks.centres[:, axis] - np.median(marks.centres[rings, axis])) < reach
            if not beside.all():
                return np.asarray(beside)
    return np.zeros(len(places), np.bool_)
