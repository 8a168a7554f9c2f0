"""Pictures of writing with a known text, composed from MNIST digits: for the benchmark and the tests."""

import cv2
import numpy as np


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
