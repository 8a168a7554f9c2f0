import importlib.util
import sys

import numba
import numpy as np
import pytest

SOURCE = """
import numpy as np
from nearwise.kernels.compiler import kernel

@kernel
def total(values):
    spare = np.empty(3, np.int16)
    spare[0] = {}
    return max(values[0], values[1]) + spare[0]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls a kernel as a new process would, and returns its answer and whether it was compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run(added=1):
        path = tmp_path / f"version{added}" / "sample.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(SOURCE.format(added))
        spec = importlib.util.spec_from_file_location("sample", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "sample", module)
        spec.loader.exec_module(module)
        return module.total(np.array([2.0, 5.0])), bool(module.total.stats.cache_misses)

    return run


def test_a_kernel_compiles_once_for_each_version_of_its_source(run):
    assert [run(1), run(1), run(2), run(1)] == [(6, True), (6, False), (7, True), (6, False)]


def test_damage_to_the_cache_costs_one_compile(run, tmp_path):
    run()
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:900] + bytes(900) + whole[1800:]):
        file.write_bytes(damaged)
        assert [run(), run()] == [(6, True), (6, False)]


def test_a_cache_that_cannot_be_written_only_costs_compiles(run, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert [run(), run()] == [(6, True), (6, True)]


def test_the_users_own_numba_functions_still_compile(run):
    run()
    own = numba.njit(lambda values: (np.empty(3, np.int16).size, max(values[0], values[1])))
    assert own(np.array([2.0, 5.0])) == (3, 5)
