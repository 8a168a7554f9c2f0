"""describe, rank, cluster, explain and study, as a user runs them."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import nearwise
from nearwise.commands.study import analyses as study_analyses
from nearwise.models.sample import sample_digits
from tests.pages import DOCS, run_page

QUICK = ("--models", "knn", "--clusters", "1:3")


@pytest.fixture
def table(shell):
    """Eight families of look-alikes. Each has one class, which says nothing about another family's."""
    random = np.random.default_rng(0)
    family = np.arange(200) % 8
    traits = {f"t{trait}": [f"v{code}" for code in (family >> trait % 3) & 1] for trait in range(9)}
    frame = pl.DataFrame(traits).with_columns(
        size=random.normal(size=200).round(2),
        label=np.where(np.bitwise_count(family) % 2, "odd", "even"),
    )
    frame[:160].write_csv("train.csv")
    frame[160:].write_csv("test.csv")
    return frame


@pytest.fixture
def digits(shell):
    sample = sample_digits()
    for name, rows in (("train", slice(0, None, 25)), ("test", slice(1, None, 100))):
        pixels = pl.DataFrame(sample.features.values[rows], [f"pixel{place}" for place in range(784)])
        pixels.insert_column(0, pl.Series("label", sample.labels[rows])).write_csv(f"{name}.csv")


def document(shell, *arguments):
    return json.loads(shell(*arguments, "--json").stdout)


def test_the_manuals_examples_run(table):
    assert len(run_page("understanding.md")) == 9
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "understanding.md").read_text(), re.DOTALL)
    exec(example, names := {})
    assert (len(names["best"]), names["group"].max()) == (10, 8)
    for chart in ("data.png", "rank.png", "elbow.png", "row3.png"):
        assert np.ptp(Image.open(chart).convert("L")) > 200


def test_describe_names_a_leak_and_conflicting_rows_and_needs_no_label(shell):
    rows = [f"{n + 1},{n % 5},{'lost' if n % 2 else 'kept'},{n % 2}" for n in range(300)]
    Path("data.csv").write_text("\n".join(["id,size,status,churn", *rows, "301,0,kept,1"]))
    text = shell("describe", "data.csv", "--label", "churn").stdout
    assert 'Column "status" gives the label away' in text
    assert "such as rows 1 and 301, so any model gets at least 1 of them wrong" in text
    found = document(shell, "describe", "data.csv")
    assert (found["rows"], found["label"], found["classes"]) == (301, None, {})
    assert [column["kind"] for column in found["columns"]] == ["ignored", "number", "category", "number"]


def test_a_sweep_past_the_distinct_rows_ends_there_and_says_so(shell):
    Path("data.csv").write_text("x,z\n" + "1.5,2\n3.5,9\n7.5,1\n" * 5)
    assert "With only 3 distinct rows, the curve ends at k = 3." in shell("cluster", "data.csv").stdout
    assert [step["k"] for step in document(shell, "cluster", "data.csv")["curve"]] == [1, 2, 3]


