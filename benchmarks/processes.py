"""Whole processes: their time and peak memory."""

import compileall
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import nearwise

NEARWISE = (sys.executable, "-m", "nearwise")

compileall.compile_dir(Path(nearwise.__file__).parent, quiet=2)  # as an install does, and has for the peers

# A child's peak memory starts from its parent's, so a process that holds nothing stands between.
_MEASURE = """
import resource, subprocess, sys, threading, time
import psutil

def watch():
    global own
    while child.returncode is None:
        try:
            memory = psutil.Process(child.pid).memory_info()
        except psutil.Error:
            return
        own = max(own, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.02)

own, start = 0, time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
threading.Thread(target=watch, daemon=True).start()
status, seconds = child.wait(), time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(seconds, peak / 1e6, own / 1e6)
sys.exit(status)
"""


@dataclass(order=True)
class Run:
    seconds: float
    megabytes: float
    """The peak resident size."""
    own_megabytes: float
    """The same without the pages of mapped files, sampled every 20 ms."""


def run(*command, runs=1, **variables):
    """The quickest of some runs of a command, with these environment variables added."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    arguments = [sys.executable, "-c", _MEASURE, *map(str, command)]
    reports = [subprocess.check_output(arguments, env=environment).split() for _ in range(runs)]
    return min(Run(*map(float, report)) for report in reports)
