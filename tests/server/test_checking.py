"""A clerk checks a reading against its photo on the page, and takes the corrected result away."""

import io

import polars as pl
import pytest
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from benchmarks.photo_sets import recogniser_file
from nearwise.errors import InputError
from nearwise.server.options import ServeOptions
from nearwise.server.service import Service
from tests.server.test_page import PORTRAIT, SEVEN, ZERO, copied, draw, drop, saved, written


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.suggested_filename, download.value.path().read_bytes()


def held_back(page):
    """From now on, requests to read wait in this list until they are let go."""
    held = []
    page.route("**/read?*", lambda route: held.append(route))
    return held


def let_go(page, held):
    while not held:
        page.wait_for_timeout(10)
    held.pop().continue_()


@pytest.fixture
def sheet(visit, client, digits):
    """Opens a sheet of three lines, of which the reader is told to doubt the first 345 and the 430."""

    def doubting(route):
        accept = {"Accept": route.request.headers["accept"]}
        reading = (
            client(digits).post("/read", files={"image": ("ledger.png", content)}, headers=accept).json()
        )
        for place, number in enumerate(reading["numbers"]):
            number["confidence"] = 0.85 if place in (1, 3) else 0.99
        route.fulfill(json=reading)

    def go(**screen):
        page = visit(client(digits), **screen)
        page.route("**/read?*", doubting)
        drop(page, {"ledger.png": content})
        expect(page.locator(".verdict")).to_contain_text("5 numbers, 2 doubtful")
        return page

    picture = written("021   345", (1000, 700), (40, 60))
    picture.paste(written("      203"), (40, 260))
    picture.paste(written("430   210"), (40, 460))
    content = saved(picture)
    return go


@pytest.mark.parametrize("screen", [{}, PORTRAIT], ids=["desktop", "phone"])
def test_doubtful_cells_are_stepped_through_corrected_and_downloaded(sheet, screen):
    page = sheet(**screen)
    press(page, "Check")
    expect(page.locator(".checker")).to_contain_text("Line 1, column 2: read as 345")
    expect(page.locator(".checker")).to_be_in_viewport(ratio=0.99)
    left, top, width, height = map(float, page.locator(".crop svg").get_attribute("viewBox").split())
    assert left < 580 < 780 < left + width
    assert top < 90 < 130 < top + height < 260
    page.keyboard.type("=1+2\n")
    expect(page.locator(".checker")).to_contain_text("Line 3, column 1: read as 430")
    page.keyboard.press("Enter")
    expect(page.locator(".checker")).to_be_hidden()
    expect(page.locator(".verdict")).to_contain_text("none doubtful")

    page.locator(".number", has_text="203").click()
    press(page, "Drop row")
    assert copied(page, "Copy") == "021\t=1+2\n430\t210"
    name, content = downloaded(page, "Download CSV")
    assert name == "ledger.csv"
    assert pl.read_csv(content, infer_schema=False).rows() == [("021", "'=1+2"), ("430", "210")]
    name, content = downloaded(page, "Download workbook")
    cells = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()
    assert (name, cells[1:]) == ("ledger.xlsx", [["021", "=1+2"], ["430", "210"]])
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_an_empty_cell_is_filled_a_row_restored_and_no_correction_lost_unasked(sheet):
    page = sheet()
    page.locator(".number", has_text="021").click()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".checker")).to_contain_text("Line 2, column 1: nothing was found")
    page.keyboard.type("<b>7")
    press(page, "Drop row")
    page.locator(".number", has_text="<b>7").click()
    press(page, "Restore row")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "Close")
    assert copied(page, "Copy") == "021\t345\n<b>7\t203\n430\t210"


def test_a_drawing_is_corrected_before_it_is_copied(visit, client, digits, symbols):
    page = visit(client(digits))
    draw(page, SEVEN)
    press(page, "Correct")
    page.keyboard.type("1\n")
    assert copied(page, "Copy") == "1"
    page = visit(client(symbols))
    draw(page, ZERO)
    page.locator(".text").fill("oval")
    assert copied(page, "Copy") == "oval"


def test_nothing_can_be_copied_until_all_of_it_is_read(visit, client, digits):
    page = visit(client(digits))
    draw(page, SEVEN)
    expect(page.locator(".text")).to_have_text("7")
    held = held_back(page)
    draw(page, ZERO)
    expect(page.locator("#answer [inert] button", has_text="Copy")).to_have_count(1)
    let_go(page, held)
    expect(page.locator(".text")).to_have_text("70")

    drop(page, {"a.png": saved(written("021")), "b.png": saved(written("34"))})
    let_go(page, held)
    expect(page.locator("#files .text")).to_have_text(["021"])
    expect(page.locator("#copy-all")).to_be_disabled()
    let_go(page, held)
    assert copied(page, "Copy all") == "a.png\t021\nb.png\t34"


def test_a_file_is_taken_for_a_picture_unless_it_is_named_as_a_table(visit, client, digits):
    page = visit(client(digits))
    files = {
        "scan": (saved(written("021"), "JPEG"), "021"),
        "notes.txt": (b"Call the bank.\n", "is not a PNG, JPEG"),
        "phone.heic": (b"\0\0\0\x18ftypheic" + bytes(64), "is not a PNG, JPEG"),
        "pixels.csv": (b",".join([b"0"] * 784) + b"\n", "1 row labelled"),
    }
    drop(page, {name: content for name, (content, _) in files.items()})
    expect(page.locator("article")).to_contain_text([said for _, said in files.values()])


@pytest.mark.parametrize("rows", [[], [[]], [["1"], ["2", "3"]], [[""] * 1001]], ids=range(4))
def test_a_sheet_of_no_shape_is_refused(client, digits, rows):
    answer = client(digits).post("/sheet", json={"kind": "xlsx", "rows": rows})
    assert (answer.status_code, "at least one row" in answer.text) == (400, True)


def test_a_server_takes_the_second_reader_for_digits_only(client, table):
    options = ServeOptions.parse({"ocr_model": recogniser_file()})
    service = Service.of(None, options)
    assert service.reader.recogniser
    assert client(service).post("/read", files={"image": saved(written("021"))}).json()["text"] == "021"
    with pytest.raises(InputError, match="is for reading digits"):
        Service.of(table.fitted, options)
