"""Answers for pictures. Nothing here knows of HTTP."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel

from nearwise import progress
from nearwise.commands.read.options import PhotoOptions
from nearwise.commands.read.result import column_names
from nearwise.commands.read.run import reading_options
from nearwise.errors import InputError, require_extra
from nearwise.formats.pictures import MAX_PIXELS, count_pages, framed, open_page, open_picture
from nearwise.formats.writing import table_writer
from nearwise.images.ink import MARGIN, ink_of
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.predictor import Predictor
from nearwise.progress import option
from nearwise.server.preview import data_url
from nearwise.server.replies import Document
from nearwise.tables.features import Features
from nearwise.wording import counted

if TYPE_CHECKING:
    from nearwise.photos.reader import Reader

_DIGITS_WITH_NEIGHBOURS = 40
_WIDEST_SHEET = 1000


class Sheet(BaseModel, extra="forbid"):
    """The cells of a reading as they were corrected on the page, and the kind of file that is wanted."""

    kind: Literal["csv", "xlsx"]
    rows: list[list[str]]

    def written(self) -> bytes:
        """The file that `read --table` would write of these cells."""
        widths = set(map(len, self.rows))
        if len(widths) != 1 or not 0 < min(widths) <= _WIDEST_SHEET:
            raise InputError(
                f"A sheet needs at least one row, and 1 to {_WIDEST_SHEET:,} cells, alike in each."
            )
        cells = [[cell.encode(errors="replace").decode() or None for cell in row] for row in self.rows]
        frame = pl.DataFrame(cells, dict.fromkeys(column_names(*widths), pl.String), orient="row")
        with TemporaryDirectory() as folder:
            with table_writer(path := Path(folder, f"sheet.{self.kind}")) as write:
                write(frame)
            return path.read_bytes()


def one_page(content: bytes, name: str, page: int | None) -> tuple[bytes, int]:
    """A picture file that starts with this page, counted from 1, and how many pages there were."""
    pages = count_pages(io.BytesIO(content), name)
    if page is None and pages > 1:
        progress.warn(
            f"{name} has {pages:,} pages, and the first was read. {option('page', 2)} reads the next."
        )
    if page is None or page == 1:
        return content, pages
    if page > pages:
        raise InputError(f"{name} has {counted(pages, 'page')}, so there is no {option('page', page)}.")
    colours = open_page(io.BytesIO(content), name, page - 1, MAX_PIXELS).colours
    Image.fromarray(colours).save(file := io.BytesIO(), "BMP")
    return file.getvalue(), pages


def read_digits(reader: "Reader", content: bytes, name: str, neighbours: int, options: Document) -> Document:
    """One image's document, as `nearwise read --json` gives it, with some neighbours for each digit."""
    reading = reader.read(content, reading_options(PhotoOptions.parse(options)), name)
    document = reading.to_dict()
    shown = reading.digits[:_DIGITS_WITH_NEIGHBOURS] if neighbours else ()
    for digit, entry in zip(shown, document["digits"], strict=False):
        entry |= _shown(digit.picture, reader.neighbours(digit, neighbours))
    return document


def label_whole(
    predictor: Predictor, content: bytes, name: str, neighbours: int, options: Document
) -> Document:
    """A document like that of `read_digits`, whose one "digit" is the whole picture."""
    model, schema = predictor.model, predictor.model.schema
    if not (model.reads_pictures and isinstance(model, NeighbourModel) and schema.image):
        if schema.image:
            require_extra("photos", "cv2")
        raise InputError(f"{name} is a picture, and this model labels rows. Give a CSV file or a workbook.")
    for given in PhotoOptions.parse_each(options):
        raise InputError(
            f"{option(given)} is for finding digits, and this model labels a picture as a whole."
        )
    grey = open_picture(io.BytesIO(content), name)
    picture = framed(Image.fromarray(grey), *schema.image)
    if not np.ptp(picture):
        return {"file": name, "text": "", "confidence": 0.0, "digits": [], "remark": "a blank picture"}
    features = Features(picture.reshape(1, -1), schema.columns, schema.image)
    seen = predictor.predict(features)
    verdict = predictor.decision.decide(seen)
    label = schema.classes[verdict.labels[0]] if verdict.answered[0] else "?"
    confidence = round(float(seen.probabilities[0, verdict.labels[0]]), 4)
    others = [schema.classes[place] for place in np.argsort(-seen.probabilities[0], kind="stable")[:2]]
    runner_up = next((other for other in others if other != label), None)
    box = (0, 0, *grey.shape[::-1])
    entry = {"label": label, "box": box, "confidence": confidence, "runner_up": runner_up}
    if neighbours:
        near = model.examples.take(model.nearest(features, neighbours)[0][0])
        pictures = near.features.values.reshape(-1, *schema.image)
        nearest = [(schema.classes[label], each) for label, each in zip(near.labels, pictures, strict=True)]
        entry |= _shown(picture, nearest)
    return {"file": name, "text": label, "confidence": confidence, "digits": [entry], "remark": None}


def _shown(picture: NDArray[Any], neighbours: list[tuple[str, NDArray[Any]]]) -> Document:
    nearest = [{"label": label, "picture": _dark_on_white(values)} for label, values in neighbours]
    return {"picture": _dark_on_white(picture), "neighbours": nearest}


def _dark_on_white(picture: NDArray[Any]) -> str:
    ink = ink_of(picture[None])[0, MARGIN:-MARGIN, MARGIN:-MARGIN]
    return data_url(Image.fromarray(np.interp(ink, (ink.min(), 1), (255, 0)).astype(np.uint8)), "png")
