import gzip
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearwise.errors import InputError
from nearwise.formats import matrices, source
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables.apply.input import batches, load_input, parts
from nearwise.tables.features import UNSEEN
from nearwise.tables.infer.loading import load_training
from nearwise.tables.recipe import Recipe


@pytest.fixture
def recipe(csv):
    return load_training(csv(label=["a", "b", "a"], x=[1, 2, 4], colour=["Red", "blue", "NA"])).recipe


def test_columns_match_by_name_in_any_order(csv, recipe):
    dataset = load_input(csv(extra=[9], COLOUR=["blue"], x=[7]), recipe)
    assert (dataset.features.values.tolist(), dataset.labels) == ([[7, 2]], None)
    with pytest.raises(InputError, match=r"lacks colour .* has hue instead"):
        load_input(csv(x=[1], hue=["blue"]), recipe)


def test_columns_match_by_position_without_a_header(csv, recipe):
    assert load_input(csv("7,blue"), recipe).features.values.tolist() == [[7, 2]]
    assert load_input([["b", 7, "blue"]], recipe).labels.tolist() == [1]
    with pytest.raises(InputError, match="has 4 columns, but the training data has 2"):
        load_input(csv("1,2,3,4"), recipe)


def test_categories_match_across_case_and_padding_unless_training_has_both(csv, recipe):
    values = load_input(csv(x=[1] * 4, colour=[" RED ", "green", "", "Blue"]), recipe).features.values
    assert values[:, 1].tolist() == [1, UNSEEN, 0, 2]
    both = load_training(csv(c=["aa", "Aa"], label=[0, 1])).recipe
    assert load_input(csv(c=["aa", "Aa", "AA"]), both).features.values.tolist() == [[1], [0], [UNSEEN]]


def test_values_match_as_another_program_rewrote_them(csv):
    training = csv(flag=[True, False], bit=[1, 0], zip=["02134", "10001"], label=[True, False])
    later = csv(flag=[0, 1.0], bit=["FALSE", "TRUE"], zip=[10001, 2134], label=[0, 1])
    dataset = load_input(later, load_training(training).recipe)
    assert (dataset.features.values.tolist(), dataset.labels.tolist()) == ([[0, 0, 0], [1, 1, 1]], [0, 1])


def test_names_match_as_pandas_and_r_rewrote_them(csv):
    recipe = load_training(csv("a,a,,2nd/day,label", "1,2,3,4,x", "5,6,7,8,y")).recipe
    later = csv("X2nd.day,Unnamed: 2,a.1,a", "4,3,2,1")
    assert load_input(later, recipe).features.values.tolist() == [[1, 2, 3, 4]]


def test_labels_that_r_left_as_na_are_unknown(csv, recipe):
    assert load_input(csv(label=["NA", "b"], x=[1, 2], colour=["blue"] * 2), recipe).labels.tolist() == [
        -1,
        1,
    ]
    training = csv(x=[1, 2], kind=["u", "v"])
    assert load_training(training, input=csv(x=[1], kind=["NA"])).recipe.label == "kind"


def test_a_column_of_mostly_new_categories_gets_a_warning(csv, recipe, said):
    load_input(csv(x=[1] * 3, colour=["blue", "Red", "green"]), recipe)
    assert not said.warnings
    list(batches(csv(x=[1] * 3, colour=["B", "R", "blue"]), recipe))
    assert '"colour": B, R never occurred in training, which has NA, Red, blue' in said.warnings


def test_ten_columns_after_the_pixels_may_mark_the_label(mnist):
    pixels, labels = mnist[0][:100], mnist[1][:100]
    cells = np.c_[pixels, np.eye(10, dtype=np.uint8)[labels]]
    training = load_training(cells)
    for dataset in (training, load_input(cells, training.recipe)):
        assert np.array_equal(dataset.features.values, pixels)
        assert dataset.labels.tolist() == labels.tolist()
    noise = np.c_[np.random.default_rng(0).random((100, 64)), cells[:, -10:]]
    assert load_training(noise, options=ColumnOptions(label="74")).features.values.shape == (100, 73)


def test_one_row_or_one_column_is_enough(csv, recipe):
    for row in ([7, "blue"], {"colour": "blue", "x": 7}, pd.Series({"colour": "blue", "x": 7})):
        assert load_input(row, recipe).features.values.tolist() == [[7, 2]]
    cities = load_training(csv(city=["New York", "San Jose"], label=[0, 1])).recipe
    assert load_input(csv(city=["San Jose", "New York"]), cities).features.values.tolist() == [[1], [0]]


