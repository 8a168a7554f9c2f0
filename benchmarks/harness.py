"""What every benchmark shares: timing, the data folder, and the rows of the printed table."""

import gzip
import os
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("NEARWISE_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
FULL = bool(os.environ.get("NEARWISE_FULL"))
"""Whether to run at full size the peers that would take many minutes."""


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


@dataclass
class Row:
    """One job. A benchmark module's `rows()` yields these."""

    job: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    remark: str = ""

    def __str__(self):
        peers = ", ".join(f"{name} {duration(seconds)}" for name, seconds in self.peers.items())
        ratio = f"{min(self.peers.values()) / self.seconds:.1f}x" if self.peers else ""
        return f"| {self.job} | {duration(self.seconds)} | {peers} | {ratio} | {self.remark} |"


def best(work, runs=5, patience=2.0):
    """The least seconds that `work` takes in `runs` runs, or as many as start in `patience` seconds."""
    times = []
    time.sleep(0.1)  # the previous contender's idle threads spin for a while
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def mnist():
    """Training pixels, training labels, test pixels, test labels."""

    def idx(name, offset):
        return np.frombuffer(gzip.decompress((DATA / "mnist" / name).read_bytes()), np.uint8, offset=offset)

    return (
        idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 784),
        idx("train-labels-idx1-ubyte.gz", 8),
        idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 784),
        idx("t10k-labels-idx1-ubyte.gz", 8),
    )
