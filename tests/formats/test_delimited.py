import bz2
import csv
import gzip
import io
import lzma
import sys
import zipfile

import pytest

from nearwise import files
from nearwise.errors import InputError
from nearwise.formats import data_file, limits, source
from nearwise.formats.opening import open_source
from nearwise.options.files import ReadOptions

CLEAN = "size,colour,kind\n1.5,red,a\n2,blue,b\n30,red,a\n"
ROWS = [(1.5, "red", "a"), (2, "blue", "b"), (30, "red", "a")]


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return open_source(io.BytesIO(data), ReadOptions.parse(options)).read()


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


UNTIDY = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", "   ").replace(".", ","),
    "aligned with tabs and spaces": CLEAN.replace(",", " \t ").replace("\n", " \n  "),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("red", ' "red"'),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n \n" + CLEAN.replace("b\n", "b\n\n,,\n  \n") + "\n\n",
    "title": "Results, spring\nby the lab\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "NumPy's header": "# made today\n# " + CLEAN,
    "band of headings": "Looks,,Class\n" + CLEAN,
    "comment": CLEAN + "# the end\n",
    "rule": CLEAN.replace("kind\n", "kind\n---,---,---\n"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("kind,", "kind"),
    "header repeated": CLEAN.replace("30,", "size,colour,kind\n30,"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip from a Mac": zipped(**{"a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_reads_as_the_clean_one(form):
    table = read(UNTIDY[form])
    assert table.names == ("size", "colour", "kind")
    assert table.frame().rows() == ROWS


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive_in_a_file_longer_than_the_sample(encoding, monkeypatch):
    monkeypatch.setattr(data_file, "ENCODING_SAMPLE", 64)
    assert read(("größe,n\n" + "é€,1\n" * 99).encode(encoding)).frame()["größe"].to_list() == ["é€"] * 99


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("x,k\n1,ねこ\n".encode("shift_jis"), "\u201aË\u201a±"),
        ("x,k\n1,café\n".encode() + b"2,th\xe9\n", "cafÃ©"),
    ],
)
def test_a_guess_of_windows_1252_shows_a_word_and_names_the_option(content, word):
    with pytest.warns(UserWarning, match=f'"{word}".*encoding='):
        read(content)


def test_reading_leaves_the_callers_csv_settings_alone():
    limit = csv.field_size_limit()
    assert len(read(f'k,note\n1, "{"x" * 2 * limit}"\n').text("note")[0]) == 2 * limit
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("inside", ["\t", ";", "|", " "])
def test_a_mark_within_quotes_is_no_separator(inside):
    table = read(f'site,"a{inside}b{inside}",kind\n' + f'1,"u{inside}v{inside}w",a\n' * 12)
    assert (table.names, len(table)) == (("site", f"a{inside}b{inside}".strip(), "kind"), 12)
    assert read(f'site;"shift{inside}";kind\n' + "1;2;a\n" * 12).names[2] == "kind"


def test_a_title_may_be_a_few_cells_far_apart():
    assert read("Results,,,Lab two\nSpring,,,\na,b,c,kind\n1,2,3,u\n4,5,6,v\n").names == (
        "a",
        "b",
        "c",
        "kind",
    )


def test_a_heading_merged_downwards_names_its_column():
    assert read("id,Scores,,kind\n,maths,art,\n1,5,6,a\n2,7,8,b\n").names == ("id", "maths", "art", "kind")
    assert read("a,a,kind\nu,v,x\nv,u,x\nu,u,y\n").names == ("a", "a.1", "kind")


