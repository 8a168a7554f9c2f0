"""Kaggle's Digit Recognizer job from files to file, as whole processes."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row, mnist
from benchmarks.processes import NEARWISE, run

TRAINING_ROWS = 42_000

PEER = """
import sys
import faiss
import numpy as np
import pandas as pd

train, test = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
labels = train.pop("label").to_numpy()
index = faiss.IndexFlatL2(train.shape[1])
index.add(train.to_numpy(np.float32))
_, rows = index.search(test.to_numpy(np.float32), 10)
answers = (labels[rows][:, :, None] == np.arange(10)).sum(axis=1).argmax(axis=1)
pd.DataFrame({"ImageId": np.arange(len(test)) + 1, "Label": answers}).to_csv(sys.argv[3], index=False)
"""


def write_files(folder):
    """All 70,000 MNIST digits, shuffled and split as Kaggle splits them. Returns the test rows' labels."""
    training_pixels, training_labels, test_pixels, test_labels = mnist()
    order = np.random.default_rng(0).permutation(70_000)
    pixels, labels = np.r_[training_pixels, test_pixels][order], np.r_[training_labels, test_labels][order]
    frame = pl.from_numpy(pixels, [f"pixel{i}" for i in range(784)], orient="row")
    frame[TRAINING_ROWS:].write_csv(folder / "test.csv")
    frame.insert_column(0, pl.Series("label", labels))[:TRAINING_ROWS].write_csv(folder / "train.csv")
    return labels[TRAINING_ROWS:]


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = write_files(folder)
        train, test, out = (folder / name for name in ("train.csv", "test.csv", "out.csv"))

        def right():
            return f"{(pl.read_csv(out)['Label'].to_numpy() == truth).mean():.2%} right"

        peer = run(sys.executable, "-c", PEER, train, test, out, runs=2)
        peers, of_peer = {"pandas + FAISS": peer.seconds}, f"(peer: {right()}, {peer.megabytes:.0f} MB)"

        def job(title, *options, runs=5):
            command = *NEARWISE, "predict", train, test, *options, "-o", out, "--quiet"
            ours = run(*command, runs=runs, NUMBA_CACHE_DIR=folder / "compiled")
            return Row(f"Kaggle's job, {title}", ours.seconds, peers, f"{right()}, {ours.megabytes:.0f} MB")

        yield job("k = 10, first run (compiles)", "--k", 10, runs=1)
        fixed = job("k = 10", "--k", 10)
        fixed.remark += f" {of_peer}"
        yield fixed
        chosen = job("choosing k", "--model", "knn")
        chosen.remark += f"; choosing adds {chosen.seconds / fixed.seconds - 1:.0%}"
        yield chosen
        yield job("no options (the shape model)", runs=3)
    yield Row("`nearwise --help`", run(*NEARWISE, "--help", runs=5).seconds)
