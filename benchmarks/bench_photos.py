"""Reading photos: how fast, and how often exactly right. Run as a module, it prints the accuracy."""

import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import nearwise
from benchmarks import photo_sets, scenes
from benchmarks.harness import Row, best, mnist
from benchmarks.photo_sets import CHEQUES, EVERYDAY, LARGE, SHEET, SINGLES, WEATHER, cases, swiss
from benchmarks.processes import NEARWISE, run
from benchmarks.retakes import RETAKES, turn
from nearwise.photos.photo import Photo
from nearwise.photos.recogniser import ROWS, Recogniser

CROPS = 200
COMPOSED = 1000
WITH_OCR = 200
"""The second reader gets this many pictures of each composed set."""
PAD_HEIGHTS = (70, 100, 200, 280, 360)
SPECKS = (0, 0.5, 0.75, 0.9)
"""Widths of a stray dot, in pens. At 1 it is a point."""


def unmarked(text):
    return re.sub("[.,'/-]", "", text)


def scored(pairs, *, digits_only=False, **options):
    """The readings of pictures, and whether each gives its text. A cheque's truth has no marks."""
    readings = nearwise.read([picture for picture, _ in pairs], **options).images
    texts = [unmarked(reading.text) if digits_only else reading.text for reading in readings]
    return readings, np.equal(texts, [text for _, text in pairs])


def composed(count, touching, *, aside=True, length=5):
    """Strings of MNIST's odd-numbered test digits, which are set aside, or of the even-numbered ones."""
    _, _, pixels, labels = mnist()
    return list(
        scenes.strings(pixels[int(aside) :: 2], labels[int(aside) :: 2], count, touching, length=length)
    )


def amounts(count, form, *, aside=True, speck=None):
    return list(scenes.amounts(swiss(aside=aside), count, form, speck=speck))


def drawings(count, height, *, aside=True):
    _, _, pixels, labels = mnist()
    return list(scenes.drawn_amounts(pixels[int(aside) :: 2], labels[int(aside) :: 2], count, height))


def cropped(pairs):
    return [(scenes.cropped_to_ink(picture), text) for picture, text in pairs]


def sheet_cells(**options):
    """Which of the rainfall sheet's values are exact, and how sure each is.

    The table that is read also holds headings, so the truth is laid over it where most cells agree.
    """
    truth, _ = photo_sets.rainfall()
    (reading,) = nearwise.read(SHEET, **options).images
    table = np.pad(np.array(reading.table()), 12, constant_values="")
    confidence = np.zeros(table.shape)
    for number in reading.numbers:
        confidence[number.line + 11, number.column + 11] = number.confidence
    texts, confidences = (
        np.lib.stride_tricks.sliding_window_view(each, (12, 10)) for each in (table, confidence)
    )
    right = texts == np.array(truth)
    best = np.unravel_index(right.sum(axis=(2, 3)).argmax(), right.shape[:2])
    return right[best], confidences[best]


def weather_cells(**options):
    """Which of the weather sheet's cells hold their number and no other, and how sure each is."""
    numbers = nearwise.read(WEATHER, **options).images[0].numbers
    middles = np.array([np.add(number.box[:2], np.divide(number.box[2:], 2)) for number in numbers])
    right, confidence = [], []
    for text, sides in photo_sets.weather():
        own = [
            numbers[at] for at in np.flatnonzero(((middles > sides[:2]) & (middles < sides[2:])).all(axis=1))
        ]
        right.append([number.text for number in own] == [text])
        confidence.append(max((number.confidence for number in own), default=0))
    return np.array(right), np.array(confidence)


def recognised(pairs, *, digits_only):
    """Whether the recogniser alone, given each whole picture, gives its text."""
    recogniser, right = Recogniser(photo_sets.recogniser_file()), []
    for picture, text in pairs:
        colours = Photo.open(picture, "picture").page.colours
        size = round(ROWS * colours.shape[1] / len(colours)), ROWS
        texts, _ = recogniser.read(cv2.resize(colours, size, interpolation=cv2.INTER_AREA))
        best = max(texts, key=texts.get)
        right.append((unmarked(best) if digits_only else best) == text)
    return np.array(right)


def opened(path):
    """A picture as RGB bytes, at no more than 1,000 pixels, so that retaking it is quick."""
    with Image.open(path) as picture:
        picture.thumbnail((1000, 1000))
        return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))


def invariance(pairs):
    """For each way of retaking, whether each picture that was read right is still read right."""
    pictures = [(opened(path), text) for path, text in pairs]
    readings, right = scored(pictures, digits_only=True)
    boxed = [(*pictures[at], readings[at].numbers[0].box) for at in np.flatnonzero(right)]
    for retake in RETAKES:
        rng = np.random.default_rng(0)
        asked = [case for case in boxed if not (retake is turn and case[1] in ("6", "9"))]
        retaken = [(retake(picture, box, rng), text) for picture, text, box in asked]
        yield retake.__name__, scored(retaken, digits_only=len(asked[0][1]) > 1)[1]


def share(flags):
    return f"{np.sum(flags)} of {np.size(flags)} ({np.mean(flags):.1%})"


