"""The k-means sweep against scikit-learn's loop, and whole studies as a user runs them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import nearwise
from benchmarks.harness import DATA, Row, best
from benchmarks.processes import NEARWISE, run

KS = range(1, 31)
MUSHROOMS = DATA / "mushroom" / "mushrooms.csv"
STUDIES = {
    "mushrooms": [MUSHROOMS],
    "titanic": [DATA / "tables" / "titanic" / "train.csv", "--label", "Survived"],
    "USPS": [DATA / "usps" / "zip.train.gz", "--test", DATA / "usps" / "zip.test.gz"],
    "adult": [DATA / "tables" / "adult" / "adult.data.gz", "--label", "15"],
    "MNIST": [
        DATA / "mnist" / "train-images-idx3-ubyte.gz",
        "--test",
        DATA / "mnist" / "t10k-images-idx3-ubyte.gz",
    ],
}


def sweep(name, table, matrix):
    """Ours starts from the table and adds silhouettes. The peer gets a ready float32 matrix."""
    ours, theirs = [], []
    matrix = np.ascontiguousarray(matrix, np.float32)
    nearwise.cluster(table[:200], clusters=2)  # compiles
    seconds = best(lambda: ours.append(nearwise.cluster(table, clusters=KS)), runs=2)
    peer = best(
        lambda: theirs.extend(KMeans(k, n_init=10, random_state=0).fit(matrix).inertia_ for k in KS), runs=1
    )
    ratios = np.divide([step.sse for step in ours[0].curve.steps], theirs)
    remark = f"SSE {ratios.min():.3f} to {ratios.max():.3f} of scikit-learn's"
    return Row(f"k-means, k = 1..30, {name}", seconds, {"scikit-learn, 10 starts": peer}, remark)


def rows():
    traits = pd.read_csv(MUSHROOMS).drop(columns="class")
    yield sweep("mushrooms", traits, pd.get_dummies(traits))
    pixels = np.loadtxt(DATA / "usps" / "zip.test.gz")[:, 1:]
    yield sweep("2,007 USPS digits", pixels, pixels)
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in STUDIES.items():
            done = run(*NEARWISE, "study", *arguments, "-o", Path(folder, "report.html"), "--quiet")
            yield Row(f"`study` on {name}, whole process", done.seconds, remark=f"{done.megabytes:.0f} MB")
