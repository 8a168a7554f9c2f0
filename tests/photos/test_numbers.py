"""Numbers are read as written, each in its own line and column."""

import json

import cv2
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from PIL import Image

import nearwise
from benchmarks import scenes
from nearwise.cli.app import app
from nearwise.errors import InputError
from nearwise.models.sample import sample_digits
from nearwise.photos import turns
from nearwise.photos.ink import Look, find_ink
from nearwise.photos.photo import Photo
from nearwise.photos.pixels import SOLID, resized, stroke_width
from nearwise.photos.punctuation import as_written
from nearwise.photos.training.glyphs import draw

SHEET = [["12.50", "3.75", "408"], ["7.25", "", "96"], ["30.20", "8.64", "527"]]


def run(*arguments):
    return CliRunner().invoke(app, ["read", *map(str, arguments)])


@pytest.fixture(scope="module")
def plain():
    """One clear picture of each digit."""
    return sample_digits().features.values.reshape(10, -1, 28, 28)[:, 1:2]


@pytest.fixture(scope="module")
def amount(plain):
    return lambda text: scenes.punctuated(text, plain, np.random.default_rng(0))


def sheet_of(amount, rows, pitch=330, rules=False):
    ink = np.zeros((110 * len(rows) + 80, pitch * len(rows[0]) + 100), np.float32)
    for (line, column), cell in np.ndenumerate(np.array(rows, object)):
        if cell:
            own = amount(cell) if cell != "?" else np.hstack([scribble(seed) for seed in range(3)])
            place = ink[50 + 110 * line :, 45 + pitch * column :][: len(own), : own.shape[1]]
            np.maximum(place, own, out=place)
    for line, column in np.ndindex(len(rows), len(rows[0])) if rules else ():
        cv2.rectangle(ink, (50 + pitch * column, 40 + 110 * line, pitch + 1, 111), 0.9, 2)
    return ink


def scribble(seed):
    return draw("1189 8119 0595 5059 1287", np.random.default_rng(seed))[:, 10:-10] / 255


@pytest.mark.parametrize(
    "text", ["12.50", "3,75", ".86", "-40.2", "-7", "1,250", "2.500,75", "1,234,567", "24/03/26", "24.3.2026"]
)
def test_reads_a_number_with_its_marks(reader, amount, text):
    reading = reader.read(1 - amount(text))
    assert reading.text == text
    assert "".join(digit.label for digit in reading.digits) == "".join(filter(str.isdigit, text))


def dotted(write, height, radius):
    """396 with a dot after the 3, at a share of the picture's height from the top."""
    gap = np.zeros((len(write("3")), 10), np.float32)
    cv2.circle(gap, (5 * 16, round(16 * height * len(gap))), round(16 * radius), 1, -1, shift=4)
    return 1 - np.hstack([write("3"), gap, write("96")])


@pytest.mark.parametrize("height", [0.5, 0.72])
def test_a_point_may_be_raised(reader, write, height):
    assert reader.read(dotted(write, height, radius=4)).text == "3.96"


def test_a_small_point_at_the_top_of_the_digits_is_kept_but_doubtful(reader, write):
    reading = reader.read(dotted(write, 0.2, radius=2.5))
    assert (reading.text, reading.confidence < 0.9) == ("3.96", True)


def test_a_point_that_may_be_a_speck_is_doubtful(reader, write):
    firm, slight = (reader.read(dotted(write, 0.72, radius)) for radius in (4, 2))
    assert firm.text == slight.text == "3.96"
    assert slight.confidence < 0.5 < 0.9 < firm.confidence


def finely_dotted(pens, gap, darkness):
    """A photo of 396 in fine print, with a dot this many pens wide in the middle of a gap after the 3."""
    three, rest = scenes.typeset("3")[:, :-12], scenes.typeset("96")[:, 12:]
    y, x = np.indices((len(three), gap))
    dot = np.clip(pens * stroke_width(rest) / 2 + 0.5 - np.hypot(y - 57, x - gap / 2), 0, 1, dtype=np.float32)
    ink = resized(np.hstack([three, darkness * dot, rest]), 0.6)
    return scenes.photograph([ink], np.random.default_rng(0), np.add(ink.shape, 40))


@pytest.mark.parametrize("gap", [14, 30])
@pytest.mark.parametrize(("pens", "darkness", "text"), [(0.72, 1, "396"), (1, 1, "3.96"), (2, 0.4, "396")])
def test_a_dot_is_judged_by_its_ink_however_far_it_is_from_a_stroke(reader, gap, pens, darkness, text):
    assert reader.read(finely_dotted(pens, gap, darkness)).text == text


def test_a_speck_above_a_firm_point_casts_no_doubt_on_it(reader, page):
    reading = reader.read(page(cv2.circle(scenes.typeset("30.86"), (90, 35), 1, 1, -1)))
    assert (reading.text, reading.confidence > 0.9) == ("30.86", True)


