"""The page in a browser, as its users meet it."""

import base64
import io
import re
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from PIL import Image
from playwright.sync_api import expect

from nearwise.models.sample import sample_digits
from nearwise.options.files import ReadOptions
from nearwise.server.messages import SETTINGS

SEVEN = [(0.1, 0.2), (0.25, 0.2), (0.15, 0.8)]
ZERO = [(0.42 + 0.08 * np.sin(turn), 0.5 - 0.3 * np.cos(turn)) for turn in np.linspace(0, 6.3, 16)]
CSV = b"size,colour\n3,red\n35,blue\n"
PORTRAIT = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
LANDSCAPE = {"viewport": {"width": 740, "height": 340}, "has_touch": True}


def on_pad(page, points):
    expect(page.locator("#pad")).to_be_visible()
    box = page.locator("#pad").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]


def draw(page, points):
    first, *rest = on_pad(page, points)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def swipe(page, points):
    screen = page.context.new_cdp_session(page)
    for place, (x, y) in enumerate(points):
        kind = "touchMove" if place else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def drop(page, files):
    """Drop these contents under these names. A browser takes a file's type from its name."""
    expect(page.locator("main")).to_be_visible()
    carried = page.evaluate_handle(
        """(files) => {
            const carried = new DataTransfer();
            for (const [name, content] of files) {
                const type = /(png|jpg)$/.test(name) ? "image/any" : "";
                const bytes = Uint8Array.from(atob(content), (byte) => byte.charCodeAt());
                carried.items.add(new File([bytes], name, { type }));
            }
            return carried;
        }""",
        [[name, base64.b64encode(content).decode()] for name, content in files.items()],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": carried})


def written(text, paper=None, at=(0, 0)):
    """Digits 84 pixels high, with gaps for spaces, by themselves or somewhere on a sheet of paper."""
    digits = sample_digits().features.values.reshape(-1, 28, 28)
    marks = [digits[500 * int(mark) + 3] if mark.isdigit() else 0 * digits[0] for mark in text]
    strip = Image.fromarray(255 - np.pad(np.hstack(marks), 4))
    strip = strip.resize((3 * strip.width, 3 * strip.height))
    sheet = Image.new("L", paper or strip.size, 255)
    sheet.paste(strip, at)
    return sheet


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def copied(page, button):
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name=button, exact=True).click()
    return page.evaluate("navigator.clipboard.readText()")


def rows_of(page, place="#files"):
    return [row.split("\t") for row in page.locator(f"{place} tr").all_inner_texts()]


def test_drawing_shows_the_reading_its_confidence_and_the_neighbours(visit, client, digits):
    page = visit(client(digits))
    draw(page, SEVEN)
    expect(page.locator(".text")).to_have_text("7")
    expect(page.locator(".verdict")).to_contain_text("% confident")
    expect(page.locator("figcaption")).to_have_text(["7"] * 5)
    draw(page, ZERO)
    expect(page.locator(".text")).to_have_text("70")
    page.click("#undo")
    expect(page.locator(".text")).to_have_text("7")
    page.click("#clear")
    expect(page.locator("#answer")).to_be_empty()


@pytest.mark.parametrize("phone", [PORTRAIT, LANDSCAPE], ids=["portrait", "landscape"])
def test_on_a_phone_the_answer_is_in_view_and_a_photo_outlasts_a_swipe(visit, client, digits, phone):
    page = visit(client(digits, neighbours=False), **phone)
    swipe(page, on_pad(page, [(2 * x, y) for x, y in SEVEN]))
    expect(page.locator(".text")).to_have_text("7")
    expect(page.locator(".text")).to_be_in_viewport(ratio=1)
    expect(page.locator("img")).to_have_count(0)

    drop(page, {"code.png": saved(written("02134"))})
    expect(page.locator("#files .text")).to_be_in_viewport(ratio=1)
    box = page.locator("svg").bounding_box()
    page.locator("svg").click()
    swipe(page, [(box["x"] + 50, box["y"] + share * box["height"]) for share in (0.9, 0.5, 0.1)])
    expect(page.locator("svg")).to_be_visible()
    expect(page.locator(".text:visible")).to_have_text("02134")
    assert page.evaluate("document.documentElement.scrollWidth") <= phone["viewport"]["width"]


