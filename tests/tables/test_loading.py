import io
import json

import numpy as np
import pandas as pd
import pytest

from nearwise import files
from nearwise.errors import InputError
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables.infer.loading import load_training
from nearwise.tables.recipe import Recipe

AB = ["a", "b"] * 15
X = [1.5, 2.5, 4] * 10


def load(sources, input=None, **options):
    return load_training(sources, options=ColumnOptions.parse(options), input=input)


def ignored(dataset):
    return {one.name: one.why for one in dataset.recipe.specs if one.kind == "ignored"}


def test_labels_and_categories_are_kept_as_typed(csv):
    dataset = load(csv(label=["02134", "None", "NA"], word=["None", "NA", "red"], zip=["02134", "2134", "7"]))
    assert dataset.classes == ("02134", "NA", "None")
    assert [column.categories for column in dataset.features.columns] == [
        ("NA", "None", "red"),
        ("7", "2134", "02134"),
    ]


def test_a_leading_zero_far_down_makes_codes_of_a_column(csv):
    codes = [90210 + row % 9 for row in range(999)] + ["02134"]
    assert "02134" in load(csv(zip=codes, label=["a", "b"] * 500)).features.columns[0].categories


def test_among_numbers_na_and_blanks_are_gaps(csv):
    values = load(csv(x=[1, "NA", "?", "", 2.5], label=AB[:5])).features.values
    assert np.array_equal(values[:, 0], [1, np.nan, np.nan, np.nan, 2.5], equal_nan=True)


def test_numeric_labels_match_by_value_and_unlabelled_rows_are_counted(csv, said):
    dataset = load(csv(x=X[:6], label=["6.0000", "+6", "10", "NA", "", "-1"]))
    assert (dataset.classes, dataset.labels.tolist()) == (("-1", "6", "10"), [1, 1, 2, 0])
    assert dataset.row_names.frame()["Row"].to_list() == [1, 2, 3, 6]
    assert "Left out 2 rows with no label" in said.notes


def test_a_measurement_is_a_number_unless_classes_are_asked_for(csv, said):
    for label in (np.arange(30) / 7, np.arange(30) * 17):
        assert np.array_equal(load(csv(x=X, label=label)).labels, label)
    load(csv(x=X, label=np.arange(30) * 17), task="classify")
    assert "30 different values in 30 rows" in said.warnings


def test_words_that_differ_only_in_case_are_one(csv, said):
    dataset = load(csv(town=["ROME", "Rome", "Rome", "Oslo"], label=["Yes", "YES", "Yes", "no"]))
    assert (dataset.classes, dataset.labels.tolist()) == (("Yes", "no"), [0, 0, 0, 1])
    assert dataset.features.values[:, 0].tolist() == [1, 1, 1, 0]
    assert ('read "YES" as "Yes"' in said.notes, said.warnings) == (True, "")
    assert load(csv(x=X[:2], label=["Yes", "YES"]), categorical="label").classes == ("YES", "Yes")


@pytest.mark.parametrize("pair", [("N", "n"), ("AA", "Aa"), ("yes", "yes.")])
def test_letters_and_other_near_duplicates_stay_apart_with_a_warning(csv, said, pair):
    assert load(csv(x=X[:2], label=pair)).classes == pair
    assert 'both "{}" and "{}"'.format(*pair) in said.warnings


def test_a_trailing_zero_counts_unless_it_is_padding(csv):
    sections = load(csv(x=X[:5], label=["3.1", "3.10", "3.2", "1", "1.0"]))
    assert (sections.classes, sections.labels.tolist()) == (("1", "3.1", "3.10", "3.2"), [1, 2, 3, 0, 0])
    assert load(csv(x=X[:3], label=["0.50", "1.00", "0.25"])).classes == ("0.25", "0.5", "1")
    assert load_training(csv(x=X, label=["3.1", "3.10"] * 15), need_label=False).classes == ("3.1", "3.10")


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1O", '"1O" is not a number'), ("inf", "the value is infinite"), ("1,234", "the comma .* decimal=")],
)
def test_a_bad_cell_is_named_by_line_and_column(csv, cell, message):
    path = csv("x;label", *["1;a", "2;b"] * 150, "", f"{cell};a")
    with pytest.raises(InputError, match=f'file0.csv, line 303, column "x": {message}'):
        load(path)


def test_the_label_is_the_column_that_the_input_lacks(csv, said):
    training = csv(id=range(30), x=X, kind=AB, target=sorted(AB))
    assert load(training).recipe.label == "target"
    assert load(training, input=csv(x=X, target=AB)).recipe.label == "kind"
    assert 'If it is "target"' in said.warnings
    assert load(training, input=csv(kind=AB, target=AB)).recipe.label == "target"
    assert load(csv(x=X, kind=AB), input=csv(x=[1], kind=[""])).recipe.label == "kind"


