import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from nearwise.models.sample import sample_digits

SEVEN = [(0.1, 0.2), (0.25, 0.2), (0.15, 0.8)]
ZERO = [(0.42 + 0.065 * np.sin(turn), 0.5 - 0.3 * np.cos(turn)) for turn in np.linspace(0, 6.3, 16)]

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Open a server's page. Afterwards, no script has failed and nothing was asked of any other host."""
    pages, faults = [], []

    def go(client, path="/", **options):
        pages.append(page := browser.new_page(**options))
        home = str(client.base_url)
        page.on("pageerror", faults.append)
        page.route(
            lambda url: not url.startswith(home),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.goto(home + path)
        return page

    yield go
    for page in pages:
        page.close()
    assert not faults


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


def drop(page, name, content, kind):
    expect(page.locator("#input")).to_be_visible()
    carried = page.evaluate_handle(
        """([name, bytes, type]) => {
            const carried = new DataTransfer();
            carried.items.add(new File([new Uint8Array(bytes)], name, { type }));
            return carried;
        }""",
        [name, list(content), kind],
    )
    page.dispatch_event("#sheet", "drop", {"dataTransfer": carried})


def test_drawing_shows_the_reading_its_confidence_and_the_neighbours(visit, client, digits):
    page = visit(client(digits))
    draw(page, SEVEN)
    expect(page.locator("#text")).to_have_text("7")
    expect(page.locator("#remark")).to_contain_text("% confident")
    expect(page.locator("figcaption")).to_have_text(["7"] * 8)
    draw(page, ZERO)
    expect(page.locator("#text")).to_have_text("70")
    expect(page.locator("#boxes rect")).to_have_count(2)
    page.click("#undo")
    expect(page.locator("#text")).to_have_text("7")
    page.click("#clear")
    expect(page.locator("#details")).to_be_empty()


def test_a_finger_draws_on_a_phone_and_the_page_fits(visit, client, digits):
    page = visit(client(digits, neighbours=False), viewport={"width": 360, "height": 700}, has_touch=True)
    screen = page.context.new_cdp_session(page)
    points = on_pad(page, [(2 * x, y) for x, y in SEVEN])
    for kind, (x, y) in zip(["touchStart", "touchMove", "touchMove"], points, strict=True):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#text")).to_have_text("7")
    expect(page.locator("#details img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_dropped_photo_is_read_and_a_bad_one_is_explained(visit, client, digits):
    page = visit(client(digits))
    strip = np.hstack(sample_digits().features.values[[3, 1003, 503, 1503, 2003]].reshape(5, 28, 28))
    Image.fromarray(255 - strip).resize((420, 84)).save(file := io.BytesIO(), "JPEG")
    drop(page, "envelope.jpg", file.getvalue(), "image/jpeg")
    expect(page.locator("#text")).to_have_text("02134")
    drop(page, "<i>torn.png", b"torn", "image/png")
    expect(page.locator("#error")).to_contain_text("<i>torn.png is not a PNG")
    expect(page.locator("#text")).to_be_empty()


def test_a_model_of_other_pictures_labels_a_drawing(visit, client, symbols):
    page = visit(client(symbols))
    draw(page, [(0.55, 0.15), (0.45, 0.85)])
    expect(page.locator("#text")).to_have_text("bar")


def test_a_table_model_takes_a_dropped_csv_and_labels_stay_text(visit, client, table):
    page = visit(client(table))
    drop(page, "rows.csv", b"size,colour\n3,red\n35,blue\n", "text/csv")
    expect(page.locator("td")).to_have_text(["1", "<b>small</b>", "2", "=1+1"])
    expect(page.locator("#pad")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    assert download.value.path().read_text() == "Row,label\n1,<b>small</b>\n2,'=1+1\n"


def test_the_api_docs_work_offline(visit, client, table):
    page = visit(client(table), "/docs")
    expect(page.locator(".opblock-summary-path")).to_have_text(["/health", "/predict", "/read"])