def test_each_of_several_files_is_read_and_named_and_a_bad_one_explained(visit, client, digits):
    page = visit(client(digits))
    files = {"a.jpg": saved(written("02134"), "JPEG"), "<i>torn.png": b"torn", "c.png": saved(written("30"))}
    drop(page, files)
    expect(page.locator("article > h2")).to_have_text(list(files))
    expect(page.locator(".text")).to_have_text(["02134", "30"])
    expect(page.get_by_role("alert")).to_contain_text("<i>torn.png is not a PNG")
    assert copied(page, "Copy all") == "a.jpg\t02134\n<i>torn.png\t\nc.png\t30"
    page.get_by_text("Close").click()
    expect(page.locator("#pad")).to_be_visible()


def test_small_writing_is_zoomed_to_with_its_boxes_labelled_and_its_numbers_parted(visit, client, digits):
    page = visit(client(digits))
    drop(page, {"page.jpg": saved(written("021   34", (3000, 2000), (1900, 1300)), "JPEG")})
    expect(page.locator(".number")).to_have_text(["021", "34"])
    expect(page.locator("svg text")).to_have_text(list("02134"))
    zoomed = page.locator("svg rect").first.bounding_box()["height"]
    page.get_by_text("Show the whole photo").click()
    assert zoomed > 35 > 2 * page.locator("svg rect").first.bounding_box()["height"]
    assert copied(page, "Copy") == "021\t34"


def test_a_sheet_keeps_its_columns_on_screen_and_when_copied_and_can_be_enlarged(visit, client, digits):
    page, sheet = visit(client(digits), **PORTRAIT), written("021   345   302", (1400, 700), (40, 60))
    sheet.paste(written("      203   534"), (40, 260))
    sheet.paste(written("430   210   345"), (40, 460))
    drop(page, {"sheet.png": saved(sheet)})
    expect(page.locator(".numbers tr").nth(1).locator("td")).to_have_text(["", "203", "534"])
    assert copied(page, "Copy") == "021\t345\t302\n\t203\t534\n430\t210\t345"
    small = page.locator("svg").bounding_box()["width"]
    page.get_by_text("Enlarge").click()
    assert page.locator("svg").bounding_box()["width"] > 3 * small
    assert page.evaluate("document.documentElement.scrollWidth") <= PORTRAIT["viewport"]["width"]


def turned_by_exif(picture):
    (exif := Image.Exif())[0x0112] = 6
    return saved(picture.rotate(90, expand=True), "WEBP", exif=exif)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("code.webp", turned_by_exif),
        ("code.tif", lambda picture: saved(picture, "TIFF")),
        ("sideways.png", lambda picture: saved(picture.rotate(90, expand=True))),
    ],
)
def test_a_photo_is_shown_upright_with_its_ink_inside_the_boxes(visit, client, digits, name, save):
    page = visit(client(digits))
    drop(page, {name: save(written("02834", (900, 400), (400, 60)))})
    expect(page.locator(".text")).to_have_text("02834")
    frame = page.locator("svg").bounding_box()
    ink = np.asarray(Image.open(io.BytesIO(page.locator("svg").screenshot())).convert("RGB")).max(axis=2) < 60
    boxes = [each.bounding_box() for each in page.locator("svg rect").all()]
    assert [box["x"] for box in boxes] == sorted({box["x"] for box in boxes})
    for box in boxes:
        left, top = round(box["x"] - frame["x"]), round(box["y"] - frame["y"])
        inside = ink[top : top + round(box["height"]), left : left + round(box["width"])]
        assert inside.any()
        inside[:] = False
    assert ink.sum() < 20


