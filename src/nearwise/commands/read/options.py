"""The options of `read`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from nearwise.files import PathLike
from nearwise.options.declaration import Option, Options
from nearwise.options.parsers import anything, box, number, path, share, switch, whole
from nearwise.options.shared import DataOptions, Plot, output_file

LONGEST_CODE = 40


def _degrees(value: object) -> float | str:
    return "auto" if value == "auto" else number(value) % 360


@dataclass(frozen=True)
class PhotoOptions(Options):
    """How each picture is read. The server takes these with each request."""

    length: Annotated[
        int | None, Option(whole(most=LONGEST_CODE), "N", "Read only numbers of this many digits.")
    ] = None
    allowed: Annotated[
        PathLike | Iterable[str] | None,
        Option(anything, "FILE", "Read only the codes in this list, or in this file, one a line."),
    ] = None
    crop: Annotated[
        tuple[int, int, int, int] | None,
        Option(box, "LEFT,TOP,WIDTH,HEIGHT", "Read only this part, in pixels."),
    ] = None
    rotate: Annotated[
        float | Literal["auto"],
        Option(_degrees, "DEGREES|auto", "Turn clockwise first. Default: auto, by quarter turns."),
    ] = "auto"
    min_confidence: Annotated[
        float, Option(share, "SHARE", "Give ? for a digit less sure than this, from 0 to 1.")
    ] = 0.0


@dataclass(frozen=True)
class OcrOptions(Options):
    """The second reader."""

    ocr: Annotated[
        bool, Option(switch, "", "Also ask PP-OCRv6, a pretrained recogniser. It is downloaded once: 21 MB.")
    ] = False
    ocr_model: Annotated[
        PathLike | None, Option(path, "PATH", "Take that recogniser from this ONNX file, or its folder.")
    ] = None


@dataclass(frozen=True)
class OutputOptions(Options):
    output: Annotated[
        PathLike | None, output_file("Write a row for each number: .csv, .tsv, .parquet or .xlsx.")
    ] = None
    table: Annotated[
        bool, Option(switch, "", "Print, or write to `output`, the rows and columns of a sheet.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class ReadCommandOptions(DataOptions):
    command = "read"

    source: Annotated[
        object,
        Option(
            anything,
            "SOURCE",
            "Also learn from labelled digits, a saved model, or a folder of your own handwriting.",
            ["--from"],
        ),
    ] = None
    photo: PhotoOptions
    recognising: OcrOptions
    writing: OutputOptions
    plot: Plot = None