def test_a_coordinate_is_not_the_label(csv):
    assert load(csv(x=X, y=AB)).recipe.label == "y"
    with pytest.raises(InputError, match="candidates are kind"):
        load(csv(x=X, y=X, kind=AB))


def test_without_a_header_the_label_is_the_one_end_that_can_be(csv):
    assert load(csv(*["1.5,0,a", "2.5,1,b"] * 3)).recipe.label == "column3"
    either = csv(*["e,x,1,u", "p,y,2,v", "e,y,1,v"] * 3)
    with pytest.raises(InputError, match=r"column 1 \(2 values\), column 4 \(2 values\)"):
        load(either)
    assert load(either, input=csv("x,1,u", "y,2,u")).recipe.label == "column1"
    assert load(either, label=4).recipe.label == "column4"
    assert load_training(either, need_label=False).labels is None


def test_columns_that_only_name_rows_are_left_out(csv, said):
    shuffled = np.random.default_rng(0).permutation(100)[:80]
    dataset = load(
        csv(
            no=shuffled,
            patient_id=np.arange(80) // 4,
            code=[f"k{n}" for n in shuffled],
            note=[f"seen on day {n}" for n in shuffled],
            same=[1] * 80,
            blank=[""] * 80,
            tick=["1", ""] * 40,
            acid=shuffled / 7,
            label=["a", "b"] * 40,
        )
    )
    assert ignored(dataset) == {
        "no": "a row index",
        "patient_id": "an ID whose values repeat",
        "code": "an ID",
        "note": "free text",
        "same": "the same in every row",
        "blank": "empty",
    }
    assert "note (free text)" in said.notes
    assert "leak across folds and flatter the accuracy; groups='patient_id'" in said.warnings


SHUFFLED = np.random.default_rng(0).permutation(300)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", range(18, 78), "number"),
        ("year", range(1950, 2020), "number"),
        ("depth", range(10, 410, 2), "number"),
        ("price", SHUFFLED[:200] + 100, "number"),
        ("x", SHUFFLED[:200], "number"),
        ("person", range(1, 61), "ignored"),
        ("person", range(5001, 5061), "ignored"),
        ("person", range(892, 1310), "ignored"),
        ("person", SHUFFLED, "ignored"),
        ("Sl. No", SHUFFLED[:60], "ignored"),
        ("custid", SHUFFLED[:60] * 977, "ignored"),
        ("", [*range(20), *range(20)], "ignored"),
    ],
)
def test_whole_numbers_that_never_repeat_are_kept_unless_they_number_the_rows(csv, said, name, values, kind):
    rows = len(values)
    dataset = load(csv(**{name: values}, w=np.resize(X, rows), label=np.resize(AB, rows)))
    assert dataset.recipe.specs[0].kind == kind
    assert (f"no value repeats: {name}" in said.warnings) == (kind == "number")


@pytest.mark.parametrize("name", ["paid", "lipid", "Humid"])
def test_a_word_that_ends_in_id_is_no_key(csv, name):
    assert ignored(load(csv(**{name: SHUFFLED[:30] * 17}, x=X, label=AB))) == {}


def test_a_name_alone_leaves_no_column_out(csv):
    assert ignored(load(csv(column1=[3, 1, 2] * 10, column2=X, label=AB))) == {}
    assert ignored(load(csv(**{"": AB}, x=X, label=AB))) == {}
    soils = [f"very fine sand {n % 7}" for n in range(30)]
    assert ignored(load(csv(texture=soils, description=["not at all", "quite a lot"] * 15, label=AB))) == {}


def test_none_is_a_label_also_among_numbers(csv):
    assert load(csv(x=X[:3], label=["None", 1, 2])).classes == ("1", "2", "None")


def test_a_stray_word_among_numeric_labels_gets_a_warning(csv, said):
    load(csv(x=X, label=[1, 2, "other"] * 10))
    assert not said.warnings
    load(csv(x=X, label=[1, 2] * 14 + ["l", 1]))
    assert 'line 30: the label "l" is no number' in said.warnings


def test_a_later_header_shows_the_label_of_a_file_without_one(csv):
    either = csv(*["e,x,u", "p,y,v", "e,y,v"] * 3)
    assert load(either, input=csv("class,shape,habitat", "e,x,u")).recipe.label == "column1"


def test_pandas_gives_its_durations_single_columns_and_chosen_index_levels():
    frame = pd.DataFrame({"a": AB, "b": X, "wait": pd.to_timedelta(np.arange(30) / 2, "min"), "label": AB})
    assert load(frame.set_index(["a", "b"]), columns="a,b,wait").features.values[1].tolist() == [1, 2.5, 30]
    assert load((frame["b"], frame["label"])).features.values.tolist() == [[x] for x in X]


