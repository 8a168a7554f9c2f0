"""The `neighbours` command, and the estimators that search a set against itself."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn import neighbors

import nearwise
from benchmarks.harness import FULL, Row, best, mnist
from benchmarks.processes import NEARWISE, run

ROWS, QUERIES, COLUMNS = 100_000, 20_000, 384
DIGITS = 60_000 if FULL else 30_000

# Without queries it asks for one more and drops the first, as such scripts do.
SCRIPT = """
import sys, faiss, numpy as np, polars as pl
output, rows, *others = sys.argv[1:]
rows, own = np.load(rows), not others
index = faiss.IndexFlatL2(rows.shape[1])
index.add(rows)
squares, found = (each[:, own:] for each in index.search(rows if own else np.load(others[0]), 10 + own))
query, rank = np.indices(found.shape).reshape(2, -1) + 1
distance = np.sqrt(squares.clip(0)).ravel()
pairs = pl.DataFrame({"query": query, "rank": rank, "neighbour": found.ravel() + 1, "distance": distance})
pairs.write_csv(output)
"""


def commands():
    vectors = np.random.default_rng(0).standard_normal((ROWS + QUERIES, COLUMNS), np.float32)
    vectors /= np.sqrt(np.arange(1, COLUMNS + 1, dtype=np.float32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with tempfile.TemporaryDirectory() as name:
        data, queries, ours, theirs = (
            Path(name, each) for each in ("a.npy", "b.npy", "ours.csv", "theirs.csv")
        )
        np.save(data, vectors[:ROWS])
        np.save(queries, vectors[ROWS:])
        for job, files in {f"{QUERIES:,} queries": [data, queries], "against itself": [data]}.items():
            seconds = run(*NEARWISE, "neighbours", *files, "--k", 10, "-o", ours, "-q", runs=2).seconds
            peer = run(sys.executable, "-c", SCRIPT, theirs, *files).seconds
            same = np.equal(
                *(np.loadtxt(each, int, delimiter=",", skiprows=1, usecols=2) for each in (ours, theirs))
            )
            yield Row(
                f"`neighbours`, {ROWS:,} x {COLUMNS} floats, {job}, whole process",
                seconds,
                {"NumPy + FAISS": peer},
                f"{same.mean():.3%} of the pairs agree",
            )


def estimators():
    pixels = mnist()[0][:DIGITS]
    floats = pixels.astype(np.float32)
    for name, method in [("LocalOutlierFactor", "fit_predict"), ("KNeighborsTransformer", "fit_transform")]:
        ours, theirs = (getattr(getattr(library, name)(), method) for library in (nearwise, neighbors))
        seconds, peer = (
            best(lambda ours=ours: ours(pixels)),
            best(lambda theirs=theirs: theirs(floats), runs=1),
        )
        yield Row(f"`{name}` on {DIGITS:,} MNIST digits", seconds, {"scikit-learn": peer})


def rows():
    yield from commands()
    yield from estimators()
