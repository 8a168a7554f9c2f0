"""Invented data as users would hand it over: frames to write to files."""

import numpy as np
import polars as pl


def plants(rows, seed=0):
    """An ID, two numbers (one with gaps), a category, and two overlapping classes."""
    random = np.random.default_rng(seed)
    tall = np.arange(rows) % 2
    width = (random.normal(3, 1, rows) + tall).round(1)
    return pl.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(rows)],
            "height": (random.normal(20, 4, rows) + 12 * tall).round(),
            "width": pl.Series(np.where(np.arange(rows) % 9 == 4, np.nan, width), nan_to_null=True),
            "soil": np.array(["clay", "loam", "sand"])[random.integers(2, size=rows) + tall],
            "label": np.array(["fern", "reed"])[tall],
        }
    )


def strokes(rows, seed=0):
    """Noisy 8 x 8 pictures in Kaggle's layout: 0 is a level stroke, 1 an upright one, 2 a cross."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    pictures = random.integers(40, size=(rows, 8, 8), dtype=np.uint8)
    for picture, label, (down, across) in zip(
        pictures, labels, random.integers(2, 5, (rows, 2)), strict=True
    ):
        picture[down : down + 2, 1:7] |= np.uint8(208 * (label != 1))
        picture[1:7, across : across + 2] |= np.uint8(208 * (label != 0))
    pixels = pl.from_numpy(pictures.reshape(rows, 64), [f"pixel{i}" for i in range(64)], orient="row")
    return pixels.insert_column(0, pl.Series("label", labels))


def parcels(rows, seed=0):
    """A timestamp, a number, a category of many values and free text. Night and torn parcels are late."""
    random = np.random.default_rng(seed)
    hours = random.integers(24 * 300, size=rows)
    words = random.choice(
        ["box", "torn", "left", "at", "the", "door", "signed", "for", "by", "depot"], (rows, 8)
    )
    late = (hours % 24 < 6) | (words[:, :2] == "torn").any(axis=1)
    return pl.DataFrame(
        {
            "sent": (np.datetime64("2024-01-01T00") + hours).astype("datetime64[ms]"),
            "weight": random.gamma(2, size=rows).round(2),
            "route": [f"r{route}" for route in random.integers(30, size=rows)],
            "note": [" ".join(note) for note in words],
            "label": np.where(late, "late", "on time"),
        }
    )


def houses(rows, seed=0):
    """Prices in whole numbers: 2,000 for each square metre, and more by the sea. Old houses vary the most."""
    random = np.random.default_rng(seed)
    area, age = random.uniform(40, 200, rows).round(1), random.integers(100, size=rows)
    place = random.choice(["town", "sea", "hills"], rows)
    price = (
        2000 * area + 50_000 * (place == "sea") + random.normal(size=rows) * np.where(age > 50, 20_000, 4000)
    )
    table = {"area": area, "age": age, "place": place, "door": random.integers(1, 90, rows)}
    return pl.DataFrame(table | {"price": price.round().astype(int)})


def customers(rows, seed=0):
    """About a tenth leave. Only `late`, `tenure` and `plan` matter."""
    random = np.random.default_rng(seed)
    late, tenure = random.poisson(1, rows), random.uniform(0, 60, rows).round(1)
    plan = random.choice(["basic", "plus", "gold"], rows)
    odds = -2.8 + 0.9 * late - 0.04 * tenure + (plan == "basic") + random.logistic(size=rows)
    noise = {f"noise{at}": random.normal(size=rows).round(2) for at in range(5)}
    return pl.DataFrame(
        noise | {"late": late, "tenure": tenure, "plan": plan, "label": np.where(odds > 0, "leaves", "stays")}
    )
