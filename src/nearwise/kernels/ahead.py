"""Compiling on spare cores the kernels that a first run will need later.

Numba compiles one function at a time in a process. So other processes *rehearse*: they call the kernels on
tiny inputs, which fills the cache. `KernelCache.claimed` keeps two processes off the same kernel.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from nearwise.kernels import compiler
from nearwise.runtime import pool

Rehearsal = Callable[[], None]
"""A call that can be pickled."""

_SCRIPT = """
import gc, pickle, sys
gc.disable()
for rehearse in pickle.loads(bytes.fromhex(sys.argv[1])):
    rehearse()
"""


def _start(rehearsals: Sequence[Rehearsal]) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    quiet = subprocess.DEVNULL
    with suppress(OSError):  # this process then compiles them itself
        command = [sys.executable, "-P", "-c", _SCRIPT, pickle.dumps(rehearsals).hex()]
        process = subprocess.Popen(command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(process.wait)
        atexit.register(process.kill)


def compile_ahead(rehearsals: Sequence[Rehearsal]) -> None:
    """Share the rehearsals among the spare cores, as soon as this process has to compile anything itself.

    With a full cache it never has to, so nothing starts. Rehearsals start at most once in a process, and are
    killed when it ends.
    """
    spare = 0 if getattr(sys, "frozen", False) else min(len(rehearsals), pool.thread_count() - 1)

    def start() -> None:
        for first in range(spare):
            _start(rehearsals[first::spare])

    if spare:
        compiler.first_compile.then(start)
