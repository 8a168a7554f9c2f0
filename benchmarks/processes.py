"""Whole processes: their time and peak memory."""

import os
import subprocess
import sys
from dataclasses import dataclass

NEARWISE = (sys.executable, "-m", "nearwise")

# A child's peak memory starts from its parent's, so a process that holds nothing stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(order=True)
class Run:
    seconds: float
    megabytes: float


def run(*command, runs=1, **variables):
    """The quickest of some runs of a command, with these environment variables added."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    arguments = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    reports = [subprocess.check_output(arguments, env=environment).split() for _ in range(runs)]
    unit = 1 if sys.platform == "darwin" else 1024
    return min(Run(float(seconds), int(peak) * unit / 1e6) for seconds, peak in reports)
