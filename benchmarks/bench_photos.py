"""Reading photos: how fast, and how often exactly right. Run as a module, it prints the accuracy."""

import re
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

import nearwise
from benchmarks import photo_sets, scenes
from benchmarks.harness import Row, best, mnist
from benchmarks.photo_sets import CHEQUES, EVERYDAY, LARGE, SHEET, SINGLES, cases, swiss
from benchmarks.processes import NEARWISE, run
from benchmarks.retakes import RETAKES, turn

CROPS = 200
COMPOSED = 1000


def unmarked(text):
    return re.sub("[.,'/-]", "", text)


def scored(pairs, *, digits_only=False, **options):
    """The readings of pictures, and whether each gives its text. A cheque's truth has no marks."""
    readings = nearwise.read([picture for picture, _ in pairs], **options).images
    texts = [unmarked(reading.text) if digits_only else reading.text for reading in readings]
    return readings, np.equal(texts, [text for _, text in pairs])


def composed(count, touching, *, aside=True):
    """From the odd-numbered test digits, which are set aside, or from the even ones."""
    _, _, pixels, labels = mnist()
    return list(scenes.strings(pixels[int(aside) :: 2], labels[int(aside) :: 2], count, touching))


def amounts(count, form, *, aside=True):
    return list(scenes.amounts(swiss(aside=aside), count, form))


def sheet_cells():
    """Which of the rainfall sheet's values are exact, with its table laid on the truth where most agree."""
    truth, _ = photo_sets.rainfall()
    table = np.pad(np.array(nearwise.read(SHEET).images[0].table()), 12, constant_values="")
    windows = np.lib.stride_tricks.sliding_window_view(table, np.shape(truth)) == np.array(truth)
    return max(windows.reshape(-1, *np.shape(truth)), key=np.sum)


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


def accuracy():
    swiss_digits = [
        (picture, str(label)) for own in swiss() for picture, label in list(zip(*own, strict=True))[::7]
    ]
    real = {
        **{folder: scored(cases(folder)) for folder in (*SINGLES, LARGE)},
        "everyday strings": scored(cases(*EVERYDAY)),
        "cheque amounts": scored(cases(CHEQUES), digits_only=True),
    }
    made = {
        "Swiss digits": scored(swiss_digits),
        "composed, none touching": scored(composed(COMPOSED, 0)),
        "composed, a fifth touching": scored(composed(COMPOSED, 0.2)),
        "decimal amounts": scored(amounts(500, scenes.decimal)),
        "whole numbers": scored(amounts(500, scenes.whole)),
        "dates": scored(amounts(200, scenes.date)),
    }
    totals = {
        name: (sum((readings for readings, _ in sets), ()), np.hstack([right for _, right in sets]))
        for name, sets in (("all photos", real.values()), ("all sets", (real | made).values()))
    }
    others = {"composed, a fifth touching, length 5": scored(composed(COMPOSED, 0.2), length=5)}
    for name, (readings, right) in (real | made | others | totals).items():
        sure = np.array([reading.confidence >= 0.9 for reading in readings])
        yield f"{name}: {share(right)} exact; with confidence from 0.9, {share(right[sure])}"
    unpointed = [unmarked(reading.text) == reading.text for reading in made["whole numbers"][0]]
    yield f"whole numbers with no false mark: {share(unpointed)}"
    cells = sheet_cells()
    yield f"rainfall sheet: {share(cells)}; its rows set aside, {share(cells[photo_sets.rainfall()[1]])}"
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
        crop, cache = folder / "0.png", Path(scratch, "kernels")
        first, later = (run(*NEARWISE, "read", crop, runs=runs, NUMBA_CACHE_DIR=cache) for runs in (1, 3))
        yield Row(
            "`read` of one crop, whole process", later.seconds, remark=f"first run {first.seconds:.1f} s"
        )
    yield Row("Read a 9-megapixel sheet of figures", best(lambda: nearwise.read(SHEET), runs=2))


if __name__ == "__main__":
    for line in accuracy():
        print(line, flush=True)
