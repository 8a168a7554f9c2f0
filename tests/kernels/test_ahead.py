import subprocess
import sys

import pytest

import nearwise
from nearwise.kernels import encode, pack, refine, scan
from nearwise.models import local_fit, rehearsals
from nearwise.models.knn import vote_levels
from nearwise.models.settings import Settings
from nearwise.runtime import pool

SCRIPT = """
from functools import partial
import numpy as np, psutil
from nearwise.kernels.ahead import compile_ahead
from nearwise.kernels.encode import within_range
from nearwise.models import local_fit, rehearsals

compile_ahead([partial(rehearsals.fit_locally, np.uint8)])
before = psutil.Process().children()
within_range(np.zeros((1, 1)), 1.0)
after = psutil.Process().children()
psutil.wait_procs(after)
rehearsals.fit_locally(np.uint8)
print(len(before), len(after), len(local_fit._solve.stats.cache_misses))
"""


@pytest.mark.skipif(pool.thread_count() < 2, reason="There is no spare core.")
def test_a_spare_core_compiles_ahead_on_a_first_run_only(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    runs = [subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() for _ in range(2)]
    assert runs == [["0", "1", "0"], ["0", "0", "0"]]


def test_rehearsals_compile_only_what_a_run_on_pictures_uses(mnist):
    train, labels, test, _ = mnist
    nearwise.fit(train[:8000], labels=labels[:8000], model="shape").predict(test[:300])
    nearwise.fit(train, labels=labels, k=3).predict(test)
    kernels = [refine.refine, vote_levels.count_levels, local_fit._solve]
    kernels += [pack.pack_rows, scan.multiply, encode.finish_projection, encode.encode]
    used = [set(kernel.signatures) for kernel in kernels]
    for rehearsal in rehearsals._for_pictures(Settings()):
        rehearsal()
    assert [set(kernel.signatures) for kernel in kernels] == used
