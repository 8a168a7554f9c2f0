"""nearwise and its peers behind one call: build an index, then search it."""

import logging
from functools import cache

import faiss
import napf
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import nearwise
from benchmarks.harness import Row, best

try:
    from sklearnex.neighbors import NearestNeighbors as IntelexNeighbors
except ImportError:  # it exists for x86 only
    IntelexNeighbors = None

LEAF_SIZE = 32  # for pykdtree and napf: over the grid, faster than their defaults

logging.getLogger("sklearnex").setLevel(logging.ERROR)


def estimator(kind, **options):
    def build(rows, metric):
        model = kind(metric=metric, **options).fit(rows)
        return model.kneighbors

    return build


def faiss_flat(rows, metric):
    def prepared(vectors):
        if metric == "cosine":
            faiss.normalize_L2(vectors := vectors.copy())
        return vectors

    kinds = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "cosine": faiss.METRIC_INNER_PRODUCT}
    index = faiss.IndexFlat(rows.shape[1], kinds[metric])
    index.add(prepared(rows))
    return lambda queries, k: index.search(prepared(queries), k)


def scipy_tree(rows, metric):
    tree = cKDTree(rows, balanced_tree=False, compact_nodes=False)  # faster in all than the defaults
    return lambda queries, k: tree.query(queries, k, p=1 if metric == "manhattan" else 2, workers=-1)


def pykdtree(rows, _metric):
    return KDTree(rows, LEAF_SIZE).query


def napf_tree(rows, metric):
    return napf.KDT(rows, 1 if metric == "manhattan" else 2, LEAF_SIZE, nthread=-1).knn_search


PEERS = {
    "FAISS": faiss_flat,
    "intelex": IntelexNeighbors and estimator(IntelexNeighbors, algorithm="brute", n_jobs=-1),
    "scikit-learn": estimator(NearestNeighbors, algorithm="brute", n_jobs=-1),
    "SciPy": scipy_tree,
    "pykdtree": pykdtree,
    "napf": napf_tree,
}


@cache
def _warm_up():
    """A process keeps to brute force until other kernels are worth loading. Get past that first."""
    rows = np.random.default_rng(0).standard_normal((20_000, 32), np.float32)
    nearwise.NearestNeighbors().fit(rows).kneighbors()


def race(job, rows, queries, peers, k=10, metric="euclidean", built=False):
    """Time the whole job, or with `built` only the search of an index that has served before."""

    def seconds(build, rows, queries):
        if not built:
            runs = 5 if rows.size * len(queries) > 1e8 else 50  # the shortest jobs are the noisiest
            return best(lambda: build(rows, metric)(queries, k), runs, patience=1.0)
        search = build(rows, metric)
        best(lambda: search(queries, k), runs=400, patience=0.5)
        return best(lambda: search(queries, k), runs=20, patience=0.5)

    _warm_up()
    ours = estimator(nearwise.NearestNeighbors)
    ours(rows, metric)(queries, k)  # compiles
    # Peers get the type that they are fastest on, converted outside the clock. FAISS has no float64.
    single = [np.ascontiguousarray(matrix, np.float32) for matrix in (rows, queries)]
    given = {
        name: (rows, queries) if rows.dtype == np.float64 and name != "FAISS" else single for name in peers
    }
    times = {name: seconds(PEERS[name], *given[name]) for name in peers if PEERS[name]}
    return Row(job, seconds(ours, rows, queries), times)
