"""What /docs says is what the server does."""

import io

import pytest
from PIL import Image, ImageDraw

from nearwise.server import schemas

MODELS = ["table", "customers", "digits"]


def described(asker, path, method, response):
    """Check a response against the schema that the OpenAPI document names for its status."""
    documented = asker.get("/openapi.json").json()["paths"][path][method]["responses"]
    name = documented[str(response.status_code)]["content"]["application/json"]["schema"]["$ref"]
    return getattr(schemas, name.rpartition("/")[2]).model_validate_json(response.content, strict=True)


@pytest.mark.parametrize("neighbours", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_the_examples_work_as_given_and_the_answers_fit_their_schemas(client, request, model, neighbours):
    asker = client(request.getfixturevalue(model), neighbours=neighbours)
    assert described(asker, "/health", "get", asker.get("/health")).classes
    for path in ("/predict", "/explain"):
        bodies = asker.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]["content"]
        for body in (
            {"json": bodies["application/json"]["example"]},
            {"content": bodies["text/csv"]["example"]},
        ):
            response = asker.post(path, **body)
            assert response.status_code == 200, response.text
            assert not described(asker, path, "post", response).warnings


def test_a_scored_answer_with_every_column_fits_its_schema(client, table):
    asker, rows = client(table), "size,colour,label\n" + "300,red,=1+1\n" * 50
    response = asker.post("/predict?proba=true&votes=true&why=true&truth=true&keep=size", content=rows)
    prediction = described(asker, "/predict", "post", response)
    assert (prediction.scored, prediction.shifted[0]) == (50, "size")


@pytest.mark.parametrize("model", ["digits", "symbols"])
def test_a_reading_fits_its_schema(client, request, model):
    asker, picture = client(request.getfixturevalue(model)), Image.new("L", (90, 90), 255)
    ImageDraw.Draw(picture).ellipse((28, 15, 62, 75), outline=0, width=6)
    picture.save(file := io.BytesIO(), "PNG")
    response = asker.post("/read?neighbours=1", files={"image": file.getvalue()})
    assert described(asker, "/read", "post", response).digits[0].neighbours


@pytest.mark.parametrize(("query", "status"), [("", 400), ("?proba=perhaps", 422)])
def test_an_error_fits_its_schema(client, table, query, status):
    response = client(table).post(f"/predict{query}", content="[")
    assert response.status_code == status
    assert described(client(table), "/predict", "post", response).detail


def test_each_option_of_read_appears_once(client, digits):
    document = client(digits).get("/openapi.json").json()
    assert "length" in [each["name"] for each in document["paths"]["/read"]["post"]["parameters"]]
    assert list(document["components"]["schemas"]["ReadForm"]["properties"]) == ["image"]
