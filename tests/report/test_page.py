"""The report in a browser."""

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.models.sample import sample_digits

HOSTILE = "<script>document.title = 'run'</script>"
SECTIONS = [
    "Findings",
    "Data",
    "Ranking",
    "Groups",
    "Models",
    "Error against k",
    "Confusion",
    "Worst mistakes",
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
        assert f"The most telling column is {HOSTILE}." in page.locator(".finding strong").all_inner_texts()
    page.close()
