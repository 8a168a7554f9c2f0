"""What only a process of its own can show."""

import os
import shutil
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

import nearwise
from nearwise.cli.demo import demo
from nearwise.options.command_line import quoted
from tests.invented import strokes

NEARWISE = [sys.executable, "-m", "nearwise"]
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix's signals, limits or descriptors")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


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


@pytest.mark.parametrize("model", ["auto", "blend", "forest"])  # on pictures, auto tries knn and shape
def test_no_default_model_imports_scikit_learn(model):
    modules = imported("predict", "train.csv", "test.csv", "-o", "out.csv", "--model", model)
    assert "polars" in modules
    assert not modules & {"sklearn", "matplotlib", "pandas", "distributed"}


@on_linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_long_search_shows_a_bar_and_stops_cleanly(name):
    stop = signal.Signals[name]
    random = np.random.default_rng(0)
    np.save("rows.npy", random.integers(256, size=(400_000, 100), dtype=np.uint8))
    np.save("labels.npy", np.arange(400_000) % 2)
    before = set(Path().iterdir())
    screen, terminal = os.openpty()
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


@on_linux
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_does_not_wait_for_a_forests_tree(threads):
    random = np.random.default_rng(0)
    np.save("rows.npy", random.random((400_000, 36), np.float32))
    np.save("labels.npy", random.integers(2, size=400_000))
    command = f"fit rows.npy --labels labels.npy --model forest --threads {threads} -o model.nw".split()
    with subprocess.Popen([*NEARWISE, *command]) as process:
        watched = psutil.Process(process.pid)
        while (started := sum(watched.cpu_times()[:2])) < 3 and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        while watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        assert sum(watched.cpu_times()[:2]) - started < 2
    assert process.returncode == 130


