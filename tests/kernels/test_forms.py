"""Each of x86's instruction sets against the oracle, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

from nearwise.kernels import machine

ROOT = Path(__file__).parents[2]
TARGETS = {
    machine.AVX512_VNNI: ("cascadelake", "+avx2,+fma,+avx512f,+avx512bw,+avx512vl,+avx512vnni"),
    machine.AVX512: ("skylake-avx512", "+avx2,+fma,+avx512f,+avx512bw,+avx512vl"),
    machine.AVX_VNNI: ("haswell", "+avx2,+fma,+avxvnni"),
    machine.AVX2: ("haswell", "+avx2,+fma"),
    machine.PORTABLE: ("generic", ""),
}


def run_python(script, **variables):
    return subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=os.environ | variables, check=True, stdout=-1, text=True
    ).stdout.strip()


@pytest.mark.parametrize("isa", TARGETS, ids=lambda isa: isa.name)
def test_each_form_agrees_with_the_oracle(isa):
    name, features = TARGETS[isa]
    host = binding.get_host_cpu_features()
    if lacking := [
        feature for feature in features.replace("+", "").split(",") if feature and not host.get(feature)
    ]:
        pytest.skip(f"This processor lacks {', '.join(lacking)}.")
    script = (
        "from tests.search.oracle import check_every_tile; check_every_tile()\n"
        "from nearwise.kernels.machine import ISA; print(ISA.name)"
    )
    variables = {} if isa == machine.ISA else {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    assert run_python(script, **variables) == isa.name


def test_the_kernels_pass_with_bounds_checks_on():
    script = (
        "from tests.search.test_index import test_bytes_alone_stay_in_bounds as test; test()\n"
        "from tests.search.oracle import check_every_tile; check_every_tile()\n"
        "import numba; print(numba.config.BOUNDSCHECK)"
    )
    assert run_python(script, NUMBA_BOUNDSCHECK="1") == "1"