def test_a_word_among_numbers_is_refused(csv, recipe):
    with pytest.raises(InputError, match='line 3, column "x": "ten" is not a number'):
        load_input(csv(x=[1, "ten"], colour=["blue"] * 2), recipe)


def test_ids_and_kept_columns_stay_as_typed(csv, recipe):
    path = csv(user_id=["007", "8"], x=["1.50", "2"], colour=["blue"] * 2, price=["3.10", ""])
    dataset = load_input(path, recipe, options=ColumnOptions.parse({"keep": "price,x"}))
    assert dataset.row_names.frame().rows() == [("007", "3.10", "1.50"), ("8", None, "2")]
    assert load_input(path, recipe, options=ColumnOptions(id="price")).row_names.title == "price"


def test_later_labels_may_be_new_missing_or_filtered(csv, recipe):
    path = csv(label=["c", "B", "", "a"], x=[1] * 4, colour=["blue"] * 4)
    dataset = load_input(path, recipe)
    assert (dataset.classes, dataset.labels.tolist(), len(dataset.examples)) == (
        ("a", "b", "c"),
        [2, 1, -1, 0],
        3,
    )
    filtered = load_input(path, recipe, options=ColumnOptions.parse({"classes": "b"}))
    assert (filtered.classes, filtered.row_names.frame()["Row"].to_list()) == (("a", "b"), [2, 3])


def test_later_dates_may_be_written_otherwise_but_not_swapped(csv):
    recipe = load_training(csv(day=["13/01/1970", "02/01/1970"], label=[0, 1])).recipe
    assert load_input(csv(day=["03/01/1970", "1970-01-05"]), recipe).features.values.tolist() == [[2], [4]]
    with pytest.raises(InputError, match=r"line 3.*whether day or month"):
        load_input(csv(day=["03/01/1970", "01/14/1970"]), recipe)


def test_the_training_files_order_and_century_settle_an_inputs_dates(csv):
    recipe = load_training(csv(born=["01/13/40", "12/31/69", "01/02/99"], label=[0, 1, 1])).recipe
    for text, day in [("03/04/50", "1950-03-04"), ("03-04-1950", "1950-03-04"), ("4 Mar 05", "2005-03-04")]:
        assert load_input(csv(born=[text]), recipe).features.values[0, 0] == np.datetime64(day).astype(int)
    long_ago = load_training(csv(born=["1901-01-01", "1950-01-01"], label=[0, 1])).recipe
    assert load_input(csv(born=["31.12.30"]), long_ago).features.values[0, 0] == np.datetime64(
        "1930-12-31"
    ).astype(int)


def test_the_training_files_decimal_mark_settles_an_inputs_numbers(csv):
    recipe = load_training(csv("price;label", "1,50;low", "2.500,00;high")).recipe
    keep = ColumnOptions(keep=("price",))

    def prices(given):
        return load_input(given, recipe, options=keep).features.values[:, 0].tolist()

    assert prices(csv("id;price", "1;2.500")) == prices(csv("id,price", "1,2.500")) == [2500]
    assert prices([{"price": "2.500"}]) == prices(pd.DataFrame({"price": ["2.500"]})) == [2500]
    assert prices(csv("id,price", "1,2.500", "2,12.5")) == [2.5, 12.5]
    assert prices([{"price": 1.234}, {"price": "2.500"}]) == [1.234, 2500]
    assert prices(pl.DataFrame({"price": [1.234]})) == [1.234]


def test_a_recipe_saved_without_conventions_reads_as_it_did(csv):
    document = load_training(csv("x;day;label", "1,5;13/01/40;a", "2,5;14/01/60;b")).recipe.to_json()
    del document["decimal"], document["treatments"][1]["first_year"]
    values = load_input(csv("x;day", "2.500;01/01/50"), Recipe.from_json(document)).features.values
    assert values.tolist() == [[2.5, np.datetime64("2050-01-01").astype(int)]]


def test_each_row_of_json_reads_as_it_would_alone(recipe):
    rows = [{"x": 1, "colour": "blue"}, {"X": 2, "COLOUR": "Red"}, {"x": 3, "X": 9, " Colour": "blue"}]
    assert load_input(rows, recipe).features.values.tolist() == [[1, 2], [2, 1], [3, 2]]
    with pytest.raises(InputError, match="half of a character"):
        load_input([rows[0] | {"\ud800": 1}], recipe)


def test_rare_keys_of_json_make_no_columns_unless_they_are_kept(recipe):
    rows = [{"x": n, "colour": "blue", f"key{n}": "u"} for n in range(300)]
    dataset = load_input(rows, recipe, options=ColumnOptions(keep=("key7",)))
    assert (dataset.table.names, len(dataset)) == (("x", "colour", "key7"), 300)


