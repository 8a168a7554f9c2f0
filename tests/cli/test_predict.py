import json
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

from nearwise.cli.terminal import Terminal
from nearwise.commands.predict.options import PredictOptions
from tests.invented import plants, strokes


@pytest.fixture(autouse=True)
def files(tmp_path):
    strokes(60).write_csv(tmp_path / "train.csv")
    strokes(9, 1).drop("label").write_csv(tmp_path / "test.csv")
    strokes(9, 1).write_csv(tmp_path / "known.csv")


ANSWERS = "ImageId,Label\n" + "".join(f"{row + 1},{row % 3}\n" for row in range(9))


def test_kaggle_s_own_files_give_a_submission(shell, data):
    folder = data / "kaggle-digits"
    shell("predict", folder / "train.csv", folder / "test.csv.gz", "--k", 10, "-o", "out.csv")
    out, sample = pl.read_csv("out.csv"), pl.read_csv(folder / "sample_submission.csv")
    assert out.schema == sample.schema
    assert out["ImageId"].equals(sample["ImageId"])
    train = np.loadtxt(folder / "train.csv", delimiter=",", skiprows=1)
    test = np.loadtxt(folder / "test.csv.gz", delimiter=",", skiprows=1)
    nearest = np.argsort((train[:, 1:] ** 2).sum(axis=1) - 2 * test @ train[:, 1:].T, axis=1)[:, :10]
    votes = (train[nearest, 0][:, :, None] == np.arange(10)).sum(axis=1)
    assert (votes[np.arange(1000), out["Label"]] == votes.max(axis=1)).all()


def test_postal_digits_are_scored(shell, data):
    files = data / "usps" / "zip.train.gz", data / "usps" / "zip.test.gz"
    report = json.loads(shell("predict", *files, "--k", 1, "--json", "-o", "out.csv").stdout)
    assert (report["rows"], report["wrong"], report["set_aside"], report["model"]) == (2007, 113, 0, "knn")
    assert report["accuracy"] == pytest.approx(1 - 113 / 2007)
    banded = shell(
        "predict", *files, "--classes", "2,7", "--model", "linear", "--band", "4:5", "-o", "out.csv"
    )
    assert "set aside 12" in banded.stdout
    assert "4 wrong of 333 answered" in banded.stdout


def test_standard_output_holds_only_the_answers(shell):
    result = shell("predict", "train.csv", "known.csv", "--k", 1)
    assert result.stdout == ANSWERS
    assert "Accuracy 100.00%" in result.stderr
    assert "Confusion matrix" in result.stderr
    assert shell("predict", "train.csv", "known.csv", "--quiet").output == ANSWERS


def test_the_input_may_be_a_pipe(shell):
    assert shell("predict", "train.csv", "-", "--k", 1, input=Path("test.csv").read_bytes()).stdout == ANSWERS


def test_json_holds_the_answers_unless_a_file_does(shell):
    report = json.loads(shell("predict", "train.csv", "test.csv", "--k", 1, "--json").stdout)
    assert report["predictions"][1] == {"ImageId": 2, "Label": 1}
    assert report["settings"]["k"] == 1
    assert "wrong" not in report


def test_fit_saves_a_model_under_any_name(shell):
    report = json.loads(shell("fit", "train.csv", "known.csv", "-o", "model.bin", "--json").stdout)
    assert (report["rows"], report["classes"], report["image"]) == (69, ["0", "1", "2"], [8, 8])
    assert shell("predict", "model.bin", "test.csv").stdout == ANSWERS


def test_rates_for_classes_add_up(shell):
    plants(900).write_csv("plants.csv")
    result = shell(
        "fit", "plants.csv", "-o", "m.nw", "--max-error", "0.2", "--max-error", "FERN=5%", "--json"
    )
    assert json.loads(result.stdout)["settings"]["max_error"] == {"all": 0.2, "fern": 0.05}


def test_groups_change_the_error_to_expect(shell):
    random = np.random.default_rng(0)
    sites = np.arange(400) % 40
    rows = {
        "site": sites,
        "x": sites + random.uniform(0, 0.7, 400),
        "label": random.integers(2, size=40)[sites],
    }
    pl.DataFrame(rows).write_csv("sites.csv")

    def expected(*options):
        return json.loads(shell("fit", "sites.csv", "-o", "m.nw", "--json", *options).stdout)[
            "expected_error"
        ]

    assert expected("--drop", "site") < 0.01
    assert expected("--groups", "site") > 0.2


