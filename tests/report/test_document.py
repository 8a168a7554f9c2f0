import json

import numpy as np

from nearwise.report.blocks import TableBlock, confusion_tables
from nearwise.report.canvas import Panel
from nearwise.report.document import Result
from nearwise.report.text import as_text
from nearwise.wording import percent

HOSTILE = "<script>[red]\x1b[2J\u202e\n"


class Shown(Result):
    def blocks(self):
        yield HOSTILE
        yield TableBlock([HOSTILE, "n"], [[HOSTILE, None]], HOSTILE)

    def panels(self):
        return [Panel('">' + HOSTILE, lambda axes: None)]

    def to_dict(self):
        return {"text": HOSTILE, "values": np.array([1.5, np.nan]), "counts": {np.int64(1): np.int64(2)}}


def test_text_stays_text_in_a_terminal():
    assert repr(Shown()).count("<script>[red]\\x1b[2J\\u202e\\n") == 4


def test_text_stays_text_in_a_notebook():
    page = Shown()._repr_html_()
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 6


def test_json_is_strict_and_safe_to_print():
    text = Shown().to_json()
    assert text.isascii()
    assert json.loads(text) == {"text": HOSTILE, "values": [1.5, None], "counts": {"1": 2}}


def test_columns_line_up_around_wide_characters():
    lines = as_text([TableBlock(["name", "n"], [["茸", 1], ["cap", 200]])]).splitlines()
    assert lines == ["name    n", "----  ---", "茸      1", "cap   200"]


def test_a_table_wider_than_the_terminal_is_neither_wrapped_nor_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    words = " ".join(["word"] * 500)
    assert as_text([TableBlock(["a", "n"], [[words, 1]])]).splitlines()[2:] == [f"{words}  1"]


def test_only_perfect_rounds_to_perfect():
    shares = [0, 1e-6, 0.5, 1 - 1e-6, 1, None, np.nan]
    assert list(map(percent, shares)) == ["0.00%", "<0.01%", "50.00%", ">99.99%", "100.00%", "", ""]


def test_precision_is_down_and_recall_is_across():
    scores, matrix = confusion_tables("abc", np.array([[3, 1, 0], [0, 0, 0], [0, 0, 0]]))
    assert scores.rows == [["a", "4", "100.00%", "75.00%"], ["b", "0", "0.00%", ""]]
    assert matrix.rows == [["a", 3, 1], ["b", ".", "."]]


def test_many_classes_show_their_commonest_mistakes():
    counts = np.eye(40, dtype=int)
    counts[3, 5], counts[7, 1] = 2, 9
    _, mistakes = confusion_tables(list(map(str, range(40))), counts)
    assert mistakes.rows == [("7", "1", 9), ("3", "5", 2)]