def test_one_hot_labels_are_classes(csv, tmp_path):
    rows, marks = np.array([[1, 5], [2, 3], [4, 4]]), np.eye(3)[[2, 0, 1]]
    np.save(tmp_path / "y.npy", marks)
    for labels in (marks, tmp_path / "y.npy", csv("0,0,1", "1,0,0", "0,1,0")):
        assert load(rows, labels=labels).labels.tolist() == [2, 0, 1]
    named = load(rows, labels=csv("cat,dog,owl", "0,0,1", "1,0,0", "0,1,0"))
    assert (named.classes, named.labels.tolist()) == (("cat", "dog", "owl"), [2, 0, 1])


def test_a_count_is_used_when_it_is_chosen_or_all_there_is(csv):
    assert ignored(load(csv(x=range(30), label=AB))) == {}
    assert ignored(load(csv(n=range(30), x=X, z=X, label=AB), columns="n,x")) == {"z": "not in --columns"}
    with pytest.raises(InputError, match="no column to learn from: id is an ID"):
        load(csv(id=range(30), label=AB))


def test_rows_that_are_all_alike_still_load(csv, said):
    dataset = load_training(csv(x=[7] * 3, word=["u"] * 3, label=["a"] * 3), need_label=False)
    assert (dataset.classes, dataset.features.values.tolist()) == (("a",), [[7, 0]] * 3)
    assert "all alike" in said.warnings


def test_options_choose_rows_and_columns(csv):
    path = csv(code=[3, 1, 2] * 10, letter=["c", "?", "Z"] * 10, x=X, label=[2.0, 7.0, 9.0] * 10)
    dataset = load(path, classes="7,2", categorical="1", drop="X", encode="alphabet")
    assert (dataset.classes, dataset.features.values[:2].tolist()) == (("2", "7"), [[1, 3], [0, 0]])
    assert [column.kind for column in dataset.features.columns] == ["category", "number"]
    for options, message in [
        ({"classes": "5"}, "The classes are 2, 7, 9"),
        ({"drop": "leter"}, 'Did you mean "letter"'),
        ({"label": "x", "groups": "x"}, "both the label and the groups"),
    ]:
        with pytest.raises(InputError, match=message):
            load(path, **options)


def test_groups_and_times_are_never_features(csv):
    days = ["13/02/2024", "01/03/2023", "13/02/2024"]
    dataset = load(csv(g=["u", "v", "u"], t=days, x=X[:3], label=AB[:3]), groups="g", time="t")
    assert (dataset.groups.tolist(), dataset.times.tolist()) == ([0, 1, 0], [1, 0, 1])
    assert [column.name for column in dataset.features.columns] == ["x"]


@pytest.mark.parametrize(
    "days",
    [
        ["1970-01-03", "1970-01-14T00:00:00Z"],
        ["3.1.1970", "14.1.1970"],
        ["1/3/70", "1/14/70 12:00 AM"],
        ["3 Jan 1970", "14 January 1970"],
        ["Jan 3 1970", "Jan 14 1970"],
    ],
)
def test_dates_count_days(csv, days):
    assert load(csv(day=days, label=AB[:2])).features.values.tolist() == [[2], [13]]


def test_dates_may_be_spelt_in_several_ways(csv):
    days = ["1970-01-02", "3 Jan 1970", "04/01/1970", "Jan 5 1970", "14/01/70"] * 2
    assert load(csv(day=days, label=AB[:10])).features.values[:5, 0].tolist() == [1, 2, 3, 4, 13]


@pytest.mark.parametrize(("first", "last"), [(1940, 1999), (1925, 2005), (1998, 2003), (2023, 2031)])
def test_two_digit_years_stay_in_one_run(csv, first, last):
    years = range(first, last + 1)
    dataset = load(csv(day=[f"13/06/{year % 100:02}" for year in years], label=np.resize(AB, len(years))))
    assert dataset.features.values[:, 0].tolist() == [np.datetime64(f"{y}-06-13").astype(int) for y in years]


def test_one_odd_date_does_not_make_words_of_the_rest(csv):
    days = [f"1970-01-{day:02}" for day in range(1, 30)]
    assert load(csv(day=[*days, "30 Jan 1970"], label=AB)).features.values[:, 0].tolist() == list(range(30))
    with pytest.raises(InputError, match='line 31, column "day": "1970-13-45" is not a date'):
        load(csv(day=[*days, "1970-13-45"], label=AB))


def test_gaps_in_python_are_gaps():
    rows = np.ma.masked_equal([[1, -99], [2, 5], [3, 6], [4, 9]], -99)
    dataset = load((rows, pd.Series(["a", pd.NA, "b", "b"], dtype="string")))
    assert dataset.classes == ("a", "b")
    assert np.array_equal(dataset.features.values, [[1, np.nan], [3, 6], [4, 9]], equal_nan=True)