def test_another_encoding_can_be_named(monkeypatch):
    assert read("имя,n\nя,1\n".encode("cp1251"), encoding="cp1251").names == ("имя", "n")
    monkeypatch.setattr(data_file, "ENCODING_SAMPLE", 8)
    with pytest.raises(InputError, match=r"line 5.*encoding="):
        read((CLEAN + "1,é,a\n").encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,red\n5,red,a\n", "line 5: 2 fields, but the header has 3. Look for a missing comma"),
        (CLEAN + "\n4,red,a,b\n", "line 6: 4 fields, but the header has 3. Look for a stray comma"),
        (CLEAN + "Source: the lab\n4,red,a\n", "line 5: 1 field,"),
        ("town,n,kind\nRome,1,a\nOslo,2,b\nNew York\n", "line 4: 1 field,"),
        (CLEAN + "4,red,a,\n", "line 5: 4 fields"),
        (CLEAN + "4,red,\n5,red\n", "line 6: 2 fields"),
        (CLEAN + '4,"r,d",\n5,red\n', "line 6: 2 fields"),
        (CLEAN + '4,"two\nlines",a\n5\n', "line 7: 1 field,"),
        (CLEAN + '4,"red,a\n5,red,a\n', "line 5: a quote is opened and never closed"),
        (CLEAN.replace("1.5,red,a", "1.5,red"), "line 2: 2 fields"),
        (CLEAN.replace("kind", "kind,more"), "line 2: 3 fields, but the header has 4"),
        ("1,2\n1,2,3,4,5\n1,2,3,4,5\n", "line 1: 2 fields, but other rows have 5"),
        ("1 2 3\n4 5 6\n7 8\n", "line 3: 2 fields"),
        ("", "is empty"),
        ('[{"a": 1, "b": 2}]', "holds JSON"),
        ("\n \n,,\n", "is empty"),
        ("size,kind\n", "no rows"),
        (bytes(range(32, 127)) + bytes(200), "not a table of text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot be unpacked"),
        (zipped(a=CLEAN, b=CLEAN), r"several files \(a and b\)"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line_and_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("1,2,3\n4,5,6\n", False),
        ("1,a\n2,b\n", False),
        ("p,x\ne,y\np,y\ne,x\n", False),
        ("e,x,u\np,y,v\ne,y,v\ne,x,u\n", False),
        ("?,3,a\n1,4,b\n2,5,b\n", False),
        ("size,kind\n1,a\n", True),
        ("shape,kind\np,x\ne,y\np,y\ne,x\n", True),
        ("0,1,2\n" + "0.5,7,3\n" * 12, True),
        ("label,1,2,3\n4,0,0,0\n", True),
        ("land,2019,2020,2021\n" + "a,5,3,8\nb,1,1,2\n" * 6, True),
        (",".join(map(str, range(400, 440, 2))) + "\n" + "7," * 19 + "7\n", True),
    ],
)
def test_the_first_row_is_data_when_it_looks_like_its_columns(content, named):
    assert open_source(io.BytesIO(content.encode()), ReadOptions()).named is named
    assert open_source(io.BytesIO(content.encode()), ReadOptions(header=not named)).named is not named


def test_rows_named_by_r_get_a_column():
    table = read('"x" "kind"\n"1" 5 "a b"\n"2" 7 "c"\n"3" 6 "c"\n')
    assert table.frame().row(0, named=True) == {"column1": 1, "x": 5, "kind": "a b"}


def test_a_quote_inside_a_cell_is_just_a_character():
    assert read("height,n\n5'10\",1\n6'1\",2\n").text("height").to_list() == ["5'10\"", "6'1\""]


def test_repeated_and_missing_names_are_made_different():
    assert read("a,a,,b\n1,2,3,4\n").names == ("a", "a.1", "column3", "b")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (["1,234.5", "1,000", "7"], [1234.5, 1000, 7]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1,125", "2,5", "NA"], [1.125, 2.5, None]),
        (["1.125", "2.250", "?"], [1.125, 2.25, None]),
        (["1 200", "\u22123", "$4", "50%"], [1200, -3, 4, 0.5]),
        (["(1,200.50)", "$3.00", "$(5.00)", "(10%)"], [-1200.5, 3, -5, -0.1]),
        ([*"12345", *(f"{n}.200" for n in range(1, 6))], [1, 2, 3, 4, 5, 1200, 2200, 3200, 4200, 5200]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, values):
    assert read("x;k\n" + "".join(f"{cell};a\n" for cell in column)).frame()["x"].to_list() == values


@pytest.mark.parametrize(("late", "first", "last"), [("2.5", 1, 2.5), ("many", "1.0", "many")])
def test_one_cell_far_down_decides_the_whole_column(late, first, last, monkeypatch):
    monkeypatch.setattr(source, "PART_BYTES", 500)
    column = read("x,k\n" + "1.0,a\n" * 900 + f"{late},a\n").frame()["x"]
    assert (column[0], column[-1]) == (first, last)


def test_standard_input_can_be_looked_at_and_then_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode(), mtime=0))))
    with files.tracking():
        assert open_source("-", ReadOptions()).names == ("size", "colour", "kind")
        table = open_source("-", ReadOptions()).read()
    assert (table.frame().rows(), table.where(2)) == (ROWS, "standard input, line 4")


def test_input_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(InputError, match="100,001 columns"):
        read("1," * limits.COLUMNS + "1\n")
    monkeypatch.setattr(limits, "LINE_BYTES", 1 << 19)
    with pytest.raises(InputError, match="line 5 is over the limit"):
        read(CLEAN + "x" * (1 << 20))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    bomb = b"1,2\n" * (1 << 20)
    for packed in (gzip.compress(bomb, mtime=0), zipped(a=bomb)):
        with pytest.raises(InputError, match="250 times its size"):
            read(packed)
