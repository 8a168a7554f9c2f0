import json
import re

import pytest

import nearwise
from tests.server.conftest import served

ROW = {"calls": 9, "plan": "basic", "town": "town3", "joined": "2023-04-18", "note": "the bill was late"}


@pytest.mark.parametrize(
    "request_",
    [
        {"json": ROW},
        {"json": [ROW]},
        {"json": {"row": ROW}},
        {"json": {"rows": [ROW]}},
        {"content": f"{','.join(ROW)}\n{','.join(map(str, ROW.values()))}\n"},
    ],
)
def test_one_row_gets_the_document_of_the_command(client, customers, request_):
    expected = json.loads(customers.fitted.explain([ROW]).to_json())
    assert client(customers).post("/explain", **request_).json() == expected
    assert (expected["label"], expected["why"][0]["column"]) == ("leaves", "calls")
    assert expected["neighbours"][0]["id"].startswith("secret")


def test_a_list_of_values_is_one_row(client, table):
    assert client(table).post("/explain", json=[35, "blue"]).json()["label"] == "=1+1"


def test_several_rows_are_refused(client, table):
    response = client(table).post("/explain", json=[[3, "red"], [35, "blue"]])
    assert response.status_code == 400
    assert "2 rows" in response.json()["detail"]


def test_a_warning_comes_with_the_explanation(client, table):
    (warning,) = client(table).post("/explain", json=[35, "mauve"]).json()["warnings"]
    assert "mauve never occurred" in warning


@pytest.mark.parametrize("accept", ["application/json", "text/csv", "application/vnd.nearwise.page+json"])
@pytest.mark.parametrize("route", ["/explain", "/predict?why=true"])
def test_training_rows_are_named_only_where_neighbours_are_shown(client, customers, route, accept):
    for shown in (True, False):
        response = client(customers, neighbours=shown).post(route, json=[ROW], headers={"Accept": accept})
        assert "leaves" in response.text
        assert "calls" in response.text
        assert ("secret" in response.text) == shown


def test_hidden_training_rows_are_not_recognised_in_an_input(client, table):
    rows = [[size + 0.5, ["red", "blue"][size % 2]] for size in range(40)]
    assert client(table).post("/predict", json=rows).json()["training_rows"] > 20
    assert client(table, neighbours=False).post("/predict", json=rows).json()["training_rows"] is None


@pytest.mark.parametrize(
    ("access", "headers", "shown"),
    [
        ({}, {}, True),
        ({"neighbours": False}, {}, False),
        *[({}, {name: "192.0.2.1"}, False) for name in ("X-Forwarded-For", "Forwarded", "Via", "X-Real-IP")],
        ({"through_proxy": True}, {"X-Forwarded-For": "192.0.2.1"}, True),
    ],
)
def test_with_neighbours_hidden_no_reply_holds_a_training_value(client, customers, access, headers, shown):
    asker, row = client(customers, **access), ROW | {"plan": "gold", "town": "Rome", "joined": "2022-01-01"}
    replies = [asker.get(path, headers=headers) for path in ("/health", "/openapi.json")]
    replies += [asker.post(route, json=[row], headers=headers) for route in ("/explain", "/predict?why=true")]
    for reply in replies:
        assert reply.status_code == 200
        assert bool(re.search(r"secret|town\d|basic|plus</i>|2023-|never occurred", reply.text)) == shown


def test_with_neighbours_hidden_a_reason_shows_a_category_as_it_was_typed(client):
    rows = [{"town": town, "label": town == "Rome"} for town in ["Rome", "Rome", "Oslo", "Bonn", "Bonn"] * 6]
    asker = client(served(nearwise.fit(rows, k=3)), neighbours=False)
    towns = ["ROME", "Paris", "Oslo"]
    whys = asker.post("/predict?why=true", json=[{"town": town} for town in towns]).json()["predictions"]
    assert [row["why"] for row in whys] == [f"town={town}" for town in towns]
    for town in towns:
        assert asker.post("/explain", json={"town": town}).json()["why"][0]["value"] == town
