import json

import pytest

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


def test_a_long_list_of_categories_is_hidden_with_the_training_rows(client, customers):
    assert "town17" in client(customers).get("/health").text
    hidden = client(customers, neighbours=False)
    for path in ("/health", "/openapi.json"):
        assert not any(f"town{number}" in hidden.get(path).text for number in range(10))
