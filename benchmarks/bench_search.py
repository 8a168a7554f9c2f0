"""The headline searches: k = 10, index building counted."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import nearwise
from benchmarks.harness import Row, best, mnist
from benchmarks.searchers import race
from benchmarks.sentences import embeddings

ALL = ("FAISS", "intelex", "scikit-learn")
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist

HELD_TO_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_SIMD_LEVEL": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def fashion():
    files = (FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    return [
        np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=16).reshape(-1, 784) for f in files
    ]


def sentences():
    vectors = embeddings()
    return f"Sentence embeddings, {len(vectors) - 3000:,} x 3,000 x 384", vectors[3000:], vectors[:3000]


def among_themselves(job, rows):
    """The peer is our own search of a copy of the rows, which scores each pair twice."""

    def seconds(queries):
        return best(lambda: nearwise.NearestNeighbors().fit(rows).kneighbors(queries, 11), runs=3, patience=4)

    seconds(rows)  # compiles
    return Row(f"{job} against itself", seconds(rows), {"the same rows as queries": seconds(rows.copy())})


def decaying(random, count, columns):
    """Unit vectors whose variance falls as 1/rank along directions that are not the axes."""
    turn = np.linalg.qr(random.standard_normal((columns, columns)))[0]
    mixing = (turn / np.sqrt(np.arange(1, columns + 1))).T.astype(np.float32)
    vectors = random.standard_normal((count, columns), np.float32) @ mixing
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def awkward(random, count, columns):
    """Floats that bytes cannot stand for."""
    noise = random.standard_normal((count, columns))
    yield "1% of rows a million times larger", noise * np.where(random.random((count, 1)) < 0.01, 1e6, 1)
    yield "column scales from 1e-6 to 1e6", noise * np.logspace(-6, 6, columns)
    yield "Cauchy tails", random.standard_cauchy((count, columns))
    yield (
        "four tight clusters far apart",
        noise + 1e4 * random.standard_normal((4, columns))[np.arange(count) % 4],
    )


def rows():
    train, _, test, _ = mnist()
    yield race("MNIST, 60,000 x 10,000 x 784", train, test, ALL)
    yield race("MNIST as float32 from 0 to 1", *(part / np.float32(255) for part in (train, test)), ["FAISS"])
    if FASHION.is_dir():
        yield race("Fashion-MNIST, 60,000 x 10,000 x 784", *fashion(), ALL[:2])
    yield race(*sentences(), ALL[:2])

    random = np.random.default_rng(0)
    for columns in (300, 768):
        noise = random.standard_normal((105_000, columns), np.float32)
        yield race(f"Gaussian float32, 100,000 x 5,000 x {columns}", noise[5000:], noise[:5000], ALL[:2])
    for columns in (384, 768):
        vectors = decaying(random, 105_000, columns)
        yield race(f"Decaying spectrum, 100,000 x 5,000 x {columns}", vectors[5000:], vectors[:5000], ALL[:2])
    for name, values in awkward(random, 53_000, 100):
        yield race(f"float64, 50,000 x 3,000 x 100, {name}", values[3000:], values[:3000], ["scikit-learn"])

    yield among_themselves("MNIST, 60,000 x 784,", train)
    yield among_themselves("Sentence embeddings", embeddings())
    yield among_themselves(
        "Gaussian float32, 60,000 x 384,", random.standard_normal((60_000, 384), np.float32)
    )

    script = "from benchmarks.bench_search import held_to_avx2; print(*held_to_avx2(), sep='\\n')"
    yield subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | HELD_TO_AVX2, text=True
    ).strip()


def held_to_avx2():
    """intelex cannot be held to AVX2, so it sits these out."""
    train, _, test, _ = mnist()
    random = np.random.default_rng(0)
    noise, vectors = random.standard_normal((105_000, 300), np.float32), decaying(random, 105_000, 768)
    jobs = [
        ("MNIST", train, test),
        *([("Fashion-MNIST", *fashion())] if FASHION.is_dir() else []),
        sentences(),
        ("Gaussian float32, 100,000 x 5,000 x 300", noise[5000:], noise[:5000]),
        ("Decaying spectrum, 100,000 x 5,000 x 768", vectors[5000:], vectors[:5000]),
    ]
    return [race(f"{job}, both sides held to AVX2", *matrices, ["FAISS"]) for job, *matrices in jobs]
