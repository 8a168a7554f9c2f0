import datetime

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.models.registry import MODELS
from tests.invented import plants, strokes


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
    random = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="guessing|hardly") as caught:
        fitted = nearwise.fit(
            random.normal(size=(600, 3)), np.where(np.arange(600) % 20, "good", "bad"), k=15
        )
    assert fitted.to_dict()["rarely_found"] == {"bad": 0}
    assert ["not clearly better" in str(caught[0].message), '0.0% of "bad"' in str(caught[1].message)] == [
        True
    ] * 2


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


def test_rows_out_of_order_or_no_harder_later_keep_the_usual_error():
    shuffled = dated(1500, True).sample(fraction=1, shuffle=True, seed=0)
    for rows, model in ((shuffled, "knn"), (dated(1500, False), "linear")):
        document = nearwise.fit(rows, model=model).to_dict()
        assert document["earlier_error"] is None
        assert document["expected_error"] < 0.2


def test_later_dates_are_no_shifted_column():
    rows = dated(1500, False)
    earlier = rows[:1000].sample(fraction=1, shuffle=True, seed=0)
    assert nearwise.predict(earlier, rows[1000:], model="linear").shifted == []
