"""The real pictures that the reader is measured on, and which of them were set aside while it was tuned."""

import csv
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA

SINGLES = (
    "single-paint-hwd1000",
    "single-phone-gbaonr",
    "single-phone-large-huang",
    "single-phone-ruled-theraven",
)
LARGE = "single-phone-large-ngcthc"
EVERYDAY = ("strings-own-lucksoft", "strings-own-sadeghi", "strings-phone-duy")
CHEQUES = "strings-orand-car-a"
SHEET = DATA / "photos" / "sheet-rainfall" / "sheet.jpg"
WEATHER = DATA / "photos" / "sheet-weather" / "handwritten.jpg"


def recogniser_file():
    """The copy of PP-OCRv6's small recogniser in the rapidocr wheel, which needs no download."""
    return Path(distribution("rapidocr").locate_file("rapidocr/models/PP-OCRv6_rec_small.onnx"))


def third_aside(count):
    """Which of `count` things are set aside: a third, drawn with a fixed seed."""
    return np.random.default_rng(0).permutation(count) < round(count / 3)


def photos(folder):
    """Each picture of a set: its path, its text, and whether it is set aside."""
    with (DATA / "photos" / folder / "truth.csv").open(encoding="utf-8") as file:
        listed = sorted((row["file"], row["text"]) for row in csv.DictReader(file))
    if folder == LARGE:
        aside = third_aside(len(listed))
    elif folder.startswith("strings"):
        aside = np.arange(len(listed)) % 2 == 1
    else:
        whole = folder in ("single-paint-hwd1000", "single-phone-large-huang")
        aside = [whole or name.startswith("writer-c") for name, _ in listed]
    return [
        (DATA / "photos" / folder / name, text, kept)
        for (name, text), kept in zip(listed, aside, strict=True)
    ]


def cases(*folders, aside=True):
    """Paths and texts of the pictures set aside, or of the others."""
    return [(path, text) for folder in folders for path, text, kept in photos(folder) if kept == aside]


def swiss(*, aside=True):
    """The pictures and labels of each writer set aside, or of each of the others."""
    digits = dict(np.load(DATA / "other-digits" / "swiss" / "swiss.npz"))
    writers = np.unique(digits["writers"])
    own = (digits["writers"] == writer for writer in writers[third_aside(len(writers)) == aside])
    return [(digits["pictures"][rows], digits["labels"][rows]) for rows in own]


def weather():
    """The text and the left, top, right and bottom of 71 cells, all set aside."""
    with WEATHER.with_name("truth.csv").open(encoding="utf-8") as file:
        return [(text, list(map(int, sides))) for text, *sides in list(csv.reader(file))[1:]]


def rainfall():
    """The sheet's twelve rows of ten values, and which rows are set aside."""
    rows = [line.split() for line in SHEET.with_name("truth.txt").read_text().splitlines()]
    return rows, third_aside(len(rows))