def edit(name, change):
    lines = Path(name).read_text().splitlines()
    Path(name).write_text("".join(f"{line}\n" for line in change(lines)))


@pytest.mark.parametrize(
    ("name", "change", "options", "words"),
    [
        ("test.csv", lambda lines: [*lines[:4], "x" + lines[4]], [], ["test.csv, line 5", "pixel0"]),
        ("train.csv", lambda lines: [*lines[:40], "x," + lines[40]], [], ["train.csv, line 41", "66"]),
        ("test.csv", lambda lines: [*lines, "1,2"], [], ["test.csv, line 11"]),
        ("test.csv", lambda lines: [line.split(",", 1)[1] for line in lines], [], ["test.csv", "pixel0"]),
        ("test.csv", lambda lines: [], [], ["test.csv", "empty"]),
        ("test.csv", lambda lines: lines[:1], [], ["test.csv", "no rows"]),
        ("train.csv", list, ["--k", 61], ["k = 61", "60"]),
        ("train.csv", list, ["--k", "ten"], ["--k", "ten"]),
        ("train.csv", list, ["--model", "forest", "--k", 3], ["--k is for knn"]),
        ("train.csv", list, ["--model", "linear", "--votes"], ["--votes"]),
        ("train.csv", list, ["--cutoff", 0.5], ["two classes"]),
        ("train.csv", list, ["--shards", 2], ["--scheduler"]),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_whole(shell, name, change, options, words):
    edit(name, change)
    Path("out.csv").write_text("before")
    result = shell("predict", "train.csv", "test.csv", "-o", "out.csv", "-q", *options, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert all(word in result.stderr for word in words), result.stderr
    assert Path("out.csv").read_text() == "before"
    assert len(list(Path().iterdir())) == 4


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("predict train.csv test.csv -o ./test.csv", "one of the inputs"),
        ("fit known.csv train.csv -o train.csv", "one of the inputs"),
        ("predict train.csv test.csv -o nowhere/out.csv", "Make its folder"),
        ("predict train.csv missing.csv", "missing.csv"),
        ("predict missing.nw test.csv", "nearwise fit"),
        ("predict test.csv model.nw", "Give the model first"),
        ("fit model.nw -o other.nw", "is a saved model"),
        ("predict - -", "standard input"),
        ("predikt", "Did you mean 'predict'"),
    ],
)
def test_a_slip_on_the_command_line_is_explained(shell, command, words):
    assert words in shell(*command.split(), status=2).stderr


def test_a_label_cannot_steer_the_terminal(shell):
    Path("odd.csv").write_text("x,label\n" + "1,\x1b[2J<b>\n9,=1+1\n" * 3)
    result = shell("predict", "odd.csv", "odd.csv", "--k", 1, "-o", "out.csv")
    assert "\\x1b[2J<b>" in result.stdout
    assert pl.read_csv("out.csv")["label"][:2].to_list() == ["\x1b[2J<b>", "'=1+1"]


def test_a_model_replaces_only_another_model(shell):
    before = Path("test.csv").read_bytes()
    assert "is not a model" in shell("fit", "train.csv", "-o", "test.csv", status=2).stderr
    assert Path("test.csv").read_bytes() == before
    for k in (1, 3):
        shell("fit", "train.csv", "--k", k, "-o", "model.bin")
    assert "k = 3" in shell("predict", "model.bin", "test.csv").stderr


@pytest.mark.parametrize("on_screen", [False, True])
def test_no_bar_is_drawn_among_rows_on_the_screen(monkeypatch, capsys, on_screen):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: on_screen)
    monkeypatch.setattr("nearwise.cli.terminal._draw_bar", bar := Mock())
    terminal = Terminal(PredictOptions)
    terminal.print_rows(pl.DataFrame({"Row": [1]}))
    with terminal.task("Labelling", 10):
        terminal.print_rows(pl.DataFrame({"Row": [2]}))
    assert bar.called != on_screen
    assert capsys.readouterr().out == "Row\n1\n2\n"
