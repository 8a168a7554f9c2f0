"""What a model keeps of its training file, in order to point at rows in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Int64s
from nearwise.models.base import Model
from nearwise.models.storage.arrays import Arrays, checked, optional, shaped
from nearwise.tables.dataset import Dataset
from nearwise.tables.features import Examples


@dataclass(frozen=True, eq=False)
class TrainingRows:
    positions: Int64s | None = None
    """Each row's place in the file, from 0. None where no row was left out."""
    ids: tuple[NDArray[np.uint8], Int64s] | None = None
    """The rows' IDs in UTF-8, end to end, and where each starts, with the last one's end."""
    examples: Examples | None = None
    """The rows themselves, for a model that does not hold them. They are never saved."""

    @classmethod
    def of(cls, training: Dataset, model: Model) -> Self:
        names, ids = training.row_names, None
        if names.ids is not None:
            texts = names.ids.cast(str).fill_null("")
            starts = np.cumsum(np.append(0, texts.str.len_bytes().to_numpy()), dtype=np.int64)
            ids = np.frombuffer(texts.str.join().item().encode(), np.uint8), starts
        positions = None if names.span == len(training) else names.positions
        return cls(positions, ids, None if model.has_neighbours else training.examples)

    def numbers(self, rows: Int64s) -> Int64s:
        """Number some of the model's rows as in their file, from 1."""
        return (rows if self.positions is None else self.positions[rows]) + 1

    def ids_of(self, rows: Int64s) -> list[str] | None:
        if self.ids is None:
            return None
        text, starts = self.ids
        spans = zip(starts[rows].tolist(), starts[rows + 1].tolist(), strict=True)
        return [text[start:end].tobytes().decode(errors="replace") for start, end in spans]

    def arrays(self) -> Arrays:
        """A file that holds no training rows does not name them either."""
        arrays: dict[str, NDArray[np.integer]] = {}
        if self.examples is None and self.positions is not None:
            arrays["row_positions"] = self.positions
        if self.examples is None and self.ids is not None:
            arrays["row_ids"], arrays["row_id_starts"] = self.ids
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        rows, ids = len(arrays.get("labels", ())), None
        if "row_ids" in arrays:
            text = shaped(arrays, "row_ids", np.uint8, (None,))
            ids = text, checked(arrays, "row_id_starts", np.int64, (rows + 1,), 0, len(text))
        return cls(optional(arrays, "row_positions", np.int64, (rows,), 0), ids)