def test_cluster_adds_a_group_column_and_overwrites_none(shell, table):
    shell("cluster", "train.csv", "--link", 1, "-o", "once.csv")
    shell("cluster", "once.csv", "--drop", "group", "--clusters", 2, "-o", "twice.csv")
    written = pl.read_csv("twice.csv")
    assert written.drop("group", "group_2").equals(table[:160])
    assert written["group"].to_list() == [1, 2, 3, 4, 5, 6, 7, 8] * 20
    assert set(written["group_2"]) == {1, 2}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster train.csv -o out.csv", "Give one value"),
        ("cluster train.csv --link 1 --clusters 3", "for k-means"),
        ("cluster train.csv --link=-1", "0 or more"),
        ("cluster train.csv --link 1 -o train.csv", "one of the inputs"),
        ("cluster train.csv --metric gower", "Euclidean"),
        ("cluster train.csv --clusters 5:2", "a range such as"),
        ("rank train.csv --plot out.gif", ".png, .svg or .pdf"),
        ("rank train.csv --method counts", '"size" has negative values'),
        ("rank train.csv --classes odd", "class"),
        ("explain train.csv test.csv --row 41", "has 40 rows"),
        ("study train.csv --test test.csv -o test.csv", "one of the inputs"),
    ],
)
def test_bad_usage_gets_one_message_and_writes_nothing(shell, table, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in shell(*line.split(), status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_explain_numbers_rows_as_their_files_do_and_shares_tied_votes(shell):
    Path("train.csv").write_text("x,colour,label\n9.5,red,c\n1.5,red,a\n2.5,red,b\n2.5,red,a\n0.5,blue,b\n")
    Path("test.csv").write_text("x,colour,label\n0.5,red,c\n1.5,red,b\n")
    arguments = ("explain", "train.csv", "test.csv", "--classes", "a,b", "--k", 2, "--metric", "gower")
    found = document(shell, *arguments, "--row", 2)
    assert (found["label"], found["truth"], found["votes"]) == ("a", "b", {"a": 1.5, "b": 0.5})
    assert [(n["row"], n["distance"], n["vote"]) for n in found["neighbours"]] == [
        (2, 0, 1),
        (3, 0.25, 0.5),
        (4, 0.25, 0.5),
    ]
    assert found["neighbours"][1]["differences"] == [{"column": "x", "value": "1.5", "neighbour": "2.5"}]
    assert "left out by --classes" in shell(*arguments, "--row", 1, status=2).stderr


@pytest.mark.parametrize("model", ["knn", "shape"])
def test_explain_gives_predicts_answer_and_the_votes_behind_it(shell, digits, model):
    fitted = nearwise.fit("train.csv", model=model, output="model.nw")
    for row, answer in list(enumerate(fitted.predict("test.csv").frame["Label"], 1))[::13]:
        found = nearwise.explain(fitted, "test.csv", row=row)
        assert found.answer == str(answer) == next(iter(found.tally))
    shell("explain", "model.nw", "test.csv", "--row", 7, "-o", "row.svg")
    assert Path("row.svg").read_text().count("<image") > 1


def test_an_explanation_shows_as_many_digits_as_tell_the_values_apart():
    rows = np.array([[1 / 3, 0.123451], [2 / 3, 0.123452], [9, 9]])
    found = nearwise.explain((rows, ["a", "b", "b"]), rows, row=1, k=2, metric="euclidean")
    assert re.search(r"0\.3333 +\. +0\.6667\n.*0\.123451 +\. +0\.123452", repr(found))
    assert found.to_dict()["neighbours"][1]["differences"][0]["value"] == "0.333333333333"


def test_a_studys_own_commands_repeat_its_figures(shell, table):
    study = document(shell, "study", "train.csv", *QUICK, "--seed", 3, "-o", "study.html")
    assert (study["link"]["groups"], study["chosen"]["error"]) == (8, 0)
    assert "never seen, it gets only" in study["findings"][1]["headline"]
    again, *parts = (document(shell, *shlex.split(line)[1:]) for line in study["commands"])
    describe, rank, cluster, compare, audit, link, unseen, rivals, fit = parts
    assert again["findings"] == study["findings"]
    assert [describe, rank, cluster, audit, link] == [
        study[part] for part in ("describe", "rank", "cluster", "audit", "link")
    ]
    assert compare["confusion"] == study["compare"]["confusion"]
    assert unseen["confusion"] == study["unseen_groups"]["confusion"]
    assert rivals["confusion"] == study["unseen_groups_compare"]["confusion"]
    assert fit["settings"]["k"] == study["chosen"]["k"]


def test_a_study_of_many_pictures_samples_says_so_and_shows_true_mistakes(digits, monkeypatch):
    monkeypatch.setattr(study_analyses, "COMPARING", (120, 10**9))
    study = nearwise.study("train.csv", test="test.csv", models="knn,shape", clusters="1:3", plot="all.pdf")
    analyses = study.analyses
    assert (analyses.samples, analyses.final.chosen.model) == ({"comparing models": 120}, "shape")
    assert "120 for comparing models" in study.html()
    truth = pl.read_csv("test.csv" if analyses.final.chosen.test_error else "train.csv")["label"]
    training = pl.read_csv("train.csv")["label"]
    assert analyses.mistakes
    for mistake in analyses.mistakes:
        assert str(truth[int(mistake.row)]) == mistake.truth != mistake.answer
        assert tuple(map(str, training[mistake.neighbourhood.rows])) == mistake.neighbourhood.labels


@pytest.mark.parametrize("option", ["--groups", "--time"])
def test_the_commands_of_a_study_leave_out_the_column_that_it_split_by(shell, table, option):
    table.with_columns(week=np.arange(200) // 20).write_csv("weeks.csv")
    study = document(shell, "study", "weeks.csv", *QUICK, option, "week", "--drop", "size", "-o", "a.html")
    _, _, rank, cluster, compare, *_ = (document(shell, *shlex.split(line)[1:]) for line in study["commands"])
    assert [rank, cluster] == [study["rank"], study["cluster"]]
    assert compare["confusion"] == study["compare"]["confusion"]


def test_a_linear_models_mistakes_stand_beside_rows_that_are_near_whatever_the_units():
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(120, 2)), random.integers(2, size=120)
    test = np.where(np.arange(120)[:, None] == [0, -1], np.nan, values)

    def neighbours(units, **options):
        found = nearwise.study(values * units, labels, models="linear", clusters=2, **options)
        return [mistake.neighbourhood.rows.tolist() for mistake in found.analyses.mistakes]

    assert neighbours([1, 1]) == neighbours([1, 1e6])
    assert len(neighbours([1, 1], test=(test, labels))) == 4


def test_a_test_file_may_hold_a_class_that_training_lacks(table):
    test = table[160:].with_columns(label=pl.lit("new"))[:3].vstack(table[163:])
    study = nearwise.study(table[:160], test=test, models="knn", clusters=2)
    assert [mistake.truth for mistake in study.analyses.mistakes] == ["new"] * 3
    assert (
        study.commands[0] == "nearwise.study(data, test=test, models='knn', clusters=2, output='report.html')"
    )
    assert "Test rows: 92.5% right" in study.html()


def test_arrays_work_and_results_show_in_a_notebook():
    values, labels = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    values[:, 1] += 9 * labels
    ranked = nearwise.rank(values, labels)
    assert ranked.ranking.order[0] == 1
    assert "data:image/png" in ranked._repr_html_()
    assert (nearwise.cluster(values, clusters=2).group - 1).tolist() == labels.tolist()
    study = nearwise.study(values, labels, models="knn", clusters=2)
    assert study._repr_html_().count("<") == 2  # the page is sealed inside one frame
    assert study.findings[0].headline == 'The label is given away by "column2".'
