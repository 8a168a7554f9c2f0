"""The page's form for one row, in a browser."""

import numpy as np
from playwright.sync_api import expect

import nearwise
from tests.server.conftest import served


def test_a_number_is_read_as_typed_or_refused_by_name(visit, client, table):
    page = visit(client(table))
    page.get_by_label("colour").select_option("red")
    page.get_by_label("size").press_sequentially("7,25")
    page.get_by_role("button", name="Label this row").click()
    expect(page.locator("#answer .nearest")).to_contain_text("7.25")
    page.get_by_label("size").fill("1e")
    expect(page.get_by_role("alert")).to_contain_text('column "size": "1e" is not a number')


def test_a_time_goes_with_the_browsers_offset_where_the_model_needs_one(visit, client):
    rows = [{"when": f"2024-01-01 {hour:02}:00:00-05:00", "label": f"at {hour}"} for hour in range(6, 18, 3)]
    page = visit(client(served(nearwise.fit(rows, k=1))), timezone_id="America/New_York")
    page.get_by_label("when").fill("2024-01-01T12:00")
    page.get_by_role("button", name="Label this row").click()
    expect(page.locator("#answer strong.text")).to_have_text("at 12")


def test_the_field_in_focus_is_never_under_the_buttons(visit, client):
    columns = {f"c{at}": np.arange(6) / 7 + at for at in range(40)}
    service = served(nearwise.fit(columns | {"label": list("ababab")}, k=1))
    page = visit(client(service), viewport={"width": 1280, "height": 800})
    page.locator("#field-0").focus()
    for _ in range(39):
        page.keyboard.press("Tab")
        field, buttons = (page.locator(part).bounding_box() for part in (":focus", "#row .buttons"))
        assert field["y"] + field["height"] <= buttons["y"] + 1