def test_every_page_of_a_tiff_is_read(visit, client, digits):
    page = visit(client(digits))
    drop(page, {"scans.tif": saved(written("021"), "TIFF", save_all=True, append_images=[written("34")])})
    expect(page.locator(".text")).to_have_text(["021", "34"])
    expect(page.locator(".warning")).to_have_count(0)


def test_work_shows_while_it_is_under_way_and_doubtful_digits_are_marked(visit, client, digits):
    page, held = visit(client(digits)), []
    page.route("**/read?*", held.append)
    with page.expect_request("**/read?*"):
        drop(page, {"code.png": saved(written("021"))})
    expect(page.get_by_text("Reading…")).to_be_visible()
    accept = {"Accept": held[0].request.headers["accept"]}
    reading = client(digits).post("/read", files={"image": saved(written("021"))}, headers=accept).json()
    for digit, confidence in zip(reading["digits"], (0.99, 0.4, 0.99), strict=True):
        digit["confidence"] = confidence
    held[0].fulfill(json=reading)
    expect(page.locator("mark")).to_have_text(["2"])
    expect(page.locator("svg .doubtful")).to_have_text(["2"])
    expect(page.get_by_text("Reading…")).to_have_count(0)


def test_a_model_of_other_pictures_labels_a_drawing(visit, client, symbols):
    page = visit(client(symbols))
    draw(page, [(0.55, 0.15), (0.45, 0.85)])
    expect(page.locator(".text")).to_have_text("bar")


@pytest.mark.parametrize(("neighbours", "screen"), [(True, PORTRAIT), (False, LANDSCAPE)])
def test_the_form_gives_the_answer_why_and_the_nearest_rows(visit, client, customers, neighbours, screen):
    page = visit(client(customers, neighbours=neighbours), **screen)
    expect(page.locator("h1")).to_have_text("Predict “outcome”: leaves or stays")
    expect(page.locator("#about")).to_contain_text("5 columns: calls, plan, town, joined and note.")
    expect(page.locator("#about")).to_contain_text(customers.fitted.predictor.expectation.in_words)
    plan = page.get_by_label("plan")
    (plan.select_option if neighbours else plan.fill)("<i>plus</i>")
    for name, value in {"calls": "8.5", "town": "town7", "joined": "2023-04-18", "note": "very late"}.items():
        page.get_by_label(name).fill(value)
    page.get_by_text("Label this row").click()
    expect(page.locator("#answer .verdict")).to_have_text(re.compile(r"leaves\d\d\.\d% likely"))
    expect(page.locator("#answer .verdict")).to_be_in_viewport(ratio=1)
    assert rows_of(page, ".why")[1][:2] == ["calls", "8.5"]
    nearest = rows_of(page, ".nearest")
    if neighbours:
        assert nearest[1] == ["This row", "", "8.5", "<i>plus</i>", "town7", "2023-04-18"]
        assert [(row[0][:6], row[1]) for row in nearest[2:]] == [("secret", "leaves")] * 5
    else:
        assert not nearest
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]

    page.get_by_label("calls").fill("1")
    expect(page.locator("#answer .text")).to_have_text("stays")
    expect(page.locator("#answer .warning")).to_have_count(0)
    page.get_by_label("calls").fill("100")
    expect(page.locator("#answer .warning")).to_contain_text("outside the training rows' range: “calls”")


def test_a_form_left_blank_is_a_row_of_gaps(visit, client, customers):
    page = visit(client(customers))
    page.get_by_text("Label this row").click()
    expect(page.locator(".why")).to_contain_text("(blank)")
    expect(page.locator(".note")).to_contain_text("5 of 5")


