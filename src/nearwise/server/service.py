"""The served model, made ready to answer."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from nearwise import progress
from nearwise.commands.explain.run import explained
from nearwise.commands.fit.run import fit
from nearwise.commands.options import LearningOptions
from nearwise.commands.predict.run import Fitted
from nearwise.commands.read.options import OcrOptions
from nearwise.commands.read.run import reader_from
from nearwise.commands.source import predictor_from
from nearwise.errors import InputError
from nearwise.models.base import Model
from nearwise.models.sample import sample_digits
from nearwise.options.shared import DataOptions
from nearwise.server.fields import example_row, has_form
from nearwise.server.messages import Messages
from nearwise.server.options import ServeOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.features import Features

if TYPE_CHECKING:
    from nearwise.photos.reader import Reader


@dataclass(frozen=True, eq=False)
class Service:
    fitted: Fitted
    reader: "Reader | None"

    @classmethod
    def of(cls, source: object, options: ServeOptions) -> Self:
        """Learn or load the model, and run it once so that no request waits for the compiler."""
        if source is None:
            options.refuse(LearningOptions, "describes SOURCE, which was not given.")
            sample = sample_digits()
            fitted = fit(sample.features.values.reshape(-1, 28, 28), sample.labels, model="shape")
        else:
            fitted = Fitted(predictor_from(source, options))
        model, schema = fitted.predictor.model, fitted.predictor.model.schema
        model.predict(Features(np.zeros((1, len(schema.columns)), np.uint8), schema.columns, schema.image))
        if has_form(fitted.predictor.recipe):
            row = example_row(fitted.predictor, neighbours=True)
            # What is wrong with an invented row is no fault of the user's.
            with progress.listening(Messages(())), suppress(InputError):
                explained(fitted.predictor, load_input([row], fitted.predictor.recipe))
        if not (find_spec("cv2") and _holds_digits(model)):
            options.refuse(OcrOptions, "is for reading digits, with a model of digits and the photos extra.")
            return cls(fitted, None)
        reader = reader_from(None if source is None else fitted, DataOptions.parse({}), options.recognising)
        reader.read(sample_digits().features.values[0].reshape(28, 28))
        return cls(fitted, reader)

    @property
    def reads(self) -> Literal["digits", "pictures"] | None:
        """Whether `read` finds the digits in a photo, labels a picture as a whole, or refuses."""
        if self.reader:
            return "digits"
        return "pictures" if self.fitted.predictor.model.reads_pictures else None


def _holds_digits(model: Model) -> bool:
    """Whether the model's pictures look like digits. Fashion-MNIST's classes are named 0 to 9 as well."""
    from nearwise.photos.user_digits import examples_of, is_familiar

    schema = model.schema
    if not schema.image or schema.classes != tuple("0123456789") or not model.has_neighbours:
        return False
    return is_familiar(examples_of(model))
