"""The walks of docs/start.md run as written, and print what the page shows."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from nearwise.cli.app import app
from tests.pages import page_text

FIGURE = r"\d+\.\d+|\d+(?=%)"


def walk(title):
    """Run a section's blocks in turn. Gives its script's variables, and what the last command printed."""
    names, printed = {}, ""
    for kind, block in re.findall(r"(?s)```(\w+)\n(.*?)```", page_text("start.md", title)):
        if kind == "python":
            exec(block, names)
        elif kind == "sh":
            result = CliRunner().invoke(app, shlex.split(block)[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed = result.output
        else:
            assert_shown(block, printed)
    return names, printed


def assert_shown(shown, printed):
    """The words are the same, wherever the lines break. Another processor may move the figures a little."""
    shown, printed = (" ".join(text.split()) for text in (shown, printed))
    found = re.search(f"({FIGURE})".join(map(re.escape, re.split(FIGURE, shown))), printed)
    assert found, printed
    figures = [float(figure) for figure in re.findall(FIGURE, shown)]
    assert [float(figure) for figure in found.groups()] == pytest.approx(figures, rel=0.25)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_digits_become_a_submission():
    names, _ = walk("Digits, to a Kaggle submission")
    submission = pl.read_csv("submission.csv")
    assert submission.columns == ["ImageId", "Label"]
    assert (submission["Label"] == names["table"]["label"][4000:]).mean() > 0.98
    assert Path("why.png").stat().st_size


def test_the_customers_ranked_first_are_those_who_leave():
    names, _ = walk("A table with a rare class")
    risks, leaves = pl.read_csv("risks.csv"), names["risk"][3000:] > 3
    assert {"why", "like"} < set(risks.columns)
    assert leaves[np.argsort(risks["proba_yes"])[-50:]].mean() > 3 * leaves.mean()


def test_the_intervals_hold_and_a_straight_line_does_as_well():
    names, compared = walk("A table of numbers")
    answers = pl.read_csv("progress.csv")
    assert names["table"]["progress"][342:].is_between(answers["low"], answers["high"]).mean() > 0.85
    assert re.search(r"^[*~] +linear", compared, re.MULTILINE)