def test_a_note_in_the_margin_is_no_feature(csv):
    assert ignored(load(csv(x=X, label=AB, **{"": ["check this"] + [""] * 29}))) == {"column3": "free text"}


def test_dates_in_doubt_are_not_guessed(csv):
    path = csv(day=["01/02/2024", "03/04/2024"], x=X[:2], label=AB[:2])
    assert "day and month" in ignored(load(path))["day"]
    with pytest.raises(InputError, match=r"line 2.*whether day or month"):
        load(path, time="day")


def test_files_pool_by_name(csv):
    first, second = (
        csv(x=[1, 2], w=[2, 3], label=AB[:2]),
        csv(Label=["c", "c"], W=["5more", "no"], x=[2.5, 3], extra=[0, 0]),
    )
    dataset = load([first, second])
    assert dataset.table.frame().rows() == [(1, "2", "a"), (2, "3", "b"), (2.5, "5more", "c"), (3, "no", "c")]
    assert dataset.table.where(2) == f"{second}, line 2"
    with pytest.raises(InputError, match="lacks w"):
        load([first, csv(x=[1], label=["a"])])


def test_sparse_files_pool_with_all_their_columns(csv):
    assert load([csv("0 1:1 2:3"), csv("1 10:2")], columns="column2,column10").features.values.tolist() == [
        [3, 0],
        [0, 2],
    ]


def test_labels_may_come_apart_from_the_rows(csv):
    rows = np.array([[1, 5], [2, 3], [4, 4]])
    for dataset in (
        load((rows, ["b", "a", "b"])),
        load((pd.DataFrame(rows), pd.Series(["b", "a", "b"]))),
        load(rows, labels=np.array(["b", "a", "b"])),
        load(rows, labels=csv("b", "a", "b")),
        load(rows, labels=csv("ImageId,Label", "1,b", "2,a", "3,b")),
    ):
        assert (dataset.labels.tolist(), dataset.features.values.tolist()) == ([1, 0, 1], rows.tolist())
    assert load(rows, labels=csv("ankle boot", "t shirt", "t shirt")).classes == ("ankle boot", "t shirt")
    with pytest.raises(InputError, match="3 rows but 2 labels"):
        load(rows, labels=csv("a", "b"))


def test_a_stream_of_labels_is_read_anew_by_each_run():
    rows, stream = np.array([[1, 5], [2, 3]]), io.BytesIO()
    for classes in (("a", "b"), ("c", "d")):
        stream.seek(0)
        stream.write("\n".join(classes).encode())
        stream.seek(0)
        with files.tracking():
            assert load(rows, labels=stream).classes == classes


def test_rows_are_pictures_only_when_they_look_it(mnist):
    random = np.random.default_rng(0)
    labels = np.arange(200) % 2

    def size(values, **reading):
        return load_training((values, labels), ReadOptions.parse(reading)).features.image

    digits = mnist[0][:200]
    assert size(digits) == size(digits / 255 - 0.5) == (28, 28)
    assert load((digits, labels)).features.values.shape == (200, 784)
    assert size(digits, image_size="none") is None
    assert size(digits[:, :560], image_size="20x28") == (20, 28)
    assert size(random.random((200, 100))) is None
    assert size(random.normal(size=(200, 100)).cumsum(axis=1)) is None
    with pytest.raises(InputError, match="needs 400 columns of pixels, but the array has 784"):
        size(digits, image_size="20x20")
    holed = digits.astype(float)
    holed[4, 300] = np.nan
    with pytest.raises(InputError, match='row 5, column "column301": a pixel is missing'):
        size(holed)


def test_a_recipe_survives_json_and_damage_is_noticed(csv):
    recipe = load(csv(id=range(30), x=X, word=AB, label=AB)).recipe
    document = json.loads(json.dumps(recipe.to_json()))
    assert Recipe.from_json(document) == recipe
    damages = [
        {"image": [3, 3]},
        {"classes": ["a", "a"]},
        {"names": []},
        {"label": 3},
        {"treatments": [{}]},
        {"decimal": ";"},
    ]
    for damaged in (None, [], *(document | damage for damage in damages)):
        with pytest.raises(InputError, match="damaged"):
            Recipe.from_json(damaged)


def test_an_amount_may_end_in_its_minus_sign_but_a_grade_is_no_number(csv):
    path = csv("amount;grade;label", "1.250,50-;2-;a", "3,25;1;b", "0,75-;2;a", "4,00;2-;b")
    features = load_training(path).features
    assert features.values[:, 0].tolist() == [-1250.5, 3.25, -0.75, 4]
    assert features.columns[1].categories == ("1", "2", "2-")
