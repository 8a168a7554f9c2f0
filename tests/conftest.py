import gc
import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector from going through every imported library again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    folder = Path(os.environ.get("NEARWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No real data at {folder}. Set NEARWISE_DATA to its folder.")
    return folder.resolve()


@pytest.fixture(scope="session")
def mnist(data):
    """Training pixels, training labels, test pixels, test labels."""

    def idx(name, offset):
        return np.frombuffer(gzip.decompress((data / "mnist" / name).read_bytes()), np.uint8, offset=offset)

    return tuple(
        array
        for part in ("train", "t10k")
        for array in (
            idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784),
            idx(f"{part}-labels-idx1-ubyte.gz", 8),
        )
    )


@pytest.fixture(scope="session")
def usps(data):
    """Training pixels, training labels, test pixels, test labels."""
    tables = [np.loadtxt(data / "usps" / f"zip.{part}.gz") for part in ("train", "test")]
    return tuple(array for table in tables for array in (table[:, 1:].copy(), table[:, 0].astype(int)))


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
