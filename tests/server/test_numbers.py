"""A served model of numbers, and one of a rare class."""

import pytest
from playwright.sync_api import expect

import nearwise
from nearwise.server import schemas
from tests.invented import customers, houses
from tests.server.conftest import served


@pytest.fixture(scope="module")
def prices():
    return served(nearwise.fit(houses(400), "price"))


def test_the_routes_answer_as_predict_does(client, prices):
    server, rows = client(prices), houses(5, 1)
    assert schemas.Health(**server.get("/health").json()).importance[0].column == "area"
    answer = schemas.Prediction(**server.post("/predict?interval=0.8", json={"rows": rows.to_dicts()}).json())
    expected = prices.fitted.predict(rows, interval=0.8)
    assert (answer.predictions, answer.rmse) == (expected.frame.to_dicts(), expected.errors["rmse"])
    explanation = schemas.Explanation(**server.post("/explain", json=rows.row(0, named=True)).json())
    assert explanation.low < explanation.label == expected.labels[0] < explanation.high
    assert "is for classes" in server.post("/predict?proba=true", json={"rows": rows.to_dicts()}).text


def test_the_page_gives_a_number_with_its_interval_and_reasons(visit, client, prices, tmp_path):
    page = visit(client(prices))
    expect(page.locator("#about")).to_contain_text("What drives it most: area (")
    page.get_by_label("area", exact=True).fill("190")
    page.get_by_role("button", name="Label this row").click()
    expect(page.locator("#answer .verdict")).to_contain_text("90% likely to be from 3")
    expect(page.locator("#answer .why tbody tr").first).to_contain_text("area190+1")
    houses(5, 1).write_csv(tmp_path / "new.csv")
    page.locator("#file").set_input_files(tmp_path / "new.csv")
    expect(page.locator("#files")).to_contain_text("on 5 known labels. Nine labels in ten lie between")


def test_the_page_says_why_a_rare_class_is_likelier_than_usual(visit, client):
    page = visit(client(served(nearwise.fit(customers(1500), model="logistic"))))
    page.get_by_label("late").fill("3")
    page.get_by_role("button", name="Label this row").click()
    expect(page.locator("#answer .why h2")).to_have_text("Why “leaves” is likelier than usual")
