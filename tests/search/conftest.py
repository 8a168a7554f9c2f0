import numpy as np
import pytest

from nearwise.search import duplicates
from nearwise.search.plan import Planner


@pytest.fixture(autouse=True)
def _warm_process(monkeypatch):
    """The method that a test sees must not depend on the searches before it."""
    monkeypatch.setattr(Planner, "spent", np.inf)


@pytest.fixture(autouse=True)
def _collapse_small_tables(monkeypatch):
    monkeypatch.setattr(duplicates, "_FEWEST_ROWS", 256)
