"""The project's chores, on any system: `python tasks.py demo`, `test`, `lint`, `bench`, `lock` or `wheels`.

Each makes `.venv` and installs what it needs there, from the locked versions in `requirements/`.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")
DEV, BENCH = "requirements/dev.txt", "requirements/bench.txt"

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:3],  # Numba's last release for Intel Macs came before 3.14
    "aarch64-manylinux_2_28": PYTHONS,
    "x86_64-manylinux_2_28": PYTHONS,
}
OLDEST_MACOS = "14.0"


def run(program, *arguments, **options):
    """Run one of the environment's programs, and end with its status if it fails."""
    if status := subprocess.run([BIN / program, *arguments], cwd=ROOT, **options).returncode:
        sys.exit(status)


def install(*requirements):
    """Install the package and these files of requirements, unless none of them has changed since."""
    for file in ("pyproject.toml", *requirements):
        done = VENV / f"{Path(file).stem}.installed"
        wanted = b"".join((ROOT / name).read_bytes() for name in (file, DEV))
        if done.exists() and done.read_bytes() == wanted:
            continue
        if not done.exists() and file not in requirements:
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        what = ["-r", file] if file in requirements else ["-c", DEV, "-e", "."]
        run("python", "-m", "pip", "install", "--quiet", "--only-binary=:all:", *what)
        done.write_bytes(wanted)


def demo():
    install()
    run("python", "-m", "nearwise.cli.demo", Path("build", "demo"))


def test(*arguments):
    install(DEV)
    run("python", "-m", "pytest", "-n", "2", "--dist", "loadfile", *arguments)


def lint():
    install(DEV)
    for command in ("ruff check .", "ruff format --check .", "mypy", "lint-imports"):
        run(*command.split())


def bench(*modules):
    install(DEV, BENCH)
    run("python", "-m", "benchmarks", *modules)


def lock():
    """Write `requirements/` anew. Run it after changing a dependency in pyproject.toml."""
    if not any(BIN.glob("uv*")):
        install(DEV)
    resolve = "uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate"
    run(*f"{resolve} pyproject.toml --extra all --group dev -o {DEV}".split())
    run(*f"{resolve} --group bench -c {DEV} -o {BENCH}".split())


def wheels():
    """Check that every locked version has a wheel for each system and each Python."""
    install(DEV)
    resolve = f"uv pip compile --quiet --only-binary :all: pyproject.toml --extra all --group dev -c {DEV}"
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}

    def check(platform, python):
        target = ["--python-platform", platform, "--python-version", python]
        run(*resolve.split(), *target, env=environment, stdout=subprocess.DEVNULL)
        return f"Resolved for {platform}, Python {python}"

    targets = [(platform, python) for platform, pythons in PLATFORMS.items() for python in pythons]
    with ThreadPoolExecutor(5) as pool:  # the time goes on waiting for the index
        print(*pool.map(check, *zip(*targets, strict=True)), sep="\n")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test, lint, bench, lock, wheels)}
    if sys.version_info < (3, 11):  # noqa: UP036 (a Mac's own Python is older)
        sys.exit("nearwise needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
