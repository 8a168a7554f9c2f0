"""The report in a browser."""

import base64
import re
from string import ascii_uppercase

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.commands.study.sections import confusion_blocks
from nearwise.models.sample import sample_digits
from nearwise.models.scoring import Confusion
from nearwise.report.page import page as html_page

HOSTILE = "<script>document.title = 'run'</script>"
SECTIONS = [
    "Findings",
    "Data",
    "Ranking",
    "Groups",
    "Models",
    "Error against k",
    "Confusion",
    "Confidence",
    "Worst mistakes",
    "Audit",
]


@pytest.fixture(scope="module", params=["table", "pictures"])
def report(request, tmp_path_factory):
    if request.param == "pictures":
        sample = sample_digits()
        data = sample.features.values[::30].reshape(-1, 28, 28), sample.labels[::30]
    else:
        random = np.random.default_rng(0)
        classes = np.arange(90) % 2
        columns = {f"{'long' * 30}{place}": random.normal(size=90) for place in range(4)}
        columns[HOSTILE] = np.array(["$\\frac$", "_日本語\x1b", "<img src=x>"])[
            classes + random.integers(2, size=90)
        ]
        data = pl.DataFrame(columns | {"label": np.array([HOSTILE, "=1+1 &amp;"])[classes]})
    path = tmp_path_factory.mktemp("report") / "report.html"
    nearwise.study(data, models="knn,linear", clusters="1:4", output=path)
    return request.param, path


@pytest.mark.parametrize("width", [360, 1200])
def test_the_report_is_whole_self_contained_and_fits_the_screen(browser, report, width):
    kind, path = report
    page, fetched = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")

    assert page.locator("h2").all_inner_texts() == [*SECTIONS, "Repeat this study"]
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]
    charts = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.width, image.alt])")
    assert len(charts) >= 10
    assert all(drawn and shown >= 320 and description for drawn, shown, description in charts)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("script").count() == 0
    if kind == "table":
        assert f'The most telling column is "{HOSTILE}".' in page.locator(".finding strong").all_inner_texts()
    page.close()


OVERFLOWING = """() => [...document.querySelectorAll('table')].filter(table =>
    table.getBoundingClientRect().right
        > 1 + Math.min(innerWidth, table.parentNode.getBoundingClientRect().right)
).map(table => table.innerText.slice(0, 40))"""


@pytest.mark.parametrize(("media", "width"), [("print", 680), ("screen", 1200)])  # A4 inside its margins
def test_no_table_is_cut_on_paper_or_on_a_wide_screen(browser, report, media, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto(report[1].as_uri())
    page.emulate_media(media=media)
    folded = page.locator(".fold table")
    assert {table.is_visible() for table in folded.all()} == {media == "print"}
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert all(table.is_visible() for table in folded.all())
    assert page.evaluate(OVERFLOWING) == []
    tints = page.evaluate("getComputedStyle(document.querySelector('td')).printColorAdjust")
    assert (tints == "exact") == (media == "print")
    page.close()


def test_captions_and_the_text_of_charts_are_legible_on_a_phone(browser, report):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto(report[1].as_uri())
    captions = page.locator(".caption, figcaption")
    assert (
        min(captions.evaluate_all("all => all.map(one => parseFloat(getComputedStyle(one).fontSize))")) > 13
    )
    chart = page.get_by_alt_text("Validation error of each model")
    source = base64.b64decode(chart.get_attribute("src").split(",")[1]).decode()
    points = float(re.search(r'width="([\d.]+)pt"', source)[1])
    sizes = [float(size) for size in re.findall(r"font(?:-size)?: ([\d.]+)px", source)]
    assert min(sizes) * chart.bounding_box()["width"] / points >= 10
    page.close()


@pytest.mark.parametrize("report", ["table"], indirect=True)
def test_a_shortened_name_is_given_in_full_under_its_chart(browser, report):
    page = browser.new_page()
    page.goto(report[1].as_uri())
    figure = page.locator("figure", has=page.get_by_alt_text("How well each column"))
    figure.get_by_text("Names in full").click()
    assert figure.get_by_text(f"{'long' * 30}3", exact=True).is_visible()
    assert len(set(figure.locator("dt").all_inner_texts())) == 5
    page.close()


MATRIX = """() => {
    const table = document.querySelector('.matrix'), cell = table.querySelector('td + td');
    return [parseFloat(getComputedStyle(cell).fontSize), table.querySelector('td').offsetWidth];
}"""


def test_the_counts_of_26_classes_are_legible_on_paper_and_on_a_phone(browser):
    classes = [f"Product family {letter}, outdoor and accessories" for letter in ascii_uppercase]
    matrix, _ = confusion_blocks(Confusion(tuple(classes), np.eye(26, dtype=int) * 700 + 9))
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.set_content(html_page("", "", {"Confusion": [matrix]}))
    size, names = page.evaluate(MATRIX)
    assert (size >= 12, names <= 120) == (True, True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 680, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate(MATRIX)[0] >= 10
    assert page.evaluate(OVERFLOWING) == []
    page.close()


@pytest.mark.parametrize("report", ["table"], indirect=True)
def test_on_a_phone_a_table_may_take_the_whole_width(browser, report):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto(report[1].as_uri())
    spare = "all => all.map(one => getComputedStyle(one).paddingRight + getComputedStyle(one).marginRight)"
    assert set(page.locator("section > figure").evaluate_all(spare)) == {"0px0px"}
    page.close()
