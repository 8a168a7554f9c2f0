import tracemalloc

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from nearwise.commands.cluster import link
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.link import Linker
from tests.made import features_of


def assert_as_all_pairs_give(linker, distances, radii):
    for level in linker.levels(radii, None):
        marks = connected_components(distances <= level.radius)[1]
        assert level.groups.of_row.tolist() == Groups.of(marks, None).of_row.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_dense_clumps_link_as_all_pairs_would(seed, monkeypatch):
    """Clumps hold more rows than a list of nearest neighbours does, so the lists alone do not join them."""
    monkeypatch.setattr(link, "_FEW", 40 * seed)
    random = np.random.default_rng(seed)
    values = random.integers(200, size=(12, 3))[random.integers(12, size=400)] + random.integers(
        5, size=(400, 3)
    )
    linker = Linker(features_of(values.astype(float)), "auto", False)
    assert_as_all_pairs_give(linker, cdist(values, values, "cityblock"), [0, 1, 3, 40, 70, 100, 999])


def test_a_differing_category_counts_one_and_so_does_a_whole_range():
    random = np.random.default_rng(0)
    values = np.c_[random.integers(4, size=(120, 5)), random.choice([0, 100, 200, 800], 120)].astype(float)
    distances = 5 * cdist(values[:, :5], values[:, :5], "hamming") + abs(values[:, 5:] - values[:, 5]) / 800
    linker = Linker(features_of(values, categories=dict.fromkeys(range(5), 4)), "auto", False)
    assert_as_all_pairs_give(linker, distances.round(9), [0, 0.5, 1, 1.125, 2])


def test_pictures_link_by_euclidean_distance():
    values = np.random.default_rng(0).integers(256, size=(60, 4), dtype=np.uint8)
    assert_as_all_pairs_give(
        Linker(features_of(values, (2, 2)), "auto", False), cdist(values, values), [50, 80]
    )


def test_a_distance_typed_in_decimals_is_within_itself():
    (level,) = Linker(features_of([0.1, 0.4, 0.8]), "auto", False).levels([0.3], None)
    assert level.groups.sizes.tolist() == [2, 1]


def test_a_radius_that_holds_every_pair_takes_little_memory():
    linker = Linker(features_of(np.random.default_rng(0).random((20_000, 2))), "auto", False)
    linker.levels([0], None)
    tracemalloc.start()
    (level,) = linker.levels([9], None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(level.groups), peak < 50e6) == (1, True)


def test_natural_groups_are_found_in_blobs_and_not_in_noise():
    random = np.random.default_rng(0)
    noise = random.normal(size=(600, 3))
    for values in (noise, noise[:, 0], random.random(600), random.random((600, 2))):
        assert Linker(features_of(values), "auto", False).natural_radius() is None
    linker = Linker(features_of(noise + 30 * (np.arange(600) % 6)[:, None]), "auto", False)
    (level,) = linker.levels([linker.natural_radius()], None)
    assert (level.groups.sizes > 90).sum() == 6


def test_groups_that_are_just_the_classes_are_not_held_out():
    marks = np.arange(120, dtype=np.int32) % 6
    assert not Groups.of(marks, marks).can_be_held_out
    assert Groups.of(marks, marks % 2).can_be_held_out


def test_pairs_inside_dense_groups_are_never_listed(monkeypatch):
    listed, join = [], link._Partition.join
    monkeypatch.setattr(link._Partition, "join", lambda *ends: (listed.append(len(ends[1])), join(*ends)))
    values = np.random.default_rng(0).random((9000, 2)) + 9 * (np.arange(9000) % 3)[:, None]
    (level,) = Linker(features_of(values), "auto", False).levels([5], None)
    assert level.groups.sizes.tolist() == [3000] * 3
    assert sum(listed) < 20 * len(values)
