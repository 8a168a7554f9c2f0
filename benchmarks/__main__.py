"""`python -m benchmarks [NAME...]` prints a table. Each module runs in a process of its own."""

import os
import pkgutil
import subprocess
import sys
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__ as cpu

PRINT_ROWS = "from benchmarks.{} import rows\nfor row in rows(): print(row, flush=True)"


def environment():
    """Peers at their best: left to itself, the OpenBLAS inside FAISS misses some AVX-512 processors."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return variables | ({"OPENBLAS_CORETYPE": "SkylakeX"} if cpu.get("AVX512_SKX") else {})


def main():
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names = sys.argv[1:] or [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    print("| Job | nearwise | Peers | Against the fastest | Remarks |\n|---|---|---|---|---|", flush=True)
    runs = [
        subprocess.run([sys.executable, "-c", PRINT_ROWS.format(f"bench_{name}")], env=environment())
        for name in names
    ]
    return any(run.returncode for run in runs)


sys.exit(main())
