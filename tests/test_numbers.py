"""Predicting a number, from telling the task to the intervals and the reasons."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import nearwise
from nearwise import InputError
from nearwise.options.columns import ColumnOptions
from nearwise.tables.infer.loading import load_training
from tests.invented import houses, parcels

MODELS = ("blend", "learned", "boosting", "knn", "linear", "forest")
NEW = houses(1500, 1)


def task_of(labels, seed=0, place=lambda ranks, random: 0):
    """A column holds noise, added to the `place` of each label's rank."""
    random, ranks = np.random.default_rng(seed), np.unique(labels, return_inverse=True)[1]
    a, b = random.normal(size=(2, len(ranks)))
    return load_training(pl.DataFrame({"a": a + place(ranks, random), "b": b, "label": labels})).recipe.task


def in_order(ranks, random):
    return ranks / ranks.std()


def anywhere(ranks, random):
    return 5 * random.normal(size=ranks.max() + 1)[ranks]


@pytest.mark.parametrize("seed", range(3))
def test_amounts_are_numbers_and_codes_are_classes(seed):
    random = np.random.default_rng(seed)
    amounts = [
        random.lognormal(8, 1, 500).astype(int),
        random.negative_binomial(1.2, 0.2, 2000),
        random.normal(60, 15, 700).clip(0, 100).astype(int),
        [f"\u20b9{price}" for price in random.integers(500, 9000, 60)],
        ["0850", *map(str, random.integers(500, 9000, 300))],
        random.normal(size=15).round(2),
        [f"${price:,}.00" for price in random.integers(500, 9000, 60)],
    ]
    assert [task_of(labels, seed) for labels in amounts] == ["regress"] * 7
    ages = random.integers(18, 78, 600)
    bands = pl.DataFrame({"band": np.char.add("band ", (ages // 10).astype(str)), "label": ages})
    assert load_training(bands).recipe.task == "regress"
    assert task_of(random.integers(101, size=600), seed, in_order) == "regress"
    sizes = random.permutation(1 / np.arange(1, 61))
    codes = [
        random.integers(10, size=500),
        random.binomial(8, 0.5, 500) / 2 + 1,
        random.integers(60, size=400),
        random.choice(random.choice(9000, 60, replace=False) + 1000, 900),
        random.choice(60, 3000, p=sizes / sizes.sum()),
        [f"{code:05}" for code in random.integers(3000, size=300)],
    ]
    with pytest.warns(UserWarning, match="like a measurement or an ID"):
        assert [task_of(labels, seed, anywhere) for labels in codes] == ["classify"] * 6


def test_it_says_which_task_it_took_and_can_be_overruled(caplog):
    ratings = houses(100).with_columns(price=pl.col("price") // 100_000)
    with caplog.at_level("INFO"):
        assert nearwise.fit(houses(100), "price", k=3).task == "regress"
        assert nearwise.fit(ratings, "price", k=3).task == "classify"
    assert "taken as a number; task='classify'" in caplog.text
    assert "taken as classes; task='regress'" in caplog.text
    assert nearwise.fit(ratings, "price", k=3, task="regress").to_dict()["task"] == "regress"


def test_a_slip_among_the_numbers_is_named_and_a_gap_is_left_out():
    rows = houses(100).cast({"price": pl.String})
    rows[7, "price"] = "NA"
    assert len(load_training(rows, options=ColumnOptions(label="price"))) == 99
    rows[7, "price"] = "12O000"
    with pytest.raises(InputError, match='row 8, column "price": "12O000" is not a number'):
        nearwise.fit(rows, "price")


@pytest.mark.parametrize("model", MODELS)
def test_each_model_states_its_error_and_survives_saving_and_shuffling(model, tmp_path):
    fitted = nearwise.fit(houses(600), "price", model=model, output=tmp_path / "m.nw")
    stated, found = fitted.to_dict(), fitted.predict(NEW, interval=0.9, why=True)
    low, high = stated["rmse_interval"]
    assert low < found.errors["rmse"] < high < stated["baseline_rmse"] / 2
    assert 0.86 < found.errors["covered"] < 0.95
    assert stated["importance"][0]["column"] == "area"
    errors = found.labels - NEW["price"].to_numpy()
    assert found.errors["mae"] == pytest.approx(np.abs(errors).mean(), 1e-6)
    assert found.errors["r2"] == pytest.approx(1 - np.mean(errors**2) / NEW["price"].var(ddof=0), 1e-6)

    expected = found.frame.drop("like").head(40)
    for other in (
        nearwise.load(tmp_path / "m.nw"),
        nearwise.fit(houses(600).reverse(), "price", model=model, threads=1),
    ):
        assert other.predict(NEW.head(40), interval=0.9, why=True).frame.drop("like").equals(expected)


def test_the_classic_models_give_the_classic_answers():
    random = np.random.default_rng(0)
    rows, labels, new = random.normal(size=(200, 3)), random.normal(size=200), random.normal(size=(30, 3))
    for options, peer in [
        ({"model": "linear"}, LinearRegression()),
        ({"k": 4, "metric": "euclidean"}, KNeighborsRegressor(4)),
        ({"k": 4, "metric": "euclidean", "weights": "distance"}, KNeighborsRegressor(4, weights="distance")),
    ]:
        with pytest.warns(UserWarning, match="guessing the mean"):
            answers = nearwise.fit(rows, labels, **options).predict(new).labels
        np.testing.assert_allclose(answers, peer.fit(rows, labels).predict(new), atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_tied_neighbours_share_what_is_left_of_k():
    fitted = nearwise.fit([[0.0], [1.0], [1.0], [-1.0], [5.0]], [10, 1, 2, 6, 100], k=2, task="regress")
    assert fitted.predict([[0.0]]).labels == pytest.approx([(10 + 3) / 2])


def test_intervals_are_wide_where_rows_are_hard_and_hold_at_any_level():
    fitted = nearwise.fit(houses(2000), "price")
    for level in (0.5, 0.9, 0.98):
        frame = NEW.hstack(fitted.predict(NEW, interval=level).frame.select("low", "high"))
        inside, width = pl.col("price").is_between("low", "high"), pl.col("high") - pl.col("low")
        young, old = (
            frame.group_by(old=pl.col("age") > 50).agg(inside.mean(), width.mean()).sort("old").rows()
        )
        assert [young[1], old[1]] == pytest.approx([level] * 2, abs=0.07)
        assert old[2] > 2.5 * young[2]
    with pytest.raises(InputError, match="takes 19,999 held-out training rows"):
        fitted.predict(NEW, interval=0.9999)


@pytest.mark.parametrize("model", ["blend", "linear"])
@pytest.mark.filterwarnings("ignore:The input is unlike")
def test_a_label_that_is_never_negative_gets_no_negative_answer_or_bound(model):
    random = np.random.default_rng(0)
    x = random.uniform(0, 4, (400, 2))
    fitted = nearwise.fit(x, random.poisson(x[:, 0] ** 3), model=model)
    assert fitted.predict(x - 2, interval=0.9).frame[:, 1:].to_numpy().min() == 0


@pytest.mark.parametrize("model", ["blend", "forest"])
def test_a_few_wild_labels_do_not_ruin_the_other_answers(model):
    rows = houses(800)
    rows[[0, 1, 2], "price"] = 999_999_999
    with pytest.warns(UserWarning, match="far beyond the rest|guessing the mean") as caught:
        wild = nearwise.fit(rows, "price", model=model).predict(NEW).errors["mae"]
    assert "3 labels lie far beyond the rest, such as 999,999,999" in str(caught[0].message)
    assert wild < 1.2 * nearwise.fit(houses(800), "price", model=model).predict(NEW).errors["mae"]


@pytest.mark.parametrize(("share", "usual"), [(0.3, 0), (0.04, 0), (0.04, 10)])
def test_labels_that_are_mostly_zero_or_have_a_dearer_kind_are_all_learned(share, usual):
    random = np.random.default_rng(0)
    dear, x = random.random(2000) < share, random.normal(size=2000)
    rows = pl.DataFrame({"dear": dear, "x": x, "label": np.where(dear, 150, usual) * np.exp(x / 10)})
    assert nearwise.fit(rows[:1000]).predict(rows[1000:]).errors["r2"] > 0.98


def test_one_slipped_digit_does_not_make_a_model_look_useless():
    rows = houses(400)
    rows[0, "price"] *= 20
    with pytest.warns(UserWarning, match="1 label lies far beyond") as caught:
        found = nearwise.fit(rows, "price").predict(NEW)
    assert (len(caught), found.errors["r2"] > 0.95) == (1, True)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.filterwarnings("ignore")
def test_one_row_is_enough_to_answer(model):
    assert nearwise.fit([[1.0]], [7.5], task="regress", model=model).predict([[2.0]]).labels == pytest.approx(
        [7.5]
    )


def test_intervals_hold_for_a_list_of_prices_without_noise():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"plan": random.choice(list("abcde"), 2000), "months": random.choice([1, 3, 6, 12], 2000)}
    )
    rows = rows.with_columns(
        label=pl.col("plan").rank("dense") ** 2 * pl.col("months") * 4.99, age=random.random(2000)
    )
    assert nearwise.fit(rows[:1000]).predict(rows[1000:]).errors["covered"] > 0.9


def test_the_score_mae_aims_at_the_median(tmp_path):
    x = np.random.default_rng(0).uniform(size=(6000, 2))
    y = np.exp(2 * x[:, 0] + 1.2 * np.random.default_rng(1).normal(size=6000))
    nearwise.fit(x[:2000], y[:2000], score="mae", output=tmp_path / "m.nw")
    medians, means = (
        model.predict(x[2000:]).labels
        for model in (nearwise.load(tmp_path / "m.nw"), nearwise.fit(x[:2000], y[:2000]))
    )
    assert np.mean(y[2000:] < medians) == pytest.approx(0.5, abs=0.04)
    assert means.mean() == pytest.approx(y.mean(), 0.15)
    assert np.abs(medians - y[2000:]).mean() < 0.9 * np.abs(means - y[2000:]).mean()


@pytest.mark.parametrize("model", MODELS)
def test_reasons_are_in_the_labels_units(model):
    large = houses(1).drop("price").with_columns(area=190.0, place=pl.lit("town"))
    why = nearwise.fit(houses(600), "price", model=model).predict(large, why=True).frame["why"][0]
    effect = float(re.match(r"area=190 \(\+([\d,]+)\)", why)[1].replace(",", ""))
    assert effect == pytest.approx(2000 * (190 - 120), 0.25)


def test_text_dates_categories_and_gaps_all_teach():
    def delays(rows, seed):
        table = parcels(rows, seed)
        torn, night = table["note"].str.contains("torn").cast(int), (table["sent"].dt.hour() < 6).cast(int)
        weight = table["weight"].scatter(range(0, rows, 5), None)
        return table.with_columns(
            weight=weight,
            label=30 * torn + 20 * night + 10 * weight.is_null().cast(int) + table["weight"] / 10,
        )

    found = nearwise.fit(delays(900, 0), time="sent").predict(delays(300, 1), why=True)
    assert found.errors["rmse"] < 12
    assert nearwise.fit(delays(900, 0)).predict(delays(300, 1)).errors["rmse"] < 4
    assert found.frame["why"].str.starts_with("note=torn (+").mean() > 0.3


def test_a_shift_or_worse_labels_withdraw_what_was_stated():
    fitted = nearwise.fit(houses(800), "price")
    for change, withdrawn in [(pl.col("area") / 2, True), (pl.col("door") + 40, False)]:
        with pytest.warns(UserWarning, match="unlike the training rows"):
            assert fitted.predict(NEW.drop("price").with_columns(change)).withdrawn == withdrawn
    with pytest.warns(UserWarning, match=r"the RMSE is .* intervals hold"):
        assert fitted.predict(NEW.with_columns(pl.col("price") * 1.1)).to_dict()["expected_rmse"] is None


@pytest.mark.parametrize(
    "options",
    [
        {"proba": True},
        {"cutoff": 0},
        {"max_error": 0.1},
        {"class_weight": "balanced"},
        {"score": "auc"},
        {"model": "logistic"},
    ],
)
def test_an_option_for_classes_is_refused(options):
    with pytest.raises(InputError, match=r"classes.*task='classify'"):
        nearwise.predict(houses(60), NEW, label="price", **options)


def test_an_option_for_numbers_is_refused_for_classes():
    with pytest.raises(InputError, match="interval= is for numbers"):
        nearwise.predict(parcels(60), parcels(5), interval=0.9)


def test_compare_chooses_by_the_rmse_and_takes_a_regressor(tmp_path):
    models = ["knn", "linear", LinearRegression()]
    found = nearwise.compare(houses(300), label="price", models=models, test=NEW, plot=tmp_path / "c.svg")
    *neighbours, ours, theirs = found.to_dict()["results"]
    assert ours["rmse"] == pytest.approx(theirs["rmse"], 1e-6)
    assert ours["mae"] < ours["rmse"] < min(each["rmse"] for each in neighbours)
    assert np.sqrt((found.frame["residual"] ** 2).mean()) == pytest.approx(ours["rmse"], 1e-6)
    assert "Predicted against true" in (tmp_path / "c.svg").read_text("utf-8")


@pytest.mark.filterwarnings("ignore")
def test_leaving_each_row_out_is_what_refitting_gives():
    rows = houses(40).select(pl.col("area") // 20, pl.col("age") // 30, "price")
    found = nearwise.compare(rows, label="price", models="knn", k=3, metric="euclidean", folds="loo")
    others = (
        nearwise.fit(rows[np.delete(np.arange(40), at)], "price", k=3, metric="euclidean") for at in range(40)
    )
    expected = [model.predict(rows[at]).labels[0] for at, model in enumerate(others)]
    np.testing.assert_allclose(found.frame["answer"], expected, atol=0.1)


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_the_intervals_of_a_wandering_series_are_about_as_wide_as_its_stated_error(seed):
    random = np.random.RandomState(seed)
    days = np.datetime64("2020-01-01") + np.arange(1060)
    table = pl.DataFrame({"day": days, "promo": random.randint(0, 2, 1060)})
    table = table.with_columns(sales=(1000 + np.cumsum(random.normal(size=1060) * 10)).round(1))
    fitted = nearwise.fit(table[:1000], "sales")
    frame = fitted.predict(table[1000:].drop("sales"), interval=0.9).frame
    assert ((frame["high"] - frame["low"]) / fitted.to_dict()["expected_rmse"]).is_between(1.5, 6).all()
    assert table["sales"][1000:].is_between(frame["low"], frame["high"]).mean() > 0.8
