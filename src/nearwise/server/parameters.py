"""The options of each route, as the OpenAPI document shows them. The commands check their values."""

from typing import Any

from fastapi import UploadFile
from pydantic import ConfigDict, Field, create_model

from nearwise.commands.predict.options import AnswerOptions, PredictOptions
from nearwise.commands.read.options import PhotoOptions
from nearwise.options.declaration import Options
from nearwise.options.files import ReadOptions


def _query(title: str, options: type[Options], names: list[str]) -> Any:
    """A model of these options. Any that is not a plain switch or number comes as text, as in a shell."""
    fields: dict[str, Any] = {}
    for name in names:
        declared = options.declared()[name]
        kind = next((plain for plain in (bool, int, float) if declared.type in (plain, plain | None)), str)
        fields[name] = kind, Field(None, description=declared.option.explained(str))
    return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)


_OF_THE_FILE = list(ReadOptions.declared())
_OF_THE_ANSWERS = [*AnswerOptions.declared(), "id", "keep"]
PredictQuery = _query("PredictQuery", PredictOptions, _OF_THE_ANSWERS + _OF_THE_FILE)
ExplainQuery = _query("ExplainQuery", PredictOptions, _OF_THE_FILE)


class ReadQuery(_query("PhotoQuery", PhotoOptions, list(PhotoOptions.declared()))):  # type: ignore[misc]
    # Only a list passes, since the command would take a text for the path of a file on this machine.
    allowed: list[str] | None = Field(None, description="Read only these codes.")
    neighbours: int = Field(0, ge=0, le=20, description="Add this many training pictures to each digit.")
    page: int | None = Field(None, ge=1, description="Which page of a TIFF to read. Default: the first.")


def _image_alone(schema: dict[str, Any]) -> None:
    schema["properties"] = {"image": schema["properties"]["image"]}


class ReadForm(ReadQuery):
    """The picture. The options may come in the form as well as in the address."""

    model_config = ConfigDict(json_schema_extra=_image_alone)

    image: UploadFile
