"""What the server does with a request's content. Nothing here knows of HTTP."""

import base64
import io
import json
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nearwise.commands.fit.run import fit
from nearwise.commands.options import LearningOptions
from nearwise.commands.predict.result import Prediction
from nearwise.commands.predict.run import Fitted, predict
from nearwise.commands.read.options import PhotoOptions
from nearwise.commands.read.run import reader_from, reading_options
from nearwise.commands.source import classifier_from
from nearwise.errors import InputError, require_extra
from nearwise.formats.pictures import framed, open_picture
from nearwise.images.ink import MARGIN, ink_of
from nearwise.models.base import Model
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.sample import sample_digits
from nearwise.options.shared import DataOptions
from nearwise.progress import option
from nearwise.search.space import spread
from nearwise.tables.features import Features

if TYPE_CHECKING:
    from nearwise.photos.reader import Reader

Document = dict[str, Any]
Neighbours = list[tuple[str, NDArray[Any]]]

_UTF_16 = (b"\xff\xfe", b"\xfe\xff")


class TooManyRows(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Service:
    fitted: Fitted
    reader: "Reader | None"

    @classmethod
    def of(cls, source: object, options: LearningOptions) -> Self:
        """Learn or load the model, and run it once so that no request waits for the compiler."""
        if source is None:
            options.refuse(LearningOptions, "describes SOURCE, which was not given.")
            sample = sample_digits()
            fitted = fit(sample.features.values.reshape(-1, 28, 28), sample.labels, model="shape")
        else:
            fitted = Fitted(classifier_from(source, options))
        model, schema = fitted.classifier.model, fitted.classifier.model.schema
        model.predict(Features(np.zeros((1, len(schema.columns)), np.uint8), schema.columns, schema.image))
        if not (find_spec("cv2") and _holds_digits(model)):
            return cls(fitted, None)
        reader = reader_from(None if source is None else fitted, DataOptions.parse({}))
        reader.read(sample_digits().features.values[0].reshape(28, 28))
        return cls(fitted, reader)

    @property
    def reads(self) -> Literal["digits", "pictures"] | None:
        """Whether `read` finds the digits in a photo, labels a picture as a whole, or refuses."""
        if self.reader:
            return "digits"
        return "pictures" if self.fitted.classifier.model.reads_pictures else None

    def predict(
        self, body: bytes, name: str, is_json: bool, most_rows: int, **options: object
    ) -> Prediction[Fitted]:
        too_many = TooManyRows(f"A request may hold at most {most_rows:,} rows. Send them in several.")
        rows = _json_rows(body) if is_json else _text_file(body, name)
        # Lines are counted first, so that a long file is refused unread. Some may be blank, or a header.
        lines = len(rows) if isinstance(rows, list) else max(body.count(b"\n"), body.count(b"\r")) // 2 - 100
        if lines > most_rows or (prediction := predict(self.fitted, rows, **options)).rows > most_rows:
            raise too_many
        return prediction

    def read(self, body: bytes, name: str, neighbours: int, **options: Any) -> Document:
        """One image's document, as `nearwise read --json` gives it, with some neighbours for each digit."""
        if self.reader is None:
            return self._whole_picture(body, name, neighbours, options)
        reading = self.reader.read(body, reading_options(PhotoOptions.parse(options)), name)
        document = reading.to_dict()
        for digit, entry in zip(reading.digits[:40] if neighbours else (), document["digits"], strict=False):
            entry |= _shown(digit.picture, self.reader.neighbours(digit, neighbours))
        return document

    def _whole_picture(self, body: bytes, name: str, count: int, options: Document) -> Document:
        model, decision = self.fitted.classifier.model, self.fitted.classifier.decision
        if not (model.reads_pictures and isinstance(model, NeighbourModel)):
            if model.schema.image:
                require_extra("photos", "cv2")
            raise InputError(
                "This model cannot read pictures. Send rows to /predict, or serve a shape model."
            )
        for given in PhotoOptions.parse_each(options):
            raise InputError(
                f"{option(given)} is for finding digits, and this model labels a picture as a whole."
            )
        schema, grey = model.schema, open_picture(io.BytesIO(body), name)
        assert schema.image
        picture = framed(Image.fromarray(grey), *schema.image)
        if not np.ptp(picture):
            return {"file": name, "text": "", "confidence": 0.0, "digits": [], "remark": "a blank picture"}
        features = Features(picture.reshape(1, -1), schema.columns, schema.image)
        seen = self.fitted.classifier.predict(features)
        verdict = decision.decide(seen)
        label = schema.classes[verdict.labels[0]] if verdict.answered[0] else "?"
        confidence = round(float(seen.probabilities[0, verdict.labels[0]]), 4)
        others = [schema.classes[place] for place in np.argsort(-seen.probabilities[0], kind="stable")[:2]]
        runner_up = next((other for other in others if other != label), None)
        entry = {
            "label": label,
            "box": (0, 0, *grey.shape[::-1]),
            "confidence": confidence,
            "runner_up": runner_up,
        }
        if count:
            near = model.examples.take(model.nearest(features, count)[0][0])
            pictures = near.features.values.reshape(-1, *schema.image)
            nearest = [
                (schema.classes[label], each) for label, each in zip(near.labels, pictures, strict=True)
            ]
            entry |= _shown(picture, nearest)
        return {"file": name, "text": label, "confidence": confidence, "digits": [entry], "remark": None}


def _holds_digits(model: Model) -> bool:
    """Classes named 0 to 9 are not enough: Fashion-MNIST's are, and must not be cut up like handwriting."""
    from nearwise.photos.standard import standard_model
    from nearwise.photos.user_digits import FAMILIAR, examples_of

    schema = model.schema
    if not schema.image or schema.classes != tuple("0123456789") or not model.has_neighbours:
        return False
    examples = examples_of(model)
    sample = examples.take(spread(200, len(examples)))
    answers = standard_model().predict(sample.features).probabilities[:, :10].argmax(axis=1)
    return bool(np.mean(answers == sample.labels) >= FAMILIAR)


def _json_rows(body: bytes) -> list[Any]:
    """Only lists and objects pass: `predict` would take a string for the path of a file on this machine."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    if isinstance(document, dict) and document.keys() > {"rows"}:
        raise InputError('The body may hold only "rows". Options go in the address, as in ?proba=true.')
    rows = document.get("rows") if isinstance(document, dict) else document
    if not isinstance(rows, list) or {type(row) for row in rows} not in ({list}, {dict}):
        raise InputError(
            'Send {"rows": [...]} with at least one row. Rows are all lists of values, or all objects '
            "that map column names to values."
        )
    return rows


def _text_file(body: bytes, name: str) -> io.BytesIO:
    """Packed formats are refused, because the limit on a body would not bound what they unpack to."""
    if b"\0" in body and not body.startswith(_UTF_16):
        raise InputError(f"{name} is not plain text. Send CSV or JSON rows here, and pictures to /read.")
    file = io.BytesIO(body)
    file.name = name
    return file


def _shown(picture: NDArray[Any], neighbours: Neighbours) -> Document:
    nearest = [{"label": label, "picture": _address(values)} for label, values in neighbours]
    return {"picture": _address(picture), "neighbours": nearest}


def _address(picture: NDArray[Any]) -> str:
    """Dark ink on white, as a data: URL."""
    ink = ink_of(picture[None])[0, MARGIN:-MARGIN, MARGIN:-MARGIN]
    Image.fromarray(np.interp(ink, (ink.min(), 1), (255, 0)).astype(np.uint8)).save(
        file := io.BytesIO(), "PNG"
    )
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