@on_unix
@pytest.mark.parametrize("command", ["predict train.csv test.csv --k 1", "fit train.csv --k 1"])
def test_a_disk_that_fills_leaves_the_old_file_whole(command):
    import resource

    subprocess.run([*NEARWISE, *command.split(), "-o", os.devnull], check=True)  # compile first
    output = Path("out.csv").rename("out.nw" if command.startswith("fit") else "out.csv")
    result = subprocess.run(
        [*NEARWISE, *command.split(), "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert f"Error: Cannot write {output}" in result.stderr
    assert "Traceback" not in result.stderr
    assert output.read_text() == "before"
    assert len(list(Path().iterdir())) == 3


def test_a_closed_pipe_ends_the_run_quietly():
    command = [*NEARWISE, "predict", "train.csv", "test.csv", "--k", "1", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_a_switched_off_compiler_gets_a_message():
    command = [*NEARWISE, "predict", "train.csv", "test.csv", "--k", "1"]
    result = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr[:31]) == (2, "Error: NUMBA_DISABLE_JIT is set")


def test_the_limit_on_threads_is_set_before_numpy_loads_accelerate():
    script = """
import os, sys
from nearwise.cli import main

def watch(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("VECLIB_MAXIMUM_THREADS"), flush=True)
        os._exit(0)

sys.addaudithook(watch)
main()
"""
    command = [sys.executable, "-c", script, "describe", "train.csv", "--threads", "1"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1\n"


def test_a_printed_command_runs_in_this_systems_shell():
    words = ["my data.csv", "it's", "<=50K", "a&b", 'say "hi" & go', "C:\\my dir\\", "a,b", ""]
    line = " ".join(map(quoted, [sys.executable, "-c", "import sys; print(sys.argv[1:])", *words]))
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout == f"{words}\n"


def test_a_large_model_can_be_saved_over_its_own_file():
    rows = np.random.default_rng(0).integers(256, size=(2000, 9000), dtype=np.uint8)
    nearwise.fit(rows, np.arange(2000) % 2, model="knn", k=1).save("model.nw")
    (loaded := nearwise.load("model.nw")).save("model.nw")
    for model in (loaded, nearwise.load("model.nw")):
        assert model.predict(rows[:4]).labels.tolist() == [0, 1, 0, 1]


@on_unix
@pytest.mark.parametrize(
    ("closed", "arguments", "status", "said"),
    [
        (0, "-", 2, "standard input is empty"),
        (1, "test.csv", 2, "Standard output is closed"),
        (2, "test.csv -o out.csv", 0, ""),
    ],
)
def test_a_closed_standard_stream_is_no_crash(closed, arguments, status, said):
    command = [*NEARWISE, "predict", "train.csv", *arguments.split(), "--k", "1"]
    result = subprocess.run(command, preexec_fn=lambda: os.close(closed), capture_output=True, text=True)
    assert result.returncode == status
    assert said in result.stderr
    assert Path("out.csv").read_text().startswith("before" if status else "ImageId,Label\n1,0\n")


def interruptible(*arguments, **options):
    """A run with a process group of its own, as a shell gives it."""
    return subprocess.Popen(
        [*NEARWISE, *arguments],
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


@on_linux
def test_ctrl_c_ends_a_wait_for_a_pipe():
    with interruptible("predict", "train.csv", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(500_000))  # more than a pipe holds, so reading has begun
        process.stdin.flush()
        while psutil.Process(process.pid).status() != psutil.STATUS_SLEEPING:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


@on_unix
def test_ctrl_c_is_quiet_while_a_local_cluster_starts():
    arguments = "predict train.csv test.csv --k 1 -o out.csv --scheduler local --threads 1"
    with interruptible(*arguments.split()) as process:
        while len(children := psutil.Process(process.pid).children()) < 2:  # a tracker, then the worker
            time.sleep(0.01)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b"Stopped.\n"
    assert process.returncode == 130
    assert not all(child.is_running() for child in children)
    assert Path("out.csv").read_text() == "before"


@on_unix
def test_a_read_only_install_and_home_are_no_obstacle():
    # Permissions do not bind root, but nobody can make a folder where a file is.
    package = Path(nearwise.__file__).parent
    shutil.copytree(package, "install/nearwise", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(Path("install").rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    environment = {"HOME": str(Path("out.csv").resolve()), "PYTHONPATH": "install"}
    Path("small.csv").write_text("x,label\n1,z\n9,a\n")
    command = [*NEARWISE, "predict", "small.csv", "small.csv", "--k", "1"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert result.stdout == "Row,label\n1,z\n2,a\n"
    assert "Compiling" in result.stderr


@on_linux
def test_a_forked_child_predicts_arrays_and_refuses_what_would_hang():
    script = """
import multiprocessing, numpy, nearwise

def answer(rows):
    try:
        prediction = model.predict(rows, votes=True, proba=True)
    except nearwise.InputError as error:
        return str(error)
    return prediction.labels.tolist(), prediction.to_json(), repr(prediction)

rows = numpy.random.default_rng(0).integers(256, size=(70_000, 64), dtype=numpy.uint8)
model = nearwise.fit(rows[:40], ["a", "b"] * 20, k=3, band="0.3:0.4")
before = answer(rows)
with multiprocessing.get_context("fork").Pool(1) as pool:
    after, refusal = pool.map_async(answer, [rows, "test.csv"]).get(60)
assert after == before and "spawn" in refusal
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_demo_shows_its_accuracy_and_spares_other_files():
    output = CliRunner().invoke(demo, ["demo"], catch_exceptions=False).stdout
    plain, best = (float(line.split()[1][:-2]) for line in output.splitlines() if line.startswith("Accuracy"))
    assert 90 < plain < 95 < 98 < best
    assert "is not the demo's" in CliRunner().invoke(demo, ["."]).stderr
    assert len(Path("train.csv").read_text().splitlines()) == 61


def test_text_that_the_output_s_encoding_lacks_is_spelt_out(tmp_path):
    (tmp_path / "a.csv").write_text("x,label\n1,λ\n2,ψ\n", encoding="utf-8")
    command = [sys.executable, "-m", "nearwise", "describe", tmp_path / "a.csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert (done.returncode, rb"\u03bb" in done.stdout) == (0, True)