def test_the_download_is_what_is_on_screen_though_the_file_has_changed(visit, client, table, tmp_path):
    page = visit(client(table))
    (path := tmp_path / "rows.csv").write_text("size,colour,code\n3.50,red,007\n35,blue,Zoë\n", "utf-8")
    page.set_input_files("#file", path)
    expect(page.locator("#files td")).to_have_count(12)
    header, *rows = rows_of(page)
    assert header == ["Row", "label", "confidence", "size", "colour", "code"]
    assert [[row[1], *row[3:]] for row in rows] == [
        ["<b>small</b>", "3.50", "red", "007"],
        ["=1+1", "35", "blue", "Zoë"],
    ]
    path.write_text("something else\n")
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    kept = pl.read_csv(download.value.path(), infer_schema=False)
    assert kept.select("label", "code").rows() == [("<b>small</b>", "007"), ("'=1+1", "Zoë")]
    assert kept["confidence"].cast(float).to_list() == pytest.approx(
        [float(row[2][:-1]) / 100 for row in rows], abs=0.002
    )


def test_tables_of_every_kind_are_labelled_with_their_notes_and_warnings(visit, client, table):
    page, frame = visit(client(table)), pl.read_csv(CSV)
    frame.write_excel(workbook := io.BytesIO())
    frame.write_parquet(parquet := io.BytesIO())
    with zipfile.ZipFile(document := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<w:document/>")
    files = {
        "book.xlsx": (workbook.getvalue(), "2 rows labelled"),
        "rows.parquet": (parquet.getvalue(), "2 rows labelled"),
        "bare.csv": (b"3,red\n35,blue\n", "matched to the training data's by position"),
        "shifted.csv": (
            b"size,colour\n" + b"300,red\n400,blue\n" * 30,
            'unlike the training rows in 1 column: "size"',
        ),
        "summed.csv": (CSV + b"Source: CRM,\n", "The setting “Footer: no” keeps it."),
        "short.csv": (b"colour\nred\n", "lacks size"),
        "letter.pdf": (b"%PDF-1.7\n", "is a PDF"),
        "letter.docx": (document.getvalue(), "is a Word document"),
        "photo.png": (saved(written("1")), "is a picture"),
        "unknown.bin": (bytes(range(1, 9)) * 20, "Encoding"),
    }
    drop(page, {name: content for name, (content, _) in files.items()})
    expect(page.locator("article")).to_contain_text([said for _, said in files.values()])
    assert not re.search(r"--\w|\w=|`|/(read|predict)|\bdrop\b", page.inner_text("#files"))


def test_the_page_has_a_control_for_each_setting_that_a_message_may_name(client, table):
    controls = re.findall(r'<(?:input|select) name="(\w+)"', client(table).get("/").text)
    assert sorted(controls) == sorted(SETTINGS)
    assert set(ReadOptions.declared()) - set(SETTINGS) == {"image_size"}


def test_a_note_names_the_setting_that_overrules_it(visit, client, table):
    page = visit(client(table))
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        pl.read_csv(CSV).write_excel(book, "May")
        pl.read_csv(CSV).head(1).write_excel(book, "June")
    drop(page, {"book.xlsx": content.getvalue()})
    expect(page.locator(".note")).to_contain_text("read the sheet May; the setting “Sheet” names another.")
    page.get_by_role("button", name="Table settings").click()
    page.get_by_label("Sheet").fill("June")
    expect(page.locator("article")).to_contain_text("1 row labelled")


@pytest.mark.parametrize(
    ("model", "path"), [("customers", "/predict"), ("customers", "/explain"), ("digits", "/read")]
)
def test_the_api_docs_work_offline_and_as_given(visit, client, request, model, path):
    page = visit(client(request.getfixturevalue(model)), "/docs")
    page.locator(".opblock-summary-path", has_text=path).click()
    page.get_by_text("Try it out").click()
    if path == "/read":
        page.set_input_files(
            "[type=file]", {"name": "a.png", "mimeType": "image/png", "buffer": saved(written("30"))}
        )
    with page.expect_response(f"**{path}*") as response:
        page.get_by_role("button", name="Execute").click()
    assert response.value.status == 200