def test_a_dot_among_many_like_it_is_dust(reader, page):
    ink = cv2.circle(
        np.hstack([scenes.typeset("30")[:, :-4], scenes.typeset("86")[:, 4:]]), (87, 56), 3, 1, -1
    )
    assert reader.read(page(ink)).text == "30.86"
    for place in ((20, 74), (40, 12), (70, 74), (100, 76), (120, 10), (140, 75)):
        cv2.circle(ink, place, 3, 1, -1)
    reading = reader.read(page(ink))
    assert (reading.text, reading.confidence < 0.9) == ("3086", True)


def test_a_number_whose_pale_point_was_erased_is_not_sure(reader, page):
    assert reader.read(page(scenes.typeset("3086"))).confidence > 0.9
    ink = scenes.typeset("30.86")
    ink[:, 82:98] *= 0.4
    reading = reader.read(page(ink))
    assert reading.text == "30.86" or reading.confidence < 0.9


@pytest.mark.parametrize("pitch", [33, 47, 55])
def test_the_marks_of_the_paper_are_no_lost_points(reader, page, amount, pitch):
    squared = page(amount("30862"), rules=0.3, grid=True, pitch=pitch, tilt=2)
    for picture in (squared, on_dotted_paper(page(amount("30862")), pitch + 60)):
        reading = reader.read(picture)
        assert (reading.text, reading.confidence > 0.9) == ("30862", True)


@pytest.mark.parametrize("text", ["19.90", "89.00", "24.88", "96.37"])
def test_an_amount_that_is_upside_down_is_turned(reader, page, text):
    assert reader.read(np.rot90(page(scenes.typeset(text)), 2)).text == text


def test_the_dot_in_a_printed_zero_is_no_point(reader, page):
    reading = reader.read(page(scenes.typeset("400", "DejaVuSansMono")))
    assert (reading.text, reading.confidence > 0.9) == ("400", True)


def test_a_firm_point_before_three_digits_is_sure(reader, page, amount):
    reading = reader.read(page(amount(".250")))
    assert (reading.text, reading.confidence > 0.9) == (".250", True)


@pytest.mark.parametrize("printed", ["38˙6", "˙55"])
def test_a_printed_point_may_stand_at_the_top_of_the_digits(reader, page, printed):
    assert reader.read(page(scenes.typeset(printed))).text == printed.replace("˙", ".")


def test_a_lone_dash_is_not_turned_into_a_one(reader, page):
    assert reader.read(page(scenes.typeset("—"))).text == ""


@pytest.mark.parametrize(
    ("symbols", "text"),
    [("7.795.-", "7.795"), ("253-4890", "2534890"), ("-5-", "-5"), ("1'250.5", "1'250.5")],
)
def test_closing_marks_and_inner_dashes_are_dropped(symbols, text):
    assert as_written(symbols) == (text, 0)


def test_a_code_is_digits_only(amount):
    assert nearwise.read(1 - amount("12.50"), length=4).text == "1250"
    assert nearwise.read(1 - amount("24/03/26"), allowed=["240326"]).text == "240326"


def on_dotted_paper(picture, grey):
    for y, x in np.ndindex(12, 19):
        cv2.circle(picture, (10 + 30 * x, 10 + 30 * y), 2, grey, -1)
    return picture


def test_a_dotted_grid_puts_no_points_in_a_number(reader, page):
    assert reader.read(on_dotted_paper(page("30862"), 70)).text == "30862"


def test_a_point_in_line_with_a_paler_grid_is_kept(reader, page):
    clean = page(scenes.typeset("30.86"))
    assert reader.read(np.minimum(clean, on_dotted_paper(clean.copy(), 110))).text == "30.86"


def test_a_dark_dotted_line_goes_though_the_page_has_paler_ones(reader, page):
    picture = page(scenes.typeset("3086"))
    for y, grey, start in ((40, 90, 20), (320, 90, 20), (194, 20, 365)):
        for x in range(start, 540, 14):
            cv2.circle(picture, (x, y), 2, grey, -1)
    assert find_ink(Photo.open(picture, "picture"), Look()).pixels[:, -100:].max() < SOLID


def dusted(picture, specks, grey):
    for y, x in np.random.default_rng(0).integers(picture.shape, size=(specks, 2)):
        picture[y : y + 2, x : x + 2] = grey
    return picture


def test_dust_does_not_hide_small_writing(reader, plain):
    picture, rows = scenes.dense_page(plain, 12, 6, np.random.default_rng(0))
    dusty = dusted(np.pad(picture, 400, mode="edge"), 1500, 40)
    dusty[400:-400, 400:-400] = picture
    assert np.isin(rows, [number.text for number in reader.read(dusty).numbers]).mean() > 0.95


@pytest.mark.parametrize(("paper", "tilt"), [({}, 0), ({}, 3), ({"rules": True, "pitch": 260}, -2)], ids=str)
def test_a_sheet_keeps_its_rows_and_columns(reader, amount, page, paper, tilt):
    reading = reader.read(page(sheet_of(amount, SHEET, **paper), size=(520, 1150), tilt=tilt))
    assert reading.table() == SHEET
    assert reading.text == "12.50\t3.75\t408\n7.25\t96\n30.20\t8.64\t527"


