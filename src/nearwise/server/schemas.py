"""The bodies and the answers, as the OpenAPI document describes them. Tests hold real answers to these."""

from typing import Any, Literal

from pydantic import BaseModel, Field, JsonValue

Box = tuple[int, int, int, int]


class Schema(BaseModel, extra="forbid", use_attribute_docstrings=True):
    pass


class Error(Schema):
    detail: str
    """The cause, and what to do."""


class WithMessages(Schema):
    notes: list[str] = []
    """Choices that were made in reading the input."""
    warnings: list[str] = []
    """What may make the answers misleading."""


class Summary(Schema):
    """The keys from `expected_error` come for classes, and those from `expected_rmse` for numbers."""

    task: Literal["classify", "regress"]
    model: str
    settings: dict[str, JsonValue]
    expected_error: float | None = None
    error_interval: tuple[float, float] | None = None
    baseline_error: float | None = None
    expected_balanced_accuracy: float | None = None
    rarely_found: dict[str, float] | None = None
    earlier_error: float | None = None
    expected_auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    expected_log_loss: float | None = None
    positive: str | None = None
    positive_share: float | None = None
    top_precision: float | None = None
    expected_f1: float | None = None
    expected_rmse: float | None = None
    rmse_interval: tuple[float, float] | None = None
    expected_mae: float | None = None
    baseline_rmse: float | None = None
    baseline_mae: float | None = None
    earlier_rmse: float | None = None


class Importance(Schema):
    column: str
    weight: float


class InputField(Schema):
    name: str
    kind: Literal["number", "category", "date", "time", "zoned time", "text"]
    categories: list[str]
    """Empty where there are too many to list."""
    example: float | str


class Limits(Schema):
    bytes: int
    rows: int


class Health(Summary):
    status: Literal["ok"]
    rows: int
    """How many rows the model learned from."""
    label: str | None
    classes: list[str]
    columns: list[str]
    fields: list[InputField]
    """What a row holds. Empty for pictures and for very wide tables."""
    image: tuple[int, int] | None
    importance: list[Importance]
    expectation: str | None
    """The expected error in words."""
    warnings: list[str]
    reads: Literal["digits", "pictures"] | None
    neighbours: bool
    limits: Limits


class Score(Schema):
    scored: int
    wrong: int
    accuracy: float | None


class Prediction(Summary, WithMessages):
    """The keys from `scored` on come only where the input has labels."""

    rows: int
    columns: list[str]
    predictions: list[dict[str, str | float | None]]
    """An object a row. Of `columns`, the first names the row and the second is its label."""
    set_aside: int
    reasons: dict[str, int]
    shifted: list[str]
    """The columns in which the input is unlike the training rows."""
    unusual: dict[str, dict[Literal["share", "expected"], float]]
    withdrawn: bool
    """Whether a shift in the input, or its own labels, put the expected error in doubt."""
    training_rows: int | None
    scored: int | None = None
    wrong: int | None = None
    accuracy: float | None = None
    new_rows: Score | None = None
    classes: list[str] | None = None
    precision: dict[str, float | None] | None = None
    recall: dict[str, float | None] | None = None
    confusion: list[list[int]] | None = None
    auc: float | None = None
    log_loss: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    covered: float | None = None


class Cause(Schema):
    column: str
    value: str
    weight: float
    """Its share of the columns' effects: negative if it speaks against `why_for`, or lowers a number."""
    effect: float | None = None
    """What it adds to a number."""


class Difference(Schema):
    column: str
    value: str
    neighbour: str


class NearRow(Schema):
    row: int
    id: str | None
    label: str | float
    distance: float
    vote: float
    differences: list[Difference] | None = None


class Explanation(WithMessages):
    row: int
    label: str | float | None
    """Null if the row is set aside, for `reason`."""
    reason: str | None
    truth: str | float | None
    model: str
    probability: float | None = None
    probabilities: dict[str, float] | None = None
    low: float | None = None
    """With `high`, a number's 90% interval. A number has none of the keys that are about classes."""
    high: float | None = None
    why: list[Cause]
    why_for: str | None = None
    votes: dict[str, float] | None = None
    neighbours: list[NearRow]
    """Empty where the server hides its training rows."""


class NearPicture(Schema):
    label: str
    picture: str = Field(examples=["data:image/png;base64,..."])


class Digit(Schema):
    label: str
    box: Box
    """Left, top, width and height, in pixels."""
    confidence: float
    runner_up: str | None
    line: int | None = None
    column: int | None = None
    picture: str | None = None
    neighbours: list[NearPicture] | None = None


class Number(Schema):
    text: str
    confidence: float
    box: Box
    line: int
    column: int


class Reading(WithMessages):
    """A picture that is labelled as a whole has one entry in `digits`, and no `numbers`."""

    file: str
    text: str
    confidence: float
    digits: list[Digit]
    remark: str | None
    """Why nothing was read."""
    numbers: list[Number] = []
    rotation: float = 0
    page: int = 1
    error: None = None


_REFUSALS = {
    400: "Bad rows, a bad picture or a bad value of an option",
    403: "Training data was asked for and is hidden, or another site's page sent the request",
    408: "The body stalled",
    413: "The body is too large, unpacks to too much, or has too many rows",
    422: "A missing field, or an unknown or mistyped option",
    503: "Too many requests are waiting",
}
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": cause} for status, cause in _REFUSALS.items()
}


def responses(document: type[Schema], *other_types: str) -> dict[int | str, dict[str, Any]]:
    """What a POST route may answer."""
    content = {kind: {"schema": {"type": "string"}} for kind in other_types}
    return {200: {"model": document, "content": content}, **_ERRORS}


def rows_body(row: object, csv: str, *, alone: bool) -> dict[str, Any]:
    """A body of rows, or with `alone` of one row. `row` and `csv` are an example that the model takes."""
    one = {"oneOf": [{"type": "object"}, {"type": "array", "items": {}}]}
    several = {
        "type": "object",
        "required": ["rows"],
        "properties": {"rows": {"type": "array", "items": one}},
    }
    form = {
        "type": "object",
        "required": ["file"],
        "properties": {"file": {"type": "string", "format": "binary"}},
    }
    content = {
        "application/json": {"schema": one, "example": row}
        if alone
        else {"schema": several, "example": {"rows": [row]}},
        "text/csv": {"schema": {"type": "string"}, "example": csv},
        "multipart/form-data": {"schema": form},
    }
    return {"requestBody": {"required": True, "content": content}}
