"""What only a process of its own can show."""

import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

from nearwise.cli.demo import demo
from tests.invented import strokes

NEARWISE = [sys.executable, "-m", "nearwise"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    strokes(60).write_csv("train.csv")
    strokes(3000, 1).drop("label").write_csv("test.csv")
    Path("out.csv").write_text("before")


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", *NEARWISE[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {
        line.rpartition("| ")[2].strip().split(".")[0] for line in lines if line.startswith("import time")
    }


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "click" in modules
    assert not modules & {"numpy", "polars", "numba", "rich", "scipy", "sklearn"}


def test_the_neighbour_models_never_import_scikit_learn():
    modules = imported("predict", "train.csv", "test.csv", "-o", "out.csv")  # tries both knn and shape
    assert "polars" in modules
    assert not modules & {"sklearn", "matplotlib", "pandas", "distributed"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_long_search_shows_a_bar_and_stops_cleanly(stop):
    random = np.random.default_rng(0)
    np.save("rows.npy", random.integers(256, size=(400_000, 100), dtype=np.uint8))
    np.save("labels.npy", np.arange(400_000) % 2)
    before = set(Path().iterdir())
    screen, terminal = pty.openpty()
    command = [
        *NEARWISE,
        "predict",
        "rows.npy",
        "rows.npy",
        "--labels",
        "labels.npy",
        "--k",
        "1",
        "-o",
        "out.csv",
    ]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        started = sum(psutil.Process(process.pid).cpu_times()[:2])
        process.send_signal(stop)
        while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        # Processor time, which a busy machine does not stretch; the whole search takes far longer.
        assert sum(psutil.Process(process.pid).cpu_times()[:2]) - started < 2
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as rest:
        while more := rest.read(4096):
            shown += more
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert shown.endswith(b"Stopped.\r\n")
    assert set(Path().iterdir()) == before
    assert Path("out.csv").read_text() == "before"


@pytest.mark.parametrize("command", ["predict train.csv test.csv --k 1", "fit train.csv --k 1"])
def test_a_disk_that_fills_leaves_the_old_file_whole(command):
    subprocess.run(
        [*NEARWISE, *command.split(), "-o", os.devnull], check=True
    )  # so that nothing is left to compile
    result = subprocess.run(
        [*NEARWISE, *command.split(), "-o", "out.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "Error: Cannot write out.csv" in result.stderr
    assert "Traceback" not in result.stderr
    assert Path("out.csv").read_text() == "before"
    assert len(list(Path().iterdir())) == 3


def test_a_closed_pipe_ends_the_run_quietly():
    command = [*NEARWISE, "predict", "train.csv", "test.csv", "--k", "1", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_home_that_cannot_be_written_is_no_obstacle():
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_"))
    }
    environment["HOME"] = str(Path("train.csv").resolve())  # not even root can make a folder in a file
    result = subprocess.run([*NEARWISE, "fit", "train.csv", "--k", "1", "-o", "model.nw"], env=environment)
    assert result.returncode == 0
    assert Path("model.nw").exists()


def test_the_demo_shows_its_accuracy_and_spares_other_files():
    output = CliRunner().invoke(demo, ["demo"], catch_exceptions=False).stdout
    plain, best = (float(line.split()[1][:-2]) for line in output.splitlines() if line.startswith("Accuracy"))
    assert 90 < plain < 95 < 98 < best
    assert "is not the demo's" in CliRunner().invoke(demo, ["."]).stderr
    assert len(Path("train.csv").read_text().splitlines()) == 61
