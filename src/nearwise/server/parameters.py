"""The options of each route, as the OpenAPI document shows them. The commands check their values."""

from typing import Any

from fastapi import UploadFile
from pydantic import BaseModel, Field, create_model

from nearwise.commands.predict.options import AnswerOptions, PredictOptions
from nearwise.commands.read.options import PhotoOptions
from nearwise.options.declaration import Options


class Query(BaseModel, extra="forbid"):
    pass


def _query(title: str, options: type[Options], names: list[str]) -> Any:
    """A model of these options. Any that is not a plain switch or number comes as text, as in a shell."""
    fields: dict[str, Any] = {}
    for name in names:
        declared = options.declared()[name]
        kind = next((plain for plain in (bool, int, float) if declared.type in (plain, plain | None)), str)
        fields[name] = kind | None, Field(None, description=declared.option.explained(str))
    return create_model(title, __base__=Query, **fields)


_OF_THE_INPUT = ["id", "keep", "header", "delimiter", "decimal", "encoding", "image_size"]
PredictQuery = _query("PredictQuery", PredictOptions, [*AnswerOptions.declared(), *_OF_THE_INPUT])


class ReadQuery(_query("PhotoQuery", PhotoOptions, list(PhotoOptions.declared()))):  # type: ignore[misc]
    # Text would be taken for the path of a file on this machine.
    allowed: list[str] | None = Field(None, description="Read only these codes.")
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
