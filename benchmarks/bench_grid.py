"""The corners: few and many columns, rows, neighbours and queries, each metric, and duplicates."""

import numpy as np

from benchmarks.searchers import race

# rows, queries, columns, then whatever differs from k = 10, euclidean, and building the index
GRID = [
    (150, 50, 4, {}),
    (100, 100, 8, {}),
    (100, 100_000, 16, {}),
    (300, 60_000, 20, {}),
    (1000, 1000, 64, {}),
    (2000, 500, 30, {}),
    (5000, 1000, 384, {}),
    (10_000, 1000, 1536, {}),
    (1000, 1000, 4000, {}),
    (20_000, 1000, 4000, {}),
    (10_000, 10_000, 2, {}),
    (1_000_000, 100_000, 2, {}),
    (200_000, 20_000, 3, {"k": 100}),
    (200_000, 200_000, 3, {}),
    (200_000, 20_000, 4, {}),
    (200_000, 20_000, 6, {"k": 1}),
    (100_000, 20_000, 6, {}),
    (200_000, 10_000, 8, {}),
    (200_000, 5000, 16, {}),
    (1_000_000, 1000, 32, {}),
    (1_000_000, 10, 32, {}),
    (300_000, 10, 96, {}),
    (50_000, 3000, 128, {"k": 1}),
    (50_000, 3000, 128, {"k": 100}),
    (50_000, 3000, 128, {"k": 1000}),
    (50_000, 3000, 128, {"metric": "cosine"}),
    (50_000, 1000, 128, {"metric": "manhattan"}),
    (100_000, 10_000, 4, {"metric": "manhattan"}),
    (100_000, 3000, 32, {"distinct": 500}),
    (100_000, 20_000, 3, {"distinct": 500}),
    (100_000, 1, 128, {}),
    (1000, 1, 16, {"built": True}),
    (60_000, 1, 784, {"built": True}),
    (1_000_000, 1, 32, {"built": True}),
    (1_000_000, 1, 3, {"built": True}),
]


def blobs(random, count, columns, distinct=None):
    """Twenty overlapping Gaussian clusters."""
    centres = random.standard_normal((20, columns), np.float32)
    points = centres[random.integers(20, size=distinct or count)]
    points += random.standard_normal(points.shape, np.float32)
    return points[random.integers(distinct, size=count)] if distinct else points


def cases():
    for count, queries, columns, options in GRID:
        remarks = "".join(f", {name} = {value}" for name, value in options.items() if name != "built")
        job = f"{count:,} x {queries:,} x {columns:,}{remarks}{', index built' * ('built' in options)}"
        options = dict(options)
        points = blobs(np.random.default_rng(1), count + queries, columns, options.pop("distinct", None))
        yield job, points[queries:], points[:queries], options


def rows():
    for job, points, queries, options in cases():
        columns, pairs = points.shape[1], len(points) * len(queries)
        # A peer sits out where it would take many seconds to come last.
        takes_part = {
            "SciPy": columns <= 8,
            "pykdtree": columns <= 8 and "metric" not in options,  # it has Euclidean distance only
            "napf": columns <= 8,
            "FAISS": columns > 8 or pairs <= 2e9,
            "intelex": columns > 8 or pairs <= 2e9,
            "scikit-learn": pairs <= 2e8,
        }
        yield race(job, points, queries, [peer for peer in takes_part if takes_part[peer]], **options)
