import numpy as np
import pytest

from tests.search.oracle import check


@pytest.mark.parametrize("k", [1, 10, 70, 400])
@pytest.mark.parametrize("rare", [0, 3])
def test_copies_of_tied_rows_are_listed_by_row(k, rare):
    random = np.random.default_rng(0)
    points = random.integers(0, 5, (1500, 2)).astype(float)
    points[:rare] += random.random((rare, 2))
    index = check(points, random.integers(0, 10, (300, 2)) / 2, k)
    assert len(np.unique(index.duplicates)) == 25 + rare
