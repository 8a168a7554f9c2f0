"""One table gives the same answers in every format, and no output replaces a file that the run read."""

import csv
import datetime
import json
import random
import struct

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from PIL import Image

import nearwise
from nearwise.errors import InputError

NAMES = ["^cost$", "*", "paid", "shift\tone", "a,b", "it's", 'the "x"', "=sum", "größe", "50%", "x;y", "len"]
TOWNS = ["Rome", "ROME", "New York", "None", "NA", "a,b", "it's", "=1+1", "café", None]
CLASSES = ["yes", "no", "<=50K", "-", "None", "3.10", "=A1", "red oak"]


def random_table(chance):
    """Names, the kind of each column, the rows, and a footer."""
    makers = {
        "number": lambda: chance.choice([None, *[round(chance.gauss(0, 900), 3)] * 9]),
        "count": lambda: chance.randrange(9),
        "word": lambda: chance.choice(TOWNS),
        "date": lambda: datetime.date(1950, 1, 1) + datetime.timedelta(chance.randrange(20_000)),
    }
    kinds = ["count", *chance.choices(list(makers), k=chance.randint(2, 5))]
    chance.shuffle(kinds)
    classes = chance.sample(CLASSES, 3)
    rows = [[*(makers[kind]() for kind in kinds), chance.choice(classes)] for _ in range(40)]
    sums = [
        sum(filter(None, column)) if kind in ("count", "number") else None
        for kind, column in zip(kinds, zip(*rows, strict=True), strict=False)
    ]
    total = ["Total", *sums[1:], None]
    footer = chance.choice([[], [total], [total, ["Source: a survey, 2024", *[None] * len(kinds)]]])
    if not any(sums[1:]):  # nothing would show that it is no row
        footer = []
    return [*chance.sample(NAMES, len(kinds)), "label"], kinds, rows, footer


def as_csv(path, names, _kinds, rows, footer, chance):
    comma, day = chance.random() < 0.5, chance.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y"])

    def spelt(cell):
        if isinstance(cell, float) and comma:
            return str(cell).replace(".", ",")
        return cell.strftime(day) if isinstance(cell, datetime.date) else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=chance.choice(",;\t"), quoting=chance.choice([0, csv.QUOTE_ALL]))
        writer.writerows([names, *([spelt(cell) for cell in row] for row in rows + footer)])
    return path


def as_xlsx(path, names, _kinds, rows, footer, _chance):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy", "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["Survey"], [], names, *rows, [], *footer]):
            sheet.write_row(at, 1, row)
    return path


def as_arff(path, names, kinds, rows, footer, chance):
    def quoted(cell):
        if not isinstance(cell, str):
            return (
                "?"
                if cell is None
                else cell.strftime("%d-%m-%Y")
                if isinstance(cell, datetime.date)
                else str(cell)
            )
        mark = chance.choice("'\"")
        return mark + cell.replace(mark, "\\" + mark).replace("\t", "\\t") + mark

    types = {"number": "real", "count": "integer", "word": "string", "date": "date dd-MM-yyyy"}
    declared = [*map(types.get, kinds), "{" + ",".join(map(quoted, CLASSES)) + "}"]
    header = [f"@attribute {quoted(name)} {kind}" for name, kind in zip(names, declared, strict=True)]
    lines = [", ".join(map(quoted, row)) for row in rows] + [f"% {row[0]}" for row in footer]
    path.write_text("\n".join(["@relation r", *header, "@data", *lines]), encoding="utf-8")
    return path


def as_parquet(path, names, _kinds, rows, _footer, _chance):
    pl.DataFrame(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))).write_parquet(path)
    return path


def as_frame(_path, names, _kinds, rows, _footer, _chance):
    return pd.DataFrame(rows, columns=names)


def as_json(_path, names, _kinds, rows, _footer, _chance):
    return json.loads(json.dumps([dict(zip(names, row, strict=True)) for row in rows], default=str))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(8))
def test_one_table_gives_the_same_answers_in_every_format(seed, tmp_path):
    chance = random.Random(seed)
    names, kinds, rows, footer = random_table(chance)

    def answers(training, given):
        return nearwise.predict(training, given, model="knn", k=3, votes=True, output=None).frame.rows()

    clean = as_json(None, names, kinds, rows, [], chance)
    expected = answers(clean, clean)
    assert len(expected) == len(rows)
    assert {row[1] for row in expected} <= set(CLASSES)
    forms = [as_csv, as_xlsx, as_arff, as_parquet, as_frame, as_json]
    tables = [form(tmp_path / form.__name__, names, kinds, rows, footer, chance) for form in forms]
    for form, training, given in zip(forms, tables, chance.sample(tables, len(tables)), strict=True):
        assert answers(training, given) == expected, form.__name__


@pytest.mark.filterwarnings("ignore:.*training rows")
@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o.xlsx"])
def test_no_name_is_a_pattern_on_the_way_out(output, tmp_path):
    rows = {"^cost$": ["u", "v"] * 3, "*": ["1.10", "2"] * 3, "^.*$": ["a", "b"] * 3}
    nearwise.predict(
        rows, rows, label="^.*$", keep=["*", "^cost$"], model="knn", k=1, output=tmp_path / output
    )
    read = nearwise.predict(rows, tmp_path / output, label="^.*$", keep=["*"], id="^cost$", model="knn", k=1)
    assert read.frame.columns[:3] == ["^cost$", "^.*$", "*"]
    assert read.frame.rows()[0][:3] == ("u", "a", "1.10")


def test_no_output_replaces_a_file_that_the_run_found_by_itself(tmp_path):
    images, labels = tmp_path / "a-images-idx3", tmp_path / "a-labels-idx1"
    images.write_bytes(b"\0\0\x08\x03" + struct.pack(">3I", 2, 2, 2) + bytes(range(8)))
    labels.write_bytes(b"\0\0\x08\x01" + struct.pack(">I", 2) + b"\0\1")
    picture = tmp_path / "digits" / "7" / "a.png"
    picture.parent.mkdir(parents=True)
    Image.new("L", (8, 8)).save(picture)
    before = labels.read_bytes(), picture.read_bytes()
    with pytest.raises(InputError, match="one of the inputs"):
        nearwise.predict(images, images, output=labels)
    with pytest.raises(InputError, match="one of the inputs"):
        nearwise.describe(tmp_path / "digits", plot=picture)
    assert (labels.read_bytes(), picture.read_bytes()) == before
