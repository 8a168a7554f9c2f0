"""Inputs and models that need not fit in memory, and Dask; on two threads. It needs 8 GB of disk.

`python -m benchmarks.bench_scale 10` runs it at a tenth of the size.
"""

import filecmp
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from distributed import LocalCluster

import nearwise
from benchmarks.harness import Row, best, mnist
from benchmarks.processes import NEARWISE, run
from nearwise.models.knn.model import KnnModel
from nearwise.models.settings import Settings
from nearwise.runtime.pool import threads
from nearwise.tables.features import Column, Examples, Features

NAMES = [f"pixel{i}" for i in range(784)]


def distorted(pixels, count, seed):
    """Yield `count` digits, in copies of the whole set that are each slanted, scaled and shifted anew."""
    random, grid = np.random.default_rng(seed), np.indices((28, 28)).reshape(2, -1) - 13.5
    for start in range(0, count, len(pixels)):
        moved = (np.eye(2) + random.normal(0, 0.07, (2, 2))) @ grid + random.normal(13.5, 0.7, (2, 1))
        yield pixels[: count - start].take(
            np.ravel_multi_index(moved.round().astype(int), (28, 28), "clip"), 1
        )


def saved(path, pixels, count, seed):
    rows, start = np.lib.format.open_memmap(path, "w+", np.uint8, (count, 784)), 0
    for block in distorted(pixels, count, seed):
        rows[start : start + len(block)], start = block, start + len(block)
    return np.asarray(rows)


def in_memory(rows, labels, queries):
    """Seconds to fit and answer with no file, no batches and no start-up."""
    columns = tuple(map(Column, NAMES))
    examples = Examples(Features(np.array(rows), columns), labels.astype(np.int32), tuple("0123456789"))
    features = Features(np.array(queries), columns)
    with threads(2):
        return best(lambda: KnnModel.fit(examples, Settings("knn", 10)).predict(features), runs=2)


def beyond(process):
    return f"{process.own_megabytes:.0f} MB beyond mapped files"


def predicted(title, model, queries, reference, smaller=None):
    ours = run(
        *NEARWISE, "predict", model, queries, "-o", model.with_name("out.csv"), "--quiet", "--threads", 2
    )
    remark = f"{reference / ours.seconds:.0%} of the in-memory rate; {beyond(ours)}"
    growth = f"; {ours.seconds / smaller.seconds:.1f} times the time of a tenth" if smaller else ""
    return Row(title, ours.seconds, remark=remark + growth)


def written(path, queries):
    with path.open("wb") as file:
        for start in range(0, len(queries), 50_000):
            frame = pl.from_numpy(queries[start : start + 50_000], NAMES, orient="row")
            frame.write_csv(file, include_header=not start)
    return path


def many_queries(folder, count):
    pixels, labels, test_pixels, _ = mnist()
    model, row = folder / "small.nw", None
    nearwise.fit(pixels, labels, k=10, output=model)
    few = written(folder / "few.csv", test_pixels.repeat(3, axis=0))
    nearwise.predict(model, few)  # compiles
    for size in (count // 10, count):
        queries = np.concatenate(list(distorted(test_pixels, size, 1)))
        text, reference = written(folder / "queries.csv", queries), in_memory(pixels, labels, queries)
        yield (
            row := predicted(f"{size:,} queries from CSV against 60,000 rows", model, text, reference, row)
        )
    with (
        patch.dict(os.environ),  # Dask would leave later jobs with one thread
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
    ):
        command = (
            *NEARWISE,
            "predict",
            "--scheduler",
            cluster.scheduler_address,
            "-o",
            folder / "dask.csv",
            "-q",
            model,
        )
        run(*command, few)  # the workers import
        seconds = run(*command, text).seconds
    same = "the same" if filecmp.cmp(folder / "out.csv", folder / "dask.csv", shallow=False) else "DIFFERENT"
    remark = f"{row.seconds / seconds:.0%} of two local threads' rate; {same} bytes"
    yield Row("The same on two one-thread Dask workers", seconds, remark=remark)
    text.unlink()


def many_rows(folder, count):
    """The model has just been written, so it comes from the page cache and not from the disk."""
    pixels, labels, test_pixels, _ = mnist()
    model, rows_file, labels_file, row = folder / "large.nw", folder / "rows.npy", folder / "labels.npy", None
    np.save(folder / "queries.npy", test_pixels)
    for size in (count // 10, count):
        rows = saved(rows_file, pixels, size, 0)
        np.save(labels_file, np.resize(labels, size))
        reference = in_memory(rows, np.load(labels_file), test_pixels)
        fit = run(*NEARWISE, "fit", rows_file, "--labels", labels_file, "--k", 10, "-o", model, "--quiet")
        yield Row(f"`fit` on {size:,} rows", fit.seconds, remark=beyond(fit))
        yield (
            row := predicted(
                f"10,000 queries against {size:,} rows", model, folder / "queries.npy", reference, row
            )
        )
    yield Row(f"Opening the model of {count:,} rows", best(lambda: nearwise.load(model)))


def rows(shrink=1):
    with tempfile.TemporaryDirectory() as folder:
        yield from many_queries(Path(folder), 1_000_000 // shrink)
        yield from many_rows(Path(folder), 5_000_000 // shrink)


if __name__ == "__main__":
    for row in rows(*map(int, sys.argv[1:])):
        print(row, flush=True)
