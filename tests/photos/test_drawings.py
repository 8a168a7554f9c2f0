"""Writing is read alike at any size that fits the page's pad, and when it is cropped to its ink."""

import cv2
import numpy as np
import pytest

from benchmarks import scenes


def arc(x, y, across, down, start, stop):
    turns = np.radians(np.linspace(start, stop, 24))
    return np.column_stack([x + across * np.cos(turns), y - down * np.sin(turns)]).tolist()


PATHS = {
    0: arc(0.25, 0.5, 0.25, 0.5, 0, 360),
    1: [(0, 0), (0, 1)],
    2: [*arc(0.24, 0.25, 0.22, 0.25, 160, -35), (0, 1), (0.5, 1)],
    5: [(0.46, 0), (0.08, 0), *arc(0.21, 0.69, 0.26, 0.31, 130, -145)],
    7: [(0, 0), (0.5, 0), (0.18, 1)],
    9: [*arc(0.22, 0.24, 0.22, 0.24, 0, 360), (0.44, 1)],
}


def on_pad(text, height):
    def strokes_of(digit, height):
        return [height * np.array(PATHS[digit] + PATHS[digit][::-1])]

    return scenes.drawn(text, strokes_of, np.random.default_rng(0), height)


@pytest.mark.parametrize(
    ("text", "height"),
    [
        *(("12.50", height) for height in (70, 120, 200, 260)),
        *((text, height) for text in ("999", "7.5", "1.9", "11", "707") for height in (100, 250, 350)),
    ],
)
def test_a_drawing_is_read_at_any_size(reader, text, height):
    assert reader.read(on_pad(text, height)).text == text


@pytest.mark.parametrize("text", ["17", "71", "10", "121", "19", "1.5", "2701"])
@pytest.mark.parametrize("height", [80, 250])
def test_a_digit_at_the_edge_of_a_tight_crop_is_kept(reader, text, height):
    assert reader.read(scenes.cropped_to_ink(on_pad(text, height))).text == text


def test_a_bold_digit_at_the_edge_of_a_tight_crop_is_no_shadow(reader, write):
    bold = cv2.dilate(write("6"), np.ones((7, 7), np.uint8))
    fine = cv2.erode(write("9"), np.ones((3, 3), np.uint8))
    picture = scenes.cropped_to_ink((255 - 235 * np.hstack([bold, fine])).astype(np.uint8))
    assert reader.read(picture).text == "69"
