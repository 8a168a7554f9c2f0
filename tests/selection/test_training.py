import datetime
import warnings

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.models.registry import MODELS
from tests.invented import parcels, plants, strokes


@pytest.mark.parametrize("model", MODELS)
def test_every_model_states_its_error_beside_guessing_and_the_file_keeps_it(model, tmp_path):
    rows, new = (strokes(200), strokes(600, 1)) if model == "shape" else (plants(300), plants(2000, 1))
    fitted = nearwise.fit(rows, model=model, output=tmp_path / "m.nw")
    document = fitted.to_dict()
    low, high = document["error_interval"]
    noise = 2 * (low / len(new)) ** 0.5  # the new rows' own
    assert low - noise <= 1 - fitted.predict(new).accuracy <= high < document["baseline_error"]
    assert "Always guessing the commonest class gets" in repr(fitted)
    assert nearwise.load(tmp_path / "m.nw").to_dict() == document


def test_a_model_that_only_guesses_is_called_out():
    labels = np.choose(np.arange(600) % 20, ["bad", "odd"] + ["good"] * 18)
    with pytest.warns(UserWarning, match="guessing|hardly") as caught:
        fitted = nearwise.fit(np.random.default_rng(0).normal(size=(600, 3)), labels, k=15)
    assert fitted.to_dict()["rarely_found"] == {"bad": 0, "odd": 0}
    assert "not clearly better" in str(caught[0].message)
    assert '0.0% of "bad"' in str(caught[1].message)


def test_the_error_is_measured_at_the_cutoff_and_dropped_when_that_moves():
    usual, cut = (nearwise.fit(plants(400), model="logistic", cutoff=cutoff) for cutoff in (0.5, 0.999))
    assert cut.to_dict()["expected_error"] > 2 * usual.to_dict()["expected_error"]
    assert usual.predict(plants(50, 1), cutoff=0.999).to_dict()["expected_error"] is None


def dated(rows, drifts):
    """Each month has a rule of its own, if it `drifts`."""
    random = np.random.default_rng(0)
    x, day = random.normal(size=rows), np.arange(rows) * 360 // rows
    flipped = (day // 30 % 2 == 1) & drifts
    dates = [datetime.date(2024, 1, 1) + datetime.timedelta(int(each)) for each in day]
    return pl.DataFrame({"date": dates, "x": x, "label": np.where((x > 0) ^ flipped, "a", "b")})


@pytest.mark.parametrize("step", [1, -1])
def test_rows_in_date_order_whose_later_part_is_harder_get_the_error_of_later_rows(step):
    fitted = nearwise.fit(dated(1500, True)[::step], model="knn")
    document = fitted.to_dict()
    assert document["expected_error"] > 0.3 > 0.2 > document["earlier_error"]
    assert "on later rows" in repr(fitted)


def test_a_date_of_birth_does_not_hide_the_drift():
    born = np.datetime64("1950-01-01") + np.random.default_rng(0).integers(18_000, size=1500)
    assert (
        nearwise.fit(dated(1500, True).with_columns(born=born), model="boosting").to_dict()["expected_error"]
        > 0.3
    )


def test_a_first_period_that_teaches_nothing_does_not_swell_the_error():
    def notes(rows, seed):
        table = parcels(rows, seed)
        return table.select("sent", "weight", "note", label=pl.col("note").str.contains("torn"))

    assert nearwise.fit(notes(900, 0), time="sent").to_dict()["expected_error"] < 0.05


def test_rows_that_are_no_harder_later_keep_the_usual_error():
    document = nearwise.fit(dated(1500, False), model="linear").to_dict()
    assert document["earlier_error"] is None
    assert document["expected_error"] < 0.2


@pytest.mark.parametrize("model", ["auto", "knn", "logistic"])
def test_the_order_of_dated_rows_changes_nothing(model):
    rows = dated(900, True)
    one, other = (
        nearwise.fit(each, model=model, cutoff=0.7)
        for each in (rows, rows.sample(fraction=1, shuffle=True, seed=0))
    )
    assert one.to_dict() == other.to_dict()
    assert one.predict(rows[-200:]).frame.equals(other.predict(rows[-200:]).frame)


def test_compare_judges_by_later_rows_too_and_refuses_what_fit_refuses():
    rows = dated(1500, True)
    found = nearwise.compare(rows, models="boosting", max_error=0.05).to_dict()
    assert found["chosen"]["error"] == pytest.approx(found["expected_error"])
    assert found["expected_error"] > 0.3 > 0.2 > found["earlier_error"]
    assert found["expected_error"] == nearwise.fit(rows, model="boosting").to_dict()["expected_error"]
    assert "cannot be promised" in found["warnings"][0]
    asked = nearwise.compare(rows, models="boosting", folds=3).to_dict()
    assert asked["expected_error"] > 0.3 > 0.2 > asked["chosen"]["error"]


def test_fit_and_compare_agree_on_a_few_large_groups():
    random, group = np.random.default_rng(0), np.repeat(np.arange(12), np.arange(1, 13) * 60)
    x = random.integers(3, size=(12, 4))[group] + random.integers(2, size=(len(group), 4))
    rows = pl.DataFrame(x).with_columns(group=group, label=group % 2)
    for model in ("knn", "logistic"):
        stated = nearwise.fit(rows, model=model, groups="group").to_dict()["expected_error"]
        assert stated == pytest.approx(nearwise.compare(rows, models=model, groups="group").chosen.error)


def test_a_weighted_forest_is_measured_on_its_rare_rows_too():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(1000, 4)), np.arange(1000) % 25 == 0
    document = nearwise.fit(x, y, model="forest", class_weight="balanced", score="error").to_dict()
    assert document["expected_error"] >= document["baseline_error"] == 0.04


@pytest.mark.parametrize("times", [1, 20])
def test_one_example_of_each_class_is_enough_to_answer_but_not_to_state_an_error(times, caplog):
    x = np.random.default_rng(0).normal(size=(30, 6))
    with caplog.at_level("INFO", "nearwise"):
        fitted = nearwise.fit(np.tile(x, (times, 1)), [f"c{at}" for at in range(30)] * times)
    assert fitted.predict(x + 0.01).labels.tolist() == [f"c{at}" for at in range(30)]
    assert "neighbours in a learned distance, whose error cannot be estimated" in caplog.text


@pytest.mark.parametrize("model", ["auto", "linear", "logistic", "forest"])
def test_numbers_at_both_ends_of_the_range_give_a_model_that_loads(model, tmp_path):
    rows = plants(100).with_columns(plants(100)["height"].scatter([3, 8], [1.7e308, -1.7e308]))
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        fitted = nearwise.fit(rows, model=model, output=tmp_path / "m.nw")
        assert nearwise.load(tmp_path / "m.nw").predict(rows).frame.equals(fitted.predict(rows).frame)
    with pytest.raises(nearwise.InputError, match=r'row 4, column "height": 1.7e\+308 is too large'):
        nearwise.fit(rows, model="knn")


def test_later_dates_are_no_shifted_column():
    rows = dated(1500, False)
    earlier = rows[:1000].sample(fraction=1, shuffle=True, seed=0)
    assert nearwise.predict(earlier, rows[1000:], model="linear").shifted == []


def test_a_forest_parts_huge_numbers():
    values = np.random.default_rng(0).normal(size=(300, 1))
    assert nearwise.fit(values * 1e40, values[:, 0] > 0.3, model="forest").to_dict()["expected_error"] < 0.03
