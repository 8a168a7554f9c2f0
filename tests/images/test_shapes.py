import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from nearwise import InputError
from nearwise.images import poses
from nearwise.images.directions import edge_sums
from nearwise.images.ink import ink_of
from nearwise.images.shapes import LENGTH, VIEWS, shapes_of
from nearwise.models.sample import sample_digits
from nearwise.runtime.pool import threads


@pytest.fixture(scope="module")
def digits():
    return sample_digits().features.values[::25].reshape(-1, 28, 28)


def apart(these, those, views=VIEWS):
    return np.linalg.norm(shapes_of(these, views) - shapes_of(those, views).astype(float), axis=1) / LENGTH


def test_features_are_those_that_saved_models_hold(digits):
    """If this fails, model files made before the change would be compared with other features."""
    assert hashlib.sha256(shapes_of(digits).tobytes()).hexdigest()[:16] == "e7567934693d8ff0"


def test_features_depend_on_the_picture_alone(digits):
    digits = digits.copy()
    digits[70::7] |= np.random.default_rng(0).integers(0, 256, (28, 28), np.uint8)  # scenes among them
    together = shapes_of(digits)
    with threads(1):
        assert np.array_equal(shapes_of(digits[::-3]), together[::-3])
    assert np.array_equal(shapes_of(np.asfortranarray(digits)), together)
    assert all(np.array_equal(shapes_of(digits[[i]])[0], together[i]) for i in range(0, 200, 9))


@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, max_side=12)))
def test_any_picture_has_features_of_one_length_unless_it_is_blank(pictures):
    lengths = np.linalg.norm(shapes_of(pictures).astype(float), axis=1)
    blank = np.ptp(pictures, axis=(1, 2)) == 0
    assert not lengths[blank].any()
    assert ((lengths[~blank] > 0.5 * LENGTH) & (lengths[~blank] < 1.02 * LENGTH)).all()


@given(arrays(np.uint8, (3, 9, 7), elements=st.sampled_from([0, 100, 255])))
def test_a_negative_has_the_same_features(pictures):
    assert np.array_equal(shapes_of(255 - pictures), shapes_of(pictures))


@pytest.mark.parametrize(
    "recode",
    [
        lambda x: x / 255,
        lambda x: x / 127.5 - 1,
        lambda x: x.astype(np.uint16) * 257,
        lambda x: (x.astype(np.int16) - 128).astype(np.int8),
        lambda x: x.astype(np.int64) + 10**12,
        lambda x: x.astype(np.float16),
        lambda x: (x - 127.5) * 1.4e306,
        lambda x: x * 1e-300,
    ],
)
def test_the_range_of_values_does_not_matter(digits, recode):
    assert apart(recode(digits), digits).max() < 0.01


def test_booleans_are_black_and_white(digits):
    assert np.array_equal(shapes_of(digits > 127), shapes_of((digits > 127) * 255))


def test_the_upright_view_ignores_place_size_and_slant_and_the_framed_view_keeps_them(digits):
    upright, framed = ([view._replace(percent=100)] for view in VIEWS)
    roomy = np.pad(digits, ((0, 0), (8, 8), (8, 8))).astype(float)
    moved = np.roll(roomy, (7, -7), (1, 2))
    larger = ndimage.zoom(digits.astype(float), (1, 1.6, 1.6), order=1)
    slanted = ndimage.affine_transform(roomy, [[1, 0, 0], [0, 1, 0], [0, 0.3, 1]], (0, 0, -6.6), order=1)
    assert apart(moved, roomy, upright).max() < 0.01
    for changed in (moved, larger, slanted):
        assert np.median(apart(changed, roomy, upright)) < 0.17
        assert np.median(apart(changed, roomy, framed)) > 0.22


def test_shade_and_grain_do_not_move_the_pose(digits):
    roomy = np.pad(digits, ((0, 0), (20, 4), (4, 20))).astype(float)
    shaded = roomy + np.arange(52) + np.random.default_rng(0).normal(0, 8, roomy.shape)
    clean, soiled = (poses.upright(ink_of(each), np.array([-0.5, 0.5])) for each in (roomy, shaded))
    assert np.median(np.abs(clean.xs - soiled.xs)) < 0.5


def test_a_scene_keeps_its_frame():
    ink, points = ink_of(np.random.default_rng(0).random((20, 30, 30))), np.linspace(-0.5, 0.5, 9)
    assert np.allclose(poses.upright(ink, points), poses.framed(ink, points))


def test_a_thin_line_in_a_large_picture_is_never_stepped_over():
    pictures = np.zeros((40, 600, 500), np.uint8)
    pictures[np.arange(40), :, np.arange(230, 270)] = 255
    ink = ink_of(pictures)
    strip = poses.draw(ink, poses.framed(ink, (np.arange(30) - 14.5) / 25))
    assert strip[15].sum(axis=1) == pytest.approx(np.full(40, 25 / 500), rel=0.001)


def test_thick_ink_and_cropped_ink_are_still_ink():
    thick = np.pad(np.ones((14, 14)), 1)
    ring = np.pad(np.zeros((14, 14)), 1, constant_values=1)
    ring[:2, :2] = ring[:2, -2:] = ring[-2:, :2] = ring[-2:, -2:] = 0
    pictures = np.stack([thick, ring])
    assert np.array_equal(ink_of(7 - 3 * pictures)[:, 1:-1, 1:-1], pictures)


def test_edge_sums_are_those_of_the_plain_formula():
    strip = np.random.default_rng(0).random((22, 3, 22), np.float32)
    canvases = strip.transpose(1, 0, 2).astype(float)
    down, across = (np.stack([ndimage.sobel(one, axis)[1:-1, 1:-1] for one in canvases]) for axis in (0, 1))
    strength, angle = np.hypot(down, across), np.arctan2(down, across)
    step = 2 * np.pi / 8
    away = np.abs(np.angle(np.exp(1j * (angle - step * np.arange(8)[:, None, None, None]))))
    parts = strength / np.sqrt(strength + 0.2) * np.sin(np.maximum(step - away, 0)) / np.sin(step)
    offsets = ((np.arange(20) + 0.5) / 5 - np.arange(4)[:, None] - 0.5) / 0.45
    windows = np.maximum(np.exp(-0.5 * offsets**2) - 0.02, 0)
    expected = np.einsum("diyx,ry,cx->icdr", parts, windows, windows).reshape(3, -1)
    assert edge_sums(strip, 8, 4) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gap_is_named(digits, bad):
    pictures = digits.astype(float)
    pictures[130, 4, 6] = bad
    with pytest.raises(InputError, match="Row 131, pixel 5 down and 7 across"):
        shapes_of(pictures)
