"""Looking for a rare class: what is stated, the cut, the reasons and what drives the model."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, log_loss, precision_recall_curve, roc_auc_score

import nearwise
from nearwise import InputError
from nearwise.commands.predict import count
from tests.invented import customers, parcels, plants, strokes

NEW = customers(4000, 1)
LEAVES = (NEW["label"] == "leaves").to_numpy()
CAUSES = {"late", "tenure", "plan"}


@pytest.fixture(scope="module")
def fitted():
    return nearwise.fit(customers(3000))


def test_a_model_that_ranks_well_is_judged_by_that(fitted):
    stated, found = fitted.to_dict(), fitted.predict(NEW, proba=True)
    chances = found.frame["proba_leaves"].to_numpy()
    assert (found.auc, found.log_loss) == pytest.approx(
        [roc_auc_score(LEAVES, chances), log_loss(LEAVES, chances)]
    )
    assert stated["auc_interval"][0] < found.auc < stated["auc_interval"][1]
    assert stated["expected_log_loss"] == pytest.approx(found.log_loss, 0.1)
    assert stated["top_precision"] == pytest.approx(LEAVES[np.argsort(-chances)[:200]].mean(), abs=0.1)
    assert (stated["positive"], str(fitted).count("wrong (")) == ("leaves", 1)
    assert f"(AUC {stated['expected_auc']:.3f})" in str(fitted)


def test_only_a_ranking_no_better_than_chance_is_warned_of():
    with pytest.warns(UserWarning, match='does not rank the rows of "leaves" clearly better than chance'):
        assert "drives" not in str(nearwise.fit(customers(1000).drop(CAUSES)))


@pytest.mark.filterwarnings("ignore:The input is unlike")
def test_the_auc_is_that_of_later_rows_if_those_are_harder_to_rank(data):
    """Flights of one day are late together, which flatters rows that are held out at random."""
    found = nearwise.predict(
        *(data / f"business/flights/{part}.csv.gz" for part in ("train", "test")), label="late"
    )
    assert found.model.to_dict()["expected_auc"] == pytest.approx(found.auc, abs=0.04)
    assert "proved harder to rank" in str(found.model)


def test_the_auc_of_a_long_input_comes_from_a_sample(fitted, monkeypatch):
    exact = fitted.predict(NEW).auc
    monkeypatch.setattr(count, "_MOST_CHANCES", 4000)
    assert 0 < abs(fitted.predict(NEW).auc - exact) < 0.03


@pytest.mark.parametrize("model", ["blend", "knn", "logistic"])
def test_the_cut_for_f1_is_nearly_the_best_and_the_probabilities_stay(model, tmp_path):
    nearwise.fit(customers(3000), model=model, score="f1", output=tmp_path / "m.nw")
    found = (cut := nearwise.load(tmp_path / "m.nw")).predict(NEW, proba=True)
    chances, f1 = found.frame["proba_leaves"], f1_score(LEAVES, found.labels == "leaves")
    precision, recall, _ = precision_recall_curve(LEAVES, chances)
    assert f1 > np.max(2 * precision * recall / (precision + recall + 1e-9)) - 0.03
    assert cut.to_dict()["expected_f1"] == pytest.approx(f1, abs=0.06)
    assert chances.mean() == pytest.approx(LEAVES.mean(), abs=0.02)


def test_any_class_can_be_looked_for():
    assert nearwise.fit(strokes(90), positive=2, score="f1", k=3).to_dict()["positive"] == "2"
    with pytest.raises(InputError, match="Name it with positive="):
        nearwise.fit(strokes(90), score="f1")
    with pytest.raises(InputError, match='There is no class "maybe"'):
        nearwise.fit(customers(90), positive="maybe")
    for option in ({"cutoff": 0.2}, {"max_error": 0.1}):
        with pytest.raises(InputError, match="finds its own cut"):
            nearwise.fit(customers(90), score="f1", **option)


def test_the_riskiest_rows_are_told_why_they_are_at_risk(fitted):
    frame = fitted.predict(NEW, why=True, proba=True).frame.sort("proba_leaves", descending=True)
    riskiest = frame.head(200)
    assert (riskiest["label"] == "stays").any()
    assert riskiest["why"].str.ends_with("(for leaves)").all()
    assert frame.tail(2000)["why"].str.ends_with("(for stays)").all()
    assert riskiest["why"].str.extract(r"^(\w+)=").is_in(CAUSES).mean() >= 0.9
    explanation = fitted.explain(NEW, row=riskiest["Row"][-1])
    assert (explanation.answer, explanation.to_dict()["why_for"]) == ("stays", "leaves")
    assert '"leaves" is far likelier than usual' in str(explanation)


def test_free_text_is_cited_by_the_words_that_mattered():
    def notes(rows, seed):
        table = parcels(rows, seed).select("weight", "note")
        return table.with_columns(label=pl.col("note").str.contains("torn") & (pl.col("weight") > 0.7))

    why = nearwise.fit(notes(1000, 0)).predict(notes(100, 1).filter("label")[:12], why=True).frame["why"]
    assert why.str.extract("note=([^;]*)").to_list() == ["torn"] * 12


@pytest.mark.parametrize("model", ["blend", "learned", "knn", "linear", "logistic", "forest"])
def test_importance_puts_the_causes_first_and_is_saved(model, tmp_path):
    stated = nearwise.fit(customers(3000), model=model, output=tmp_path / "m.nw").to_dict()["importance"]
    assert {each["column"] for each in stated[:3]} == CAUSES
    assert sum(each["weight"] for each in stated[:3]) > 0.8
    assert nearwise.load(tmp_path / "m.nw").importance == stated


@pytest.mark.parametrize(
    "run", [nearwise.fit, lambda rows: nearwise.compare(rows, models="boosting", folds=2)]
)
@pytest.mark.parametrize("leak", ["fee", "notes", "reason"])
def test_a_column_that_gives_the_label_away_is_named(run, leak):
    rows = plants(300)
    first, words = rows["label"] == rows["label"][0], parcels(300)["note"]
    columns = {
        "fee": first * np.arange(1, 301) % 1009,
        "notes": words + pl.Series(np.where(first, " refund", "")),
    }
    columns["reason"] = pl.Series(
        [f"r{at % 40 if at % 9 else at}" if own else "" for at, own in enumerate(first)]
    )
    with pytest.warns(UserWarning, match=f'given away by "{leak}"'):
        run(rows.with_columns(columns[leak].alias(leak)))


def test_compare_chooses_by_a_score_that_parts_the_models(tmp_path):
    found = nearwise.compare(customers(1500), models="knn,logistic", k="1,45", plot=tmp_path / "c.svg")
    assert (found.to_dict()["score"], found.chosen.model) == ("auc", "logistic")
    assert "Precision against recall" in (tmp_path / "c.svg").read_text("utf-8")
    for score, better in (("f1", max), ("logloss", min)):
        found = nearwise.compare(customers(1500), models="knn,logistic", k="1,45", score=score)
        assert found.chosen.scored(score) == better(each.scored(score) for each in found.results)
        assert found.chosen.fit_options()["score"] == score
    assert found.chosen.log_loss == pytest.approx(found.to_dict()["expected_log_loss"])


def test_a_study_says_how_well_rows_are_ranked_and_what_drives_that():
    study = nearwise.study(customers(1200), models="logistic", clusters=2)
    assert {each["column"] for each in study.to_dict()["importance"][:3]} == CAUSES
    assert 'Of the twentieth of rows that are likeliest "leaves"' in str(study)
    assert "Precision against recall" in study.html()


def one_cause(rows, seed):
    random = np.random.RandomState(seed)
    a, b = random.normal(size=(2, rows))
    return pl.DataFrame(
        {"a": a, "b": b, "label": np.where(2 * a + random.logistic(size=rows) > 3.5, "bad", "good")}
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_safe_value_speaks_for_the_safe_class_though_the_middle_row_is_safe_too(seed):
    fitted = nearwise.fit(one_cause(2000, seed), model="learned")
    explained = fitted.explain(one_cause(1000, 9).filter(pl.col("a") < -1), row=range(1, 101))
    assert (
        np.mean([any(each.column == "a" and each.weight > 0 for each in row.why) for row in explained]) > 0.7
    )


def test_rows_that_share_one_doubt_raise_no_alarm():
    def table(random):
        sex, plan = random.choice(["m", "f"], 1500), random.choice(["a", "b"], 1500)
        return pl.DataFrame(
            {"sex": sex, "plan": plan, "y": random.rand(1500) < np.where(plan == "a", 0.2, 0.02)}
        )

    randoms = map(np.random.RandomState, range(12))
    assert not any(nearwise.predict(table(each), table(each).drop("y")).withdrawn for each in randoms)


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_lists_no_customer_who_merely_left_against_the_odds(seed):
    assert not nearwise.audit(customers(3000, seed)).suspects


def test_a_cutoff_that_is_not_for_the_class_looked_for_is_explained():
    with pytest.warns(UserWarning, match='To answer "leaves" more often, raise it'):
        nearwise.fit(customers(300), model="logistic", positive="leaves", cutoff=0.2)
