"""Reading photos: how fast, and how often exactly right. Run as a module, it prints the accuracy."""

import csv
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import nearwise
from benchmarks import scenes
from benchmarks.harness import DATA, Row, best, mnist

CROPS = 200
COMPOSED = 1000
EVERYDAY = ("strings-own-lucksoft", "strings-own-sadeghi", "strings-phone-duy")


def photos(folder):
    """Each picture of a set: its path, its text, and whether it was set aside while the reader was tuned."""
    with (DATA / "photos" / folder / "truth.csv").open(encoding="utf-8") as file:
        listed = sorted((row["file"], row["text"]) for row in csv.DictReader(file))
    for position, (name, text) in enumerate(listed):
        writer = name.startswith("writer-c") or folder in ("single-paint-hwd1000", "single-phone-large-huang")
        yield (
            DATA / "photos" / folder / name,
            text,
            position % 2 == 1 if folder.startswith("strings") else writer,
        )


def set_aside(*folders):
    return [(path, text) for folder in folders for path, text, aside in photos(folder) if aside]


def composed(count, touching):
    """From the odd-numbered test digits; the even ones were tuned on."""
    _, _, pixels, labels = mnist()
    return list(scenes.strings(pixels[1::2], labels[1::2], count, touching))


def accuracy():
    singles = sorted(path.name for path in (DATA / "photos").glob("single-*"))
    sets = {
        **{folder: (set_aside(folder), {}) for folder in singles},
        "everyday strings": (set_aside(*EVERYDAY), {}),
        "everyday strings, with those tuned on": (
            [row[:2] for folder in EVERYDAY for row in photos(folder)],
            {},
        ),
        "cheque amounts": (set_aside("strings-orand-car-a"), {}),
        "composed, none touching": (composed(COMPOSED, 0), {}),
        "composed, a fifth touching": (composed(COMPOSED, 0.2), {}),
        "composed, a fifth touching, length 5": (composed(COMPOSED, 0.2), {"length": 5}),
    }
    for name, (cases, options) in sets.items():
        if cases:
            readings = nearwise.read([picture for picture, _ in cases], **options).images
            right = np.array(
                [reading.text == text for reading, (_, text) in zip(readings, cases, strict=True)]
            )
            sure = np.array([reading.confidence >= 0.9 for reading in readings])
            yield (
                f"{name}: {right.sum()} of {len(right)} exact ({right.mean():.1%}); "
                f"with confidence from 0.9, {right[sure].sum()} of {sure.sum()}"
            )


def rows():
    rng = np.random.default_rng(0)
    _, _, pixels, labels = mnist()
    with tempfile.TemporaryDirectory() as scratch:
        folder, large = Path(scratch, "crops"), Path(scratch, "large.jpg")
        folder.mkdir()
        for number, (picture, _) in enumerate(composed(CROPS, 0.2)):
            Image.fromarray(picture).save(folder / f"{number}.png")
        line = scenes.write(pixels[1:10:2], rng, scale=8)
        page = scenes.photograph([line], rng, (3024, 4032), rules=0.3, pitch=240, shadow=0.4, tilt=3)
        Image.fromarray(cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)).save(large, quality=92)

        text = nearwise.read(large).text
        seconds = best(lambda: nearwise.read(folder), runs=3, patience=10)
        yield Row(
            f"Read {CROPS} five-digit crops, a fifth touching",
            seconds,
            remark=f"{CROPS / seconds:.0f} a second",
        )
        verdict = "right" if text == "".join(map(str, labels[1:10:2])) else "wrong"
        yield Row(
            "Read a 12-megapixel JPEG, ruled and in shadow",
            best(lambda: nearwise.read(large)),
            remark=verdict,
        )


if __name__ == "__main__":
    for line in accuracy():
        print(line, flush=True)