def test_a_rule_parts_numbers_that_no_gap_would(reader, amount):
    rows = [["2086", "3792"], ["6023", "8760"], ["9328", "2093"]]
    pitch = max(amount(cell).shape[1] for row in rows for cell in row) - 20
    assert reader.read(1 - sheet_of(amount, rows, pitch, rules=True)).table() == rows


def test_dust_in_the_gaps_leaves_a_table_its_columns(reader, amount):
    rows = 2 * [["2086", "3792", "6023"], ["6023", "8760", "9328"], ["9328", "2093", "2086"]]
    pitch = max(amount(cell).shape[1] for row in rows for cell in row) - 10
    assert reader.read(1 - dusted(sheet_of(amount, rows, pitch, rules=True), 600, 1)).table() == rows


def test_an_empty_ruled_column_stays(reader, amount):
    rows = [["12.50", "", "408", "72"], ["7.25", "", "96", "30"], ["30.20", "", "527", "64"]]
    ink = sheet_of(amount, rows, rules=True)
    assert reader.read(1 - ink).table() == rows


def test_a_number_without_its_columns_decimals_is_doubtful(reader, amount):
    rows = [[text] for text in ("12.50", "3.75", "7.25", "30.20", "8.64", "4.08", "527")]
    assert reader.read(1 - amount("527")).confidence > 0.9
    odd = reader.read(1 - sheet_of(amount, rows)).numbers[-1]
    assert (odd.text, odd.confidence < 0.9) == ("527", True)


def test_a_dense_page_is_turned_by_a_sample_and_read_once(reader, plain, monkeypatch):
    picture, rows = scenes.dense_page(plain, 30, 8, np.random.default_rng(0))
    read, build = [], turns.build_lattices
    monkeypatch.setattr(
        turns, "build_lattices", lambda lines, model: read.append(len(lines)) or build(lines, model)
    )
    reading = reader.read(np.rot90(picture))
    assert reading.rotation == 90
    assert np.mean(np.equal(reading.table(), rows)) > 0.95
    assert max(read[:-1]) < read[-1] / 2


def test_writing_that_cannot_be_read_keeps_its_cell(reader, amount):
    rows = [["12", "375", "48"], ["72", "?", "96"], ["30", "864", "52"]]
    reading = reader.read(1 - sheet_of(amount, rows))
    assert reading.table() == rows
    assert reading.numbers[4].confidence == reading.confidence == 0


def test_json_gives_each_number_with_the_box_around_it(amount, tmp_path):
    ink = sheet_of(amount, [["", "-3.75"], ["408", "96"]])
    Image.fromarray((255 - 255 * ink).astype(np.uint8)).save(tmp_path / "sheet.png")
    (image,) = json.loads(run(tmp_path / "sheet.png", "--json").stdout)["images"]
    places = [(number["text"], number["line"], number["column"]) for number in image["numbers"]]
    assert places == [("-3.75", 1, 2), ("408", 2, 1), ("96", 2, 2)]
    assert np.allclose(
        image["numbers"][0]["box"], cv2.boundingRect((ink[:150] > 0.45).view(np.uint8)), atol=3
    )


def test_output_has_a_row_a_number_and_table_a_row_a_line(amount, tmp_path):
    Image.fromarray((255 - 255 * sheet_of(amount, SHEET)).astype(np.uint8)).save(photo := tmp_path / "a.png")
    assert run(photo, "-o", tmp_path / "numbers.csv").stdout.splitlines()[1] == "7.25\t96"
    numbers = pl.read_csv(tmp_path / "numbers.csv", infer_schema=False)
    assert numbers.select("file", "line", "column", "text").row(4) == (str(photo), "2", "3", "96")
    assert run(photo, "--table", "-o", tmp_path / "table.csv").stdout.splitlines()[1] == "7.25\t\t96"
    assert (tmp_path / "table.csv").read_text().splitlines()[1:] == [",".join(row) for row in SHEET]
    assert nearwise.read(photo, photo, table=True).frame().row(4) == (str(photo), "1", "7.25", None, "96")


def test_output_never_replaces_a_photo(page, tmp_path):
    Image.fromarray(page("02134")).save(photo := tmp_path / "scan", "PNG")
    with pytest.raises(InputError, match="one of the inputs"):
        nearwise.read(photo, output=photo)


def test_every_page_of_a_tiff_is_read(page, tmp_path):
    first, *others = (Image.fromarray(page(text)) for text in ("02134", "6789", "45"))
    first.save(tmp_path / "scan.tif", save_all=True, append_images=others)
    result = nearwise.read(tmp_path / "scan.tif", plot=tmp_path / "seen.svg")
    assert [(image.page, image.text) for image in result.images] == [(1, "02134"), (2, "6789"), (3, "45")]
    assert "scan.tif, page 2" in repr(result)


def test_the_handwritten_code_comes_before_a_printed_senders(page, write):
    envelope = page(scenes.typeset("60532"), np.zeros((60, 1)), write("80237"), size=(420, 560))
    assert nearwise.read(envelope).text == "60532\n80237"
    assert nearwise.read(envelope, length=5).text == "80237\n60532"