def line(name, right, confidence):
    return f"{name}: {share(right)} exact; with confidence from 0.9, {share(right[confidence >= 0.9])}"


def measured(pairs, **options):
    readings, right = scored(pairs, **options)
    return right, np.array([reading.confidence for reading in readings])


def picture_sets():
    """The real pictures that are set aside, and those made from digits that are."""
    real = {
        "single digits": cases(*SINGLES, LARGE),
        "everyday strings": cases(*EVERYDAY),
        "cheque amounts": cases(CHEQUES),
    }
    made = {
        "Swiss digits": [
            (picture, str(label)) for own in swiss() for picture, label in list(zip(*own, strict=True))[::7]
        ],
        "composed, none touching": composed(COMPOSED, 0),
        "composed, a fifth touching": composed(COMPOSED, 0.2),
        "decimal amounts": amounts(500, scenes.decimal),
        "whole numbers": amounts(500, scenes.whole),
        "dates": amounts(200, scenes.date),
    }
    return real, made


def sheets(**options):
    right, confidence = sheet_cells(**options)
    aside = photo_sets.rainfall()[1]
    yield line("rainfall sheet", right, confidence)
    yield line("its rows set aside", right[aside], confidence[aside])
    yield line("weather sheet", *weather_cells(**options))


def specks(**options):
    for pens in SPECKS:
        pairs = amounts(200, scenes.whole, speck=pens)
        yield line(f"whole numbers with a speck of {pens} pens", *measured(pairs, **options))


def built_in():
    real, made = picture_sets()
    for name, pairs in (real | made).items():
        yield line(name, *measured(pairs, digits_only=name == "cheque amounts"))
    yield line(
        "composed, a fifth touching, length 5", *measured(made["composed, a fifth touching"], length=5)
    )
    yield from sheets()
    yield from specks()
    pairs = composed(500, 0, length=2)
    yield line("two digits", *measured(pairs))
    for name, own in (
        ("two digits", pairs),
        *((name, made[name]) for name in ("whole numbers", "decimal amounts")),
    ):
        yield line(f"{name}, cropped to their ink", *measured(cropped(own)))
    for height in PAD_HEIGHTS:
        readings, right = scored(pairs := drawings(200, height), rotate=0)
        points = [
            one.text.find(".") == text.find(".") for one, (_, text) in zip(readings, pairs, strict=True)
        ]
        confidence = np.array([reading.confidence for reading in readings])
        yield f"{line(f'drawn {height} pixels tall', right, confidence)}; point in place, {share(points)}"


def with_ocr():
    real, made = picture_sets()
    model, totals = photo_sets.recogniser_file(), []
    for name, pairs in (real | {name: pairs[:WITH_OCR] for name, pairs in made.items()}).items():
        digits_only = name == "cheque amounts"
        right, confidence = measured(pairs, digits_only=digits_only, ocr_model=model)
        totals.append((right, alone := recognised(pairs, digits_only=digits_only)))
        yield f"{line(name, right, confidence)}; the recogniser alone, {share(alone)}"
    yield "all of these: {}; the recogniser alone, {}".format(*map(share, np.hstack(totals)))
    yield from sheets(ocr_model=model)
    yield from specks(ocr_model=model)


def retaken():
    for kind, pairs in (("digits", cases(*SINGLES, LARGE)), ("strings", cases(*EVERYDAY, CHEQUES))):
        for name, kept in invariance(pairs):
            yield f"{kind} still right after {name}: {share(kept)}"


def rows():
    rng = np.random.default_rng(0)
    _, _, pixels, labels = mnist()
    with tempfile.TemporaryDirectory() as scratch:
        folder, large = Path(scratch, "crops"), Path(scratch, "large.jpg")
        folder.mkdir()
        for number, (picture, _) in enumerate(composed(CROPS, 0.2)):
            Image.fromarray(picture).save(folder / f"{number}.png")
        ink = scenes.write(pixels[1:10:2], rng, scale=8)
        page = scenes.photograph([ink], rng, (3024, 4032), rules=0.3, pitch=240, shadow=0.4, tilt=3)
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
        crop, cache = folder / "0.png", Path(scratch, "kernels")
        first, later = (run(*NEARWISE, "read", crop, runs=runs, NUMBA_CACHE_DIR=cache) for runs in (1, 3))
        yield Row(
            "`read` of one crop, whole process", later.seconds, remark=f"first run {first.seconds:.1f} s"
        )
    yield Row("Read a 9-megapixel sheet of figures", best(lambda: nearwise.read(SHEET), runs=2))
    digits = [pixels[labels == digit].reshape(-1, 28, 28) for digit in range(10)]
    for lines, columns in ((25, 10), (50, 20)):
        page, _ = scenes.dense_page(digits, lines, columns, rng)
        yield Row(f"Read a page of {lines * columns:,} amounts", best(partial(nearwise.read, page), runs=2))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (built_in, with_ocr, retaken)}
    for name in sys.argv[1:] or parts:
        for figures in parts[name]():
            print(f"{name}, {figures}", flush=True)
