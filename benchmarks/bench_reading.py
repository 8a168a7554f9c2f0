"""Reading clean files, beside Polars on the same files; and how the time grows with the rows."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import DATA, Row, best, mnist
from nearwise.formats.opening import open_source
from nearwise.options.files import ReadOptions
from nearwise.tables.infer.loading import load_training


def frames():
    pixels, labels, _, _ = mnist()
    names = ["label", *(f"pixel{n}" for n in range(784))]
    yield "Kaggle's digits", pl.DataFrame(np.c_[labels, pixels][:42_000], names), pl.UInt8
    mushrooms = gzip.decompress((DATA / "mushroom-secondary" / "secondary_data.csv.gz").read_bytes())
    mushrooms = pl.read_csv(mushrooms, separator=";")
    yield "secondary mushrooms", mushrooms, None
    yield "secondary mushrooms ten times over", pl.concat([mushrooms] * 10), None
    random = np.random.default_rng(0)
    decimals = pl.DataFrame(random.normal(size=(200_000, 50)).round(5))
    yield "decimals", decimals.with_columns(label=random.integers(5, size=len(decimals))), None


def read(path):
    return open_source(path, ReadOptions()).read()


def rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, kind in frames():
            frame.write_csv(path)
            peers = {"Polars": best(partial(pl.read_csv, path))}
            if kind:
                schema = dict.fromkeys(frame.columns, kind)
                peers["Polars told the types"] = best(partial(pl.read_csv, path, schema=schema))
            assert len(read(path)) == frame.height
            seconds, encoded = best(partial(read, path)), best(partial(load_training, path))
            remark = f"{encoded:.3g} s with the columns typed and encoded for a model"
            yield Row(f"Read CSV: {name}, {frame.height:,} x {frame.width}", seconds, peers, remark)
