"""What a format says of its columns outranks any guess from their cells."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearwise.options.columns import ColumnOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.infer.loading import load_training

LABELS = ["a", "b"] * 3
VECTORS = np.arange(18, dtype=np.float32).reshape(6, 3) / 7


def kinds(dataset):
    return {spec.name: spec.why or spec.kind for spec in dataset.recipe.specs}


def test_arff_declares_numbers_dates_and_classes(csv):
    header = [
        "@relation r",
        "@attribute x numeric",
        '@attribute day date "dd/MM/yyyy"',
        "@attribute class {Oak,oak}",
    ]
    training = csv(*header, "@data", "005,02/01/1970,Oak", "010,01/02/1970,oak")
    dataset = load_training(training, options=ColumnOptions(keep=("x",)))
    assert (dataset.features.values.tolist(), dataset.classes) == ([[5, 1], [10, 31]], ("Oak", "oak"))
    sparse = csv(*header, "@data", "{0 007,1 03/01/1970}")
    assert load_input(sparse, dataset.recipe).features.values.tolist() == [[7, 2]]


@pytest.mark.parametrize("levels", [[None, None], ["shop", "week"]])
def test_pandas_declares_categories_and_an_index(tmp_path, levels):
    index = pd.MultiIndex.from_arrays([[0, 0, 0, 1, 1, 1], [7, 3, 9, 7, 3, 9]], names=levels)
    frame = pd.DataFrame(
        {"zone": pd.Categorical([10, 20, 30] * 2), "x": VECTORS[:, 0], "label": LABELS}, index
    )
    frame.to_parquet(tmp_path / "a.parquet")
    for given in (frame, tmp_path / "a.parquet"):
        dataset = load_training(given)
        assert [(one.name, one.kind) for one in dataset.features.columns] == [
            ("zone", "category"),
            ("x", "number"),
        ]
        assert dataset.recipe.id is None


@pytest.fixture(params=["parquet", "polars", "pandas", "records"])
def nested(request, tmp_path):
    columns = {
        "vector": [*VECTORS[:5].tolist(), None],
        "tags": [["u"], [], ["u", "v"]] * 2,
        "counts": [[1], [1, 2], [3]] * 2,
        "place": [{"x": 1}, {"x": 2}] * 3,
        "x": [1.5, 2, 4] * 2,
        "label": LABELS,
    }
    frame = pl.DataFrame(columns)
    frame.write_parquet(path := tmp_path / "a.parquet")
    return {"parquet": path, "polars": frame, "pandas": pd.DataFrame(columns), "records": frame.to_dicts()}[
        request.param
    ]


def test_vectors_are_columns_and_other_nested_values_are_left_out(nested):
    dataset = load_training(nested)
    left_out = dict.fromkeys(["tags", "counts", "place"], "lists or records")
    assert kinds(dataset) == dict.fromkeys(["vector[0]", "vector[1]", "vector[2]", "x"], "number") | left_out
    assert np.array_equal(dataset.features.values[:, :3], [*VECTORS[:5], [np.nan] * 3], equal_nan=True)
    assert load_input({"vector": [1, 2, 3], "x": 4}, dataset.recipe).features.values.tolist() == [
        [1, 2, 3, 4]
    ]
    dropped = load_training(nested, options=ColumnOptions(drop=("tags", "vector")))
    assert [column.name for column in dropped.features.columns] == ["x"]


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    for part, row in [(10, 4), (2, 2), (1, 0)]:
        frame = pl.DataFrame({"x": VECTORS[row : row + 2, 0], "label": LABELS[:2]})
        frame.write_parquet(tmp_path / "plain" / f"part-{part}.parquet", mkdir=True)
        frame.write_parquet(tmp_path / "keyed" / f"shop={part}" / "0.parquet", mkdir=True)
    (tmp_path / "plain" / "_SUCCESS").touch()
    dataset = load_training(tmp_path / "plain")
    assert dataset.features.values[:, 0].tolist() == VECTORS[:, 0].tolist()
    assert len(load_input(tmp_path / "keyed", dataset.recipe)) == 6
    assert load_training(tmp_path / "keyed").features.values[:, 1].tolist() == [1, 1, 2, 2, 10, 10]


def test_the_folders_above_a_parquet_file_give_no_column(tmp_path, monkeypatch):
    pl.DataFrame({"x": VECTORS[:, 0], "label": LABELS}).write_parquet(
        tmp_path / "run=1" / "a.parquet", mkdir=True
    )
    monkeypatch.chdir(tmp_path / "run=1")
    assert load_training("a.parquet").recipe.names == ("x", "label")
