import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import nearwise
from nearwise.commands.neighbours import listing
from nearwise.errors import InputError
from tests.invented import plants, strokes

ROWS, QUERIES = np.split(np.random.default_rng(0).normal(size=(90, 5)), [70])
ROWS[:, 2] = 3  # a constant column is still part of the distance
ROWS[10:20] = ROWS[3]  # more copies than are asked for


def obvious(distances, k=None, radius=np.inf, own=False):
    pairs = []
    for query, line in enumerate(distances):
        near = [row for row in np.argsort(line, kind="stable") if line[row] <= radius]
        near = [row for row in near if not (own and row == query)][:k]
        pairs += [(query + 1, rank + 1, row + 1, line[row]) for rank, row in enumerate(near)]
    return np.array(pairs)


@pytest.mark.parametrize("most_pairs", [1 << 23, 40])
@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("limits", [{"k": 4}, {"radius": 3.1}, {"k": 2, "radius": 3.1}, {"k": 500}])
def test_the_pairs_are_those_of_a_full_sort(limits, own, most_pairs, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_PAIRS", most_pairs)
    found = nearwise.neighbours(ROWS, None if own else QUERIES, **limits)
    assert found.frame.columns == ["query", "rank", "neighbour", "distance"]
    np.testing.assert_allclose(found.frame, obvious(cdist(ROWS if own else QUERIES, ROWS), own=own, **limits))
    assert found.pairs == len(found.frame)


@pytest.mark.parametrize(("ours", "scipys"), [("manhattan", "cityblock"), ("cosine",) * 2, ("hamming",) * 2])
def test_other_metrics(ours, scipys):
    found = nearwise.neighbours(ROWS, QUERIES, metric=ours).frame
    np.testing.assert_allclose(found, obvious(cdist(QUERIES, ROWS, scipys), 5))


def test_rows_go_by_their_ids_and_a_label_is_no_part_of_the_distance():
    data = pl.DataFrame({"id": ["a", "b", "c"], "size": [1.0, 2.5, 7.0], "label": ["x", None, "y"]})
    wanted = pl.DataFrame({"id": ["q"], "size": [2.0], "rank": ["top"]})
    found = nearwise.neighbours(data, wanted, k=2, keep="rank").frame
    assert found.rows() == [("q", 1, "b", 0.5, "top"), ("q", 2, "a", 1.0, "top")]
    assert found.columns[-1] == "rank_input"


def test_a_column_of_vectors_is_searched_by_itself(tmp_path):
    about = {
        "id": [f"d{row}" for row in range(70)],
        "year": np.arange(70) % 4 + 2000,
        "kind": ["a", "b"] * 35,
    }
    pl.DataFrame({**about, "embedding": ROWS}).write_parquet(tmp_path / "a.parquet")
    found = nearwise.neighbours(tmp_path / "a.parquet", pl.DataFrame({"embedding": QUERIES})).frame
    expected = obvious(cdist(QUERIES, ROWS), 5)
    assert found["neighbour"].to_list() == [f"d{row - 1:.0f}" for row in expected[:, 2]]
    np.testing.assert_allclose(found["distance"], expected[:, 3])


def test_a_last_column_of_flags_is_not_taken_for_a_label():
    rows = np.column_stack([ROWS, np.arange(70) % 2])
    np.testing.assert_allclose(nearwise.neighbours(rows).frame, obvious(cdist(rows, rows), 5, own=True))


def test_a_long_input_is_numbered_across_its_batches(tmp_path):
    np.save(tmp_path / "long.npy", np.tile(ROWS[20:], (1400, 1)))
    sizes = []
    found = nearwise.neighbours(ROWS, tmp_path / "long.npy", k=1, output=lambda frame: sizes.append(frame))
    whole = pl.concat(sizes)
    assert len(sizes) > 1
    assert whole["query"].to_list() == list(range(1, found.queries + 1))
    assert whole["neighbour"].to_list() == list(range(21, 71)) * 1400


def test_an_output_without_pairs_has_its_header_and_replaces_no_input(tmp_path):
    plants(30).write_csv(tmp_path / "a.csv")
    nearwise.neighbours(ROWS, QUERIES, radius=0, output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "query,rank,neighbour,distance\n"
    with pytest.raises(InputError, match="input"):
        nearwise.neighbours(tmp_path / "a.csv", output=tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (plants(60), {"k": 9, "metric": "gower", "scale": True}),
        (strokes(40), {"model": "shape"}),
        (plants(60), {}),
    ],
    ids=["knn", "shape", "blend"],
)
def test_a_model_searches_by_its_own_distance(data, options):
    fitted = nearwise.fit(data, **options)
    model = fitted.predictor.model
    rows, distances = model.nearest(model.examples.features, 3)
    found = nearwise.neighbours(fitted, data, k=3).frame
    names = data["id"].cast(str).to_numpy() if "id" in data else np.arange(1, len(data) + 1)
    assert found["neighbour"].to_list() == names[rows.ravel()].tolist()
    np.testing.assert_allclose(found["distance"], distances.ravel())
    radius = float(np.median(distances[:, 1]))
    within = nearwise.neighbours(fitted, radius=radius).frame
    assert within["query"].n_unique() == np.count_nonzero(distances[:, 1] <= radius)


def test_a_model_of_some_classes_numbers_its_rows_as_their_file_does():
    fitted = nearwise.fit(strokes(30), classes="1,2", k=1)
    assert nearwise.neighbours(fitted, k=1).frame["query"].to_list()[:4] == [2, 3, 5, 6]


def test_what_cannot_be_searched_says_why():
    with pytest.raises(InputError, match="keeps no rows"):
        nearwise.neighbours(nearwise.fit(plants(30), model="linear"))
    with pytest.raises(InputError, match="metric= was settled"):
        nearwise.neighbours(nearwise.fit(plants(30), k=1), metric="cosine")
    with pytest.raises(InputError, match=r"row 2.*a gap"):
        nearwise.neighbours(ROWS, np.array([QUERIES[0], np.full(5, np.nan)]))


def test_no_kept_column_is_lost_to_another_of_its_new_name():
    wanted = pl.DataFrame({"size": [2.0], "rank_input": ["first"], "rank": ["second"]})
    found = nearwise.neighbours(pl.DataFrame({"size": [1.0, 7.0]}), wanted, k=1, keep="rank_input,rank").frame
    assert found.row(0)[4:] == ("first", "second")
