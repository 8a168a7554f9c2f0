"""A column that can teach something is used, and read as it was meant."""

import numpy as np
import pandas as pd
import pytest

import nearwise
from nearwise.errors import InputError
from nearwise.options.columns import ColumnOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.infer.loading import load_training
from nearwise.tables.recipe import Recipe
from nearwise.tables.words import Vocabulary

LABELS = np.arange(120) % 2
NOISE = np.random.default_rng(0).normal(size=120).round(3)


def first_spec(path, **options):
    return load_training(path, options=ColumnOptions.parse(options), texts=True).recipe.specs[0]


@pytest.mark.parametrize("spelling", ["P{:03}", "{}"])
def test_an_id_that_recurs_is_a_category(csv, said, spelling):
    codes = [spelling.format(700 + row % 12) for row in range(120)]
    fitted = nearwise.fit(csv(product_id=codes, x=NOISE, label=LABELS), model="logistic")
    assert fitted.predict(csv(product_id=codes, x=NOISE[::-1], label=LABELS)).accuracy == 1
    assert "groups='product_id'" in said.warnings


def test_a_tail_of_rare_values_does_not_hide_an_id_that_recurs(csv):
    codes = [f"P{row % 2 if row < 80 else row}" for row in range(120)]
    assert first_spec(csv(product_id=codes, x=NOISE, label=LABELS)).kind == "category"


@pytest.mark.parametrize(
    ("letters", "words"),
    [
        ("众信丱丢伹仒俊侐丧侠", ("太难吃", "很好吃")),
        ("กขคงจฉชซญฎ", ("อร่อยมาก", "แย่มาก")),
        ("abcdefghij", ("/login/", "/news/")),
    ],
)
def test_text_without_spaces_is_read_by_its_words(csv, letters, words):
    random = np.random.default_rng(0)
    texts = [
        words[label].join("".join(random.choice(list(letters), n)) for n in (5 + row % 3, 6))
        for row, label in enumerate(LABELS)
    ]
    assert first_spec(csv(review=texts, x=NOISE, label=LABELS)).text
    texts = np.array(texts, object)
    terms = Vocabulary.learn(texts).matrix(texts).toarray()
    assert (terms == LABELS[:, None]).all(axis=0).any()


@pytest.mark.parametrize("form", ["{:08x}-ab12-4c{:02x}", "user{}.{}@example.org", "img_{}_{}.png"])
def test_codes_that_never_repeat_are_ids(csv, form):
    assert (
        first_spec(csv(key=[form.format(n * 977, n) for n in range(120)], x=NOISE, label=LABELS)).why
        == "an ID"
    )


def test_every_column_that_is_left_out_is_named(csv, said):
    load_training(csv(**{f"same{n}": [1] * 120 for n in range(30)}, x=NOISE, label=LABELS))
    assert all(f"same{n}" in said.notes for n in range(30))


def test_a_column_that_the_user_names_is_used_or_refused(csv):
    margin = csv(**{"": ["check"] + [""] * 119}, x=NOISE, label=LABELS)
    assert first_spec(margin, columns="1,x").kind == "category"
    with pytest.raises(InputError, match="whether day or month"):
        first_spec(csv(day=["01/02/2024", "03/04/2024"], label=[0, 1]), columns="day")


def test_a_named_column_that_has_another_role_is_said_to_be_left_out(csv, said):
    first_spec(csv(day=range(120), x=NOISE, label=LABELS), columns="day,x", time="day")
    assert "Left out: day (the time)" in said.notes


def test_a_decimal_comma_that_records_show_is_said(csv, said):
    recipe = load_training(csv(x=NOISE, label=LABELS)).recipe
    assert load_input([{"x": "1.500"}, {"x": "7,25"}], recipe).features.values.tolist() == [[1500], [7.25]]
    assert "read with a decimal comma" in said.notes


@pytest.mark.parametrize(("header", "sign"), [(["x,y"], ""), ([], ""), (["x,y"], "$")])
def test_a_coordinate_is_no_label_where_none_is_needed(csv, header, sign):
    points = csv(*header, *[f"{n * 7 % 23},{sign}{n % 3}" for n in range(20)], "50,4", "50,6")
    assert nearwise.neighbours(points, k=1).frame.rows()[-1] == (22, 1, 21, 2.0)
    assert nearwise.describe(points).dataset.recipe.label is None


def test_a_label_that_is_set_apart_is_said_and_one_that_is_named_is_used(csv, said):
    path = csv(id=["u", "v", "w"], x=[5, 5, 9], target=[4, 6, 4])
    assert nearwise.neighbours(path, k=1).frame.row(0) == ("u", 1, "v", 0.0)
    assert '"target" is set apart' in said.notes
    assert nearwise.neighbours(path, k=1, columns="x,target").frame.row(0) == ("u", 1, "v", 2.0)


@pytest.mark.parametrize("options", [{}, {"columns": "title"}])
def test_free_text_alone_gives_no_distance(csv, options):
    path = csv(id=[11, 12, 13], title=["red cotton shirt", "garden hose", "cotton shirt in red"])
    with pytest.raises(InputError, match=r"only free text to search by \(title\)"):
        nearwise.neighbours(path, **options)


def test_times_with_and_without_an_offset_are_not_compared(csv):
    def read(trained, given):
        recipe = load_training(
            csv(when=[f"1970-01-0{day} 06:00:00{trained}" for day in "12"], label=[0, 1])
        ).recipe
        return load_input(
            csv(when=[f"1970-01-01 12:00{given}"]), Recipe.from_json(recipe.to_json())
        ).features.values[0, 0]

    assert read("-05:00", "+06:00") == 0.25
    assert read("-05:00", "Z") == read("Z", "") == read("", "+00:00") == read("", "") == 0.5
    for trained, given, cause in [("-05:00", "", "has no offset"), ("", "-05:00", "has an offset")]:
        with pytest.raises(InputError, match=f"line 2.*{cause}"):
            read(trained, given)


@pytest.mark.parametrize(("other", "day", "order"), [("02/25/1970", 41, "month"), ("25/02/1970", 305, "day")])
def test_an_order_of_day_and_month_that_the_input_settles_is_said(csv, said, other, day, order):
    recipe = load_training(csv(when=["1970-01-01", "1970-12-31"], label=[0, 1])).recipe
    assert load_input(csv(when=["02/11/1970", other]), recipe).features.values[0, 0] == day
    assert f"read {order} first" in said.warnings


def test_a_version_is_no_date(csv):
    assert first_spec(csv(c=["1.12.10", "4.1.20", "3.4.12"] * 40, label=LABELS)).kind == "category"
    assert first_spec(csv(c=["01.12.10", "04.01.20", "13.04.12"] * 40, label=LABELS)).reading
    assert first_spec(csv(c=[f"{1 + n % 28}.3.20" for n in range(120)], label=LABELS)).reading


@pytest.mark.parametrize("unit", ["Y", "Q", "M", "W", "D", "h"])
def test_a_period_is_the_date_that_it_starts_on(tmp_path, unit):
    frame = pd.DataFrame({"period": pd.period_range("2020-01-01", periods=4, freq=unit), "label": LABELS[:4]})
    frame.to_parquet(tmp_path / "a.parquet")
    days = (frame["period"].dt.start_time - pd.Timestamp(0)) / pd.Timedelta(days=1)
    for given in (frame, tmp_path / "a.parquet"):
        assert load_training(given).features.values[:, 0].tolist() == pytest.approx(days.tolist(), abs=1e-6)