def test_a_sparse_file_may_mention_fewer_or_more_columns(csv):
    recipe = load_training(csv("0 1:1 3:3", "1 2:2")).recipe
    assert load_input(csv("1 1:5"), recipe).features.values.tolist() == [[5, 0, 0]]
    assert load_input(csv("1 2:5 9:1"), recipe).features.values.tolist() == [[0, 5, 0]]


def test_pictures_keep_their_own_size(mnist, usps):
    recipe = load_training((usps[0][:100], usps[1][:100])).recipe
    pixels, labels = mnist[0][:50], mnist[1][:50]
    for given in (pixels, pixels.reshape(-1, 28, 28), np.c_[labels, pixels], np.c_[pixels, labels]):
        dataset = load_input(given, recipe)
        assert dataset.features.image == (28, 28)
        assert np.array_equal(dataset.features.values, pixels)
    assert dataset.labels.tolist() == labels.tolist()
    assert len(load_input(usps[0][0], recipe)) == len(load_input(usps[0][0].reshape(16, 16), recipe)) == 1
    assert load_input(pixels[:, :560], recipe, ReadOptions(image_size=(20, 28))).features.image == (20, 28)


@pytest.fixture(params=["csv", "csv.gz", "parquet", "npy"])
def digits(request, tmp_path, mnist, monkeypatch):
    """A file of 2,000 labelled digits, which is read in many parts."""
    monkeypatch.setattr(source, "PART_BYTES", 1 << 18)
    monkeypatch.setattr("nearwise.formats.text.rows._QUICK_FROM", 1 << 17)
    cells = np.c_[mnist[1][:2000], mnist[0][:2000]]
    frame = pl.DataFrame(cells, ["label", *(f"pixel{n}" for n in range(784))])
    path = tmp_path / f"digits.{request.param}"
    if request.param == "npy":
        np.save(path, cells)
    elif request.param == "parquet":
        frame.write_parquet(path, row_group_size=500)
    else:
        text = frame.write_csv().encode().replace(b"\n3,", b"\n\n3,", 1)
        path.write_bytes(gzip.compress(text, 1) if request.param == "csv.gz" else text)
    return path


def test_batches_and_parts_hold_the_rows_of_the_whole_read(digits, mnist, monkeypatch):
    monkeypatch.setattr(matrices, "IN_MEMORY", 1 << 20)
    whole = load_training(digits)
    values = whole.features.values
    assert (values.dtype, values.flags.c_contiguous, isinstance(values.base, np.memmap)) == (
        np.uint8,
        True,
        True,
    )
    assert np.array_equal(values, mnist[0][:2000])
    sent = [pickle.dumps(part) for part in parts(digits, whole.recipe, by_reference=True)]
    assert (max(map(len, sent)) < source.PART_BYTES) == (digits.suffix != ".gz")
    for pieces in (list(batches(digits, whole.recipe)), [pickle.loads(part)() for part in sent]):
        assert len(pieces) > 5
        assert np.array_equal(np.concatenate([piece.features.values for piece in pieces]), values)
        assert np.concatenate([piece.labels for piece in pieces]).tolist() == mnist[1][:2000].tolist()
        assert pieces[-1].table.where(-1) == whole.table.where(-1)
        assert sum(piece.share for piece in pieces) == pytest.approx(1)


def test_a_part_may_be_blank_or_end_within_a_quoted_cell(csv, recipe, monkeypatch):
    monkeypatch.setattr(source, "PART_BYTES", 8)
    path = csv("label,x,colour", 'a,1,"dark\n\nblue"', *[",,"] * 9, *[""] * 20, "b,2,blue")
    pieces = [part() for part in parts(path, recipe, by_reference=True)]
    assert min(map(len, pieces)) == 0
    assert np.concatenate([piece.features.values for piece in pieces]).tolist() == [[1, UNSEEN], [2, 2]]
    assert pieces[-1].table.where(0).endswith("line 34")


def test_memory_does_not_grow_with_the_input(tmp_path, recipe, monkeypatch):
    monkeypatch.setattr(source, "PART_BYTES", 1 << 18)

    def peak(rows):
        (tmp_path / "big.csv").write_bytes(b"x,colour\n" + b"1.2345678901234567890123456789,blue\n" * rows)
        tracemalloc.start()
        try:
            assert sum(map(len, batches(tmp_path / "big.csv", recipe))) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(600_000) < 1.2 * peak(150_000)
