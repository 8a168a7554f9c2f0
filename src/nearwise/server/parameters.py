"""The options of each route, as the OpenAPI document shows them. `api` checks their values."""

from fastapi import UploadFile
from pydantic import BaseModel, Field


class PredictQuery(BaseModel, extra="forbid"):
    votes: bool = Field(False, description="Add each row's tally of neighbours.")
    proba: bool = Field(False, description="Add each class's probability.")
    scores: bool = Field(False, description="Add the raw scores.")
    id: str | None = Field(None, description="The column that names the rows.")
    keep: str | None = Field(None, description="Columns to copy to the answer, as a,b.")
    header: bool | None = Field(None, description="Whether a CSV's first row names the columns.")
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    image_size: str | None = Field(None, description="HxW, where the rows are pictures of another size.")


class ReadQuery(BaseModel, extra="forbid"):
    length: int | None = Field(None, description="Read only numbers of this many digits.")
    allowed: list[str] | None = Field(None, description="Read only these codes.")
    crop: str | None = Field(None, description="LEFT,TOP,WIDTH,HEIGHT in pixels.")
    rotate: str | None = Field(None, description="Degrees clockwise, or auto.")
    min_confidence: float | None = Field(None, description="Give ? for a digit less sure than this.")
    neighbours: int = Field(0, ge=0, le=20, description="Add this many training pictures to each digit.")


class ReadForm(ReadQuery):
    """The options may come in the form as well as in the address."""

    image: UploadFile


_ROW = {"oneOf": [{"type": "array", "items": {}}, {"type": "object"}]}
_ROWS = {"type": "object", "required": ["rows"], "properties": {"rows": {"type": "array", "items": _ROW}}}
_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
PREDICT_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": _ROWS},
            "text/csv": {"schema": {"type": "string"}},
            "multipart/form-data": {"schema": _FILE},
        },
    }
}
