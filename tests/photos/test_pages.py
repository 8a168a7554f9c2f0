"""The reader finds the number on whatever it is written."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks import retakes
from benchmarks.scenes import typeset
from nearwise.photos.training.glyphs import draw


@pytest.mark.parametrize(
    "paper",
    [
        {},
        {"rules": 0.3},
        {"rules": 0.8, "pitch": 80, "tilt": 3},
        {"rules": 0.3, "grid": True, "pitch": 30, "tilt": -4},
        {"shadow": 0.6},
        {"pen": 0.18, "shadow": 0.3},
        {"tilt": 22},
        {"tilt": -18, "rules": 0.3},
    ],
    ids=str,
)
def test_reads_through_the_paper_and_the_light(reader, page, paper):
    assert reader.read(page("02134", **paper)).text == "02134"


def test_reads_light_ink_on_a_dark_board(reader, page):
    assert reader.read(~page("02134")).text == "02134"


@pytest.mark.parametrize("scale", [0.8, 12])
def test_reads_small_and_large_writing(reader, write, scale):
    assert reader.read(1 - write("90567", scale=scale)).text == "90567"


def test_reads_lines_from_the_top(reader, page):
    reading = reader.read(page("0123", "45", "6789", tilt=5))
    assert reading.text == "0123\n45\n6789"
    assert [digit.line for digit in reading.digits] == [1, 1, 1, 1, 2, 2, 3, 3, 3, 3]


def test_reads_a_row_from_the_left_though_its_right_end_is_higher(reader, write):
    row = np.hstack([np.pad(write("123"), ((12, 0), (0, 300))), np.pad(write("456"), ((0, 12), (0, 0)))])
    assert reader.read(1 - row).text == "123\t456"


def test_reads_a_long_thin_strip(reader, write):
    assert reader.read(1 - np.hstack([write("0123467")] * 12)).text == "0123467" * 12


def test_noise_is_no_digits(reader):
    assert reader.read(np.random.default_rng(0).integers(0, 256, (400, 600), np.uint8)).text == ""


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_turns_a_page_upright_and_boxes_it_as_it_lay(reader, page, quarters):
    upright = page("27435")
    reading = reader.read(np.rot90(upright, quarters))
    assert (reading.text, reading.rotation) == ("27435", 90 * quarters)
    left, top, width, height = reader.read(upright).digits[0].box
    first = np.zeros_like(upright)
    first[top : top + height, left : left + width] = 1
    assert np.allclose(reading.digits[0].box, cv2.boundingRect(np.rot90(first, quarters).copy()), atol=3)


@pytest.mark.parametrize("text", ["6", "9", "66", "9806"])
def test_does_not_turn_what_reads_either_way_up(reader, page, text):
    assert reader.read(page(text)).text == text


def test_cuts_touching_digits(reader, write):
    ink = write("30862", touching=1)
    assert cv2.connectedComponents((ink > 0.4).view(np.uint8))[0] == 2
    assert reader.read(1 - ink).text == "30862"


def test_joins_broken_strokes(reader, write):
    ink = write("02834")
    ink[len(ink) // 2 : len(ink) // 2 + 3] = 0
    assert reader.read(1 - ink).text == "02834"


@pytest.mark.parametrize(
    ("path", "text"),
    [("2240617319 1989", "2"), ("6016 1696 6069", "4"), ("1080 8039 2575", "7"), ("3350 5059 2989", "1")],
)
@pytest.mark.parametrize("seed", [0, 5, 11])
def test_keeps_the_bars_of_a_digit_in_a_tight_crop(reader, path, text, seed):
    ink = draw(path, np.random.default_rng(seed))
    x, y, width, height = cv2.boundingRect(ink)
    assert reader.read(~cv2.resize(ink[y : y + height, x : x + width], None, fx=4, fy=4)).text == text


def test_leaves_out_a_neighbour_that_the_frame_cut_through(reader, page):
    whole = page("803", rules=0.3)
    before, (left, top, width, height), _ = (digit.box for digit in reader.read(whole).digits)
    assert (
        reader.read(whole[top - 20 : top + height + 20, before[0] + before[2] - 10 : left + width + 2]).text
        == "0"
    )


@pytest.mark.parametrize("gap", [0, 12])
def test_reads_digits_in_printed_boxes(reader, write, gap):
    form = np.ones((260, 600), np.float32)
    for position, digit in enumerate("61907"):
        ink, left = write(digit), 60 + position * (90 + gap)
        form[85 : 85 + len(ink), left + 10 : left + 10 + ink.shape[1]] -= 0.8 * ink
        cv2.rectangle(form, (left, 70), (left + 90, 180), 0.3, 2)
    assert reader.read(form).text == "61907"


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("walls", [(60, 330), (60, 240, 390, 700)], ids=["one column", "uneven columns"])
def test_reads_long_boxes_and_small_tables(reader, write, rows, walls):
    texts = [
        row[: len(walls) - 1] for row in (["280", "53", "906"], ["472", "80", "35"], ["638", "24", "70"])
    ]
    form = np.ones((400, 800), np.float32)
    for row, column in np.ndindex(rows, len(walls) - 1):
        ink, left, top = write(texts[row][column], scale=1.7), walls[column], 80 + 62 * row
        form[top + 6 : top + 6 + len(ink), left + 8 : left + 8 + ink.shape[1]] -= 0.8 * ink
        cv2.rectangle(form, (left, top), (walls[column + 1], top + 62), 0.2, 2)
    assert reader.read(form).table() == texts[:rows]


def test_reads_a_table_in_perspective(reader, write):
    texts = np.random.default_rng(0).choice(["280", "53", "906", "472", "35", "638"], (8, 4)).tolist()
    sheet = np.ones((700, 960), np.float32)
    for row, column in np.ndindex(8, 4):
        ink, left, top = write(texts[row][column], scale=1.7), 100 + 190 * column, 100 + 62 * row
        sheet[top + 6 : top + 6 + len(ink), left + 15 : left + 15 + ink.shape[1]] -= 0.8 * ink
        cv2.rectangle(sheet, (left, top), (left + 190, top + 62), 0.2, 2)
    corners = np.float32([(0, 0), (960, 0), (960, 700), (0, 700)])
    tipped = cv2.getPerspectiveTransform(corners, corners + np.float32([(75, 0), (-75, 0), (0, 0), (0, 0)]))
    assert reader.read(cv2.warpPerspective(sheet, tipped, (960, 700), borderValue=1)).table() == texts


@pytest.mark.parametrize(("start", "end"), [(0, 360), (285, 615), (20, 350)])
def test_reads_a_number_in_a_closed_or_open_ring(reader, page, start, end):
    assert reader.read(cv2.ellipse(page("428"), (280, 180), (130, 75), 0, start, end, 40, 4)).text == "428"


@pytest.mark.parametrize("text", ["375", "2806"])
def test_leaves_out_the_lines_above_and_below_that_a_crop_cut_through(reader, write, text):
    above, own, below = (write(line)[8:-8] for line in ("4921", text, "8396"))
    width = own.shape[1]
    ink = np.pad(np.vstack([above[-24:, :width], own, below[:24, :width]]), ((0, 0), (15, 15)))
    assert reader.read((230 - 200 * ink).astype(np.uint8)).text == text


@pytest.mark.parametrize(("text", "digits"), [("(617) 253-4890", "6172534890"), ("1,234,567.-", "1,234,567")])
def test_leaves_out_brackets_and_closing_marks(reader, page, text, digits):
    assert reader.read(page(typeset(text))).text == digits


def test_shallow_brackets_are_no_ones(reader, page, write):
    bracket = cv2.ellipse(np.zeros((85, 22), np.float32), (16, 42), (9, 34), 0, 100, 260, 1, 4)
    ink = np.hstack([bracket, write("627")[:85], bracket[:, ::-1], write("2534")[:85]])
    assert reader.read(page(ink)).text == "6272534"


def test_reads_only_the_code_of_an_envelope_on_a_desk(reader, page, write):
    town, code = typeset("Denver  "), write("80237")
    envelope = page(
        typeset("Mary Parker"), np.hstack([town[: len(code)], code[: len(town)]]), size=(400, 760)
    )
    assert reader.read(np.pad(envelope, 150, constant_values=60)).text == "80237"


@pytest.mark.parametrize("word", ["Thanks", "MARKET", "have a nice day"])
def test_words_are_no_digits(reader, page, word):
    reading = reader.read(page(typeset(word)))
    assert (reading.text, reading.digits, reading.remark) == ("", (), "no digits")


@pytest.mark.parametrize(
    "paper", [{}, {"shadow": 0.5}, {"rules": 0.6, "tilt": 4}, {"rules": 0.3, "grid": True}], ids=str
)
def test_a_blank_page_is_no_digits(reader, page, paper):
    assert reader.read(page(np.zeros((1, 1)), **paper)).remark == "no digits"


@given(arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12))), st.sampled_from([1, 3, 9]))
def test_any_picture_gives_boxes_inside_it(reader, blocks, zoom):
    picture = blocks.repeat(zoom, axis=0).repeat(zoom, axis=1)
    reading = reader.read(picture)
    assert len(reading.digits) == sum(map(str.isdigit, reading.text))
    for digit in reading.digits:
        left, top, width, height = digit.box
        assert 0 <= left < left + width <= picture.shape[1]
        assert 0 <= top < top + height <= len(picture)
        assert 0 <= digit.confidence <= 1


def coloured(ink, colour, paper=(225, 222, 215)):
    return (np.array(paper) + ink[..., None] * np.subtract(colour, paper)).astype(np.uint8)


@pytest.mark.parametrize("retake", retakes.RETAKES, ids=lambda retake: retake.__name__)
@pytest.mark.parametrize("text", ["7", "4", "30862"])
def test_a_reading_does_not_depend_on_how_the_picture_was_taken(reader, page, text, retake):
    picture = np.dstack([page(text, size=(200, 360))] * 3)
    (number,) = reader.read(picture).numbers
    assert reader.read(retake(picture, number.box, np.random.default_rng(0))).text == number.text == text


def test_a_digit_may_fill_a_large_photo_or_be_lost_in_one(reader, write):
    marker = cv2.resize(write("6"), (1500, 2000))
    assert reader.read(coloured(marker, (190, 50, 45))).text == "6"
    speck = np.pad(write("2805", scale=0.8), ((1200, 700), (400, 2000)))
    assert reader.read((230 - 200 * speck).astype(np.uint8)).text == "2805"


def test_colour_shows_ink_as_bright_as_its_paper(reader, write):
    assert reader.read(coloured(write("2805"), (255, 170, 120), paper=(190, 190, 190))).text == "2805"


def test_colour_tells_a_rule_from_a_stroke_in_a_close_crop(reader, write):
    ink = write("3", scale=5)[25:-25, 8:-18]
    rule = np.zeros_like(ink)
    rule[:, 22:25] = 1
    assert reader.read(np.minimum(coloured(ink, (200, 60, 60)), coloured(rule, (50, 80, 190)))).text == "3"


def test_colour_tells_a_rule_that_enters_the_frame_from_a_one(reader, write):
    picture = coloured(np.pad(write("275"), ((50, 100), (80, 60))), (30, 40, 120))
    assert reader.read(cv2.line(picture, (66, 0), (66, 125), (220, 70, 70), 2)).text == "275"


def test_a_stroke_twice_as_tall_as_the_digits_is_no_sure_one(reader, write):
    picture = coloured(np.pad(write("275"), 150), (30, 40, 120))
    reading = reader.read(cv2.line(picture, (136, 135), (136, 240), (30, 40, 120), 4))
    assert reading.text == "275" or reading.confidence < 0.9


@pytest.mark.parametrize("lines", [1, 2])
def test_a_large_box_takes_nothing_from_the_writing_in_it_or_beside_it(reader, write, lines):
    ink = np.zeros((700, 1000), np.float32)
    for text, left, top in (("440", 130, 170), ("2863", 450, 400)):
        own = write(text)
        ink[top : top + len(own), left : left + own.shape[1]] = own
    picture, left = coloured(ink, (30, 40, 120)), 145 + write("440").shape[1]
    for inset in range(0, 8 * lines, 8):
        cv2.rectangle(picture, (left + inset, 150 + inset), (850 - inset, 550 - inset), (30, 30, 30), 2)
    assert reader.read(picture).text.split() == ["440", "2863"]


@pytest.mark.parametrize("width", [45, 80])
def test_reads_through_a_yellow_highlighter(reader, write, width):
    ink = np.pad(write("8327"), 140)
    band = cv2.line(np.zeros_like(ink), (140, len(ink) // 2), (ink.shape[1] - 140, len(ink) // 2), 1, width)
    picture = np.minimum(coloured(ink, (30, 40, 120)), coloured(band, (225, 220, 80)))
    assert reader.read(picture).text == "8327"


@pytest.mark.parametrize(("pen", "paper"), [((255, 242, 0), (255, 255, 255)), ((0, 0, 255), (0, 0, 0))])
def test_reads_ink_that_differs_from_its_paper_only_in_blue(reader, write, pen, paper):
    assert reader.read(coloured(np.pad(write("2805"), 80), pen, paper)).text == "2805"


@pytest.mark.parametrize("end", [70, 125])
def test_a_rule_that_ends_inside_a_close_crop_is_no_stroke(reader, page, end):
    assert reader.read(cv2.line(page("0", size=(150, 150)), (0, 40), (end, 41), 110, 1)).text == "0"


@pytest.mark.parametrize("digit", "479")
def test_a_rule_as_dark_as_the_pen_across_a_close_crop_is_no_stroke(reader, page, write, digit):
    ink = write(digit, scale=4)[16:-16]
    picture = page(ink, size=ink.shape)
    assert reader.read(cv2.line(picture, (0, 22), (ink.shape[1], 24), 50, 2)).text == digit


@pytest.mark.parametrize("quarters", [1, 3])
def test_turns_a_flagged_one_that_lies_on_its_side(reader, page, quarters):
    one = draw("2660 6069", np.random.default_rng(0)) / 255
    reading = reader.read(np.rot90(page(one, size=(160, 160)), quarters))
    assert (reading.text, reading.rotation) == ("1", 90 * quarters)


def test_a_long_number_is_read_though_letters_stand_right_beside_it(reader, page):
    assert reader.read(page(typeset("CA90210"))).text == "90210"


def test_an_underline_is_no_part_of_a_digit(reader, page):
    picture = page("7", size=(160, 160))
    _, top, _, height = reader.read(picture).numbers[0].box
    assert reader.read(cv2.line(picture, (45, top + height + 9), (120, top + height + 7), 50, 4)).text == "7"


def test_a_bold_digit_among_fine_ones_is_no_punched_hole(reader, write):
    bold = cv2.dilate(write("0"), np.ones((7, 7), np.uint8))
    assert reader.read(1 - np.hstack([write("27"), bold, write("49")])).text == "27049"


def test_a_slanting_margin_and_a_spiral_binding_are_no_digits(reader, page):
    picture = page("2805")
    cv2.fillPoly(picture, [np.array([[560, 0], [535, 0], [552, 360], [560, 360]])], 15)
    for y in range(20, 360, 40):
        cv2.ellipse(picture, (40, y), (22, 10), 0, 0, 360, 30, 5)
    assert reader.read(picture).text == "2805"


@pytest.mark.parametrize("quarters", [1, 3])
@pytest.mark.parametrize("digit", "23457")
def test_turns_a_single_digit_that_lies_on_its_side(reader, page, digit, quarters):
    reading = reader.read(np.rot90(page(digit, size=(160, 160)), quarters))
    assert (reading.text, reading.rotation) == (digit, 90 * quarters)
