"""`read`: the digits in photos and scans."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from nearwise import progress
from nearwise.errors import InputError, require_extra
from nearwise.files import PathLike
from nearwise.formats.pictures import picture_files
from nearwise.options.keywords import DataKeywords, Options, flag, number, whole
from nearwise.report.canvas import Panel, check_chart, render, save_chart
from nearwise.report.document import Block, Picture, Result, Table
from nearwise.runtime import pool
from nearwise.wording import percent

if TYPE_CHECKING:
    from nearwise.photos.reader import Reader
    from nearwise.photos.reading import Reading, ReadingOptions

LONGEST_CODE = 40
MOST_DRAWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Readings(Result):
    """One `Reading` for each picture, in the order given."""

    images: tuple["Reading", ...]
    sources: tuple[Any, ...] = field(repr=False)

    @property
    def texts(self) -> list[str]:
        return [reading.text for reading in self.images]

    @property
    def text(self) -> str:
        """The text of the only picture, or of all of them, one after another."""
        return "\n".join(filter(None, self.texts))

    def blocks(self) -> Iterator[Block]:
        def shown(reading: "Reading") -> list[str]:
            return reading.text.splitlines() or [reading.remark or "unreadable"]

        if len(self.images) == 1:
            yield from shown(self.images[0])
        else:
            rows = [
                [
                    reading.file,
                    " ".join(shown(reading)),
                    percent(reading.confidence, 0) if reading.text else "",
                ]
                for reading in self.images
            ]
            yield Table(["File", "Text", "Confidence"], rows, left=2)

    def to_dict(self) -> dict[str, Any]:
        return {"images": [reading.to_dict() for reading in self.images]}

    def panels(self) -> list[Panel]:
        """Two for each of the first pictures that could be opened."""
        from nearwise.commands.read.charts import reading_panels

        opened = [pair for pair in zip(self.images, self.sources, strict=True) if not pair[0].error]
        if len(opened) > MOST_DRAWN:
            progress.note(f"Drawing the first {MOST_DRAWN} of {len(opened):,} pictures.")
        return [panel for pair in opened[:MOST_DRAWN] for panel in reading_panels(*pair)]

    def plot(self, path: PathLike, inputs: Iterable[object] = ()) -> None:
        """Draw the boxes and what the model saw, as .png, .svg or .pdf."""
        if panels := self.panels():
            save_chart(panels, path, [*self.sources, *inputs])

    def pictures(self) -> Iterator[Picture]:
        if panels := self.panels():
            yield Picture(
                render(panels, dpi=100), "Each picture with its digits boxed, and what the model saw"
            )


def read(
    *images: Any,
    source: Any = None,
    length: int | None = None,
    allowed: PathLike | Iterable[str] | None = None,
    crop: str | tuple[int, int, int, int] | None = None,
    rotate: float | str | None = None,
    min_confidence: float | None = None,
    plot: PathLike | None = None,
    **keywords: Unpack[DataKeywords],
) -> Readings:
    """Read paths, folders, files' bytes, arrays or Pillow images, or a list of them.

    The keywords are the options of `nearwise read`; `source` is its `--from`. In a batch, a picture that
    cannot be opened has an `error` and the rest are still read. Alone, it raises `InputError`.
    """
    given = Options(keywords, DataKeywords)
    options = reading_options(
        length=length, allowed=allowed, crop=crop, rotate=rotate, min_confidence=min_confidence
    )
    from nearwise.photos.reading import Reading

    pictures = list(_pictures(images))
    if not pictures:
        raise InputError("There is no picture to read. Give a file, a folder or an array.")
    if plot is not None:
        check_chart(plot, [*pictures, source, allowed])

    def read_one(position: int) -> Reading:
        picture = pictures[position]
        name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else f"image {position + 1}"
        try:
            return reader.read(picture, options, name)
        except InputError as error:
            if len(pictures) == 1:
                raise
            progress.warn(str(error))
            return Reading(name, error=str(error))
        finally:
            advance(1)

    with given.running():
        reader = reader_from(source, given)
        with progress.task("Reading", len(pictures)) as advance:
            result = Readings(tuple(pool.run(read_one, range(len(pictures)))), tuple(pictures))
    if plot is not None:
        result.plot(plot, [source, allowed])
    return result


def _pictures(images: Iterable[Any]) -> Iterator[Any]:
    for image in images:
        if isinstance(image, str | os.PathLike) and Path(image).expanduser().is_dir():
            if not (found := picture_files(Path(image).expanduser())):
                raise InputError(f"{image} holds no pictures.")
            yield from found
        elif isinstance(image, io.IOBase):
            yield image.read()
        elif isinstance(image, list | tuple | Iterator):
            yield from _pictures(image)
        else:
            yield image


def reader_from(source: Any, given: Options) -> "Reader":
    """The standard reader, or one that has also learned a folder, labelled data or a neighbour model."""
    require_extra("photos", "cv2")
    from nearwise.photos.reader import Reader
    from nearwise.photos.user_digits import adapted_model, dataset_digits, folder_digits

    if source is None:
        for name in given.keys() - {"threads", "seed"}:
            raise InputError(f"{flag(name)} describes the data of --from, which was not given.")
        return Reader.standard()
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        return Reader(adapted_model(folder_digits(Path(source).expanduser())))
    from nearwise.commands.fit import Fitted, classifier_from, is_model_file
    from nearwise.formats.options import ReadOptions
    from nearwise.photos.user_digits import examples_of
    from nearwise.tables.infer.loading import load_training
    from nearwise.tables.options import ColumnOptions

    if isinstance(source, Fitted) or is_model_file(source):
        examples = examples_of(classifier_from(source, given).model)
    else:
        examples = load_training(source, given.as_(ReadOptions), given.as_(ColumnOptions)).examples
    return Reader(adapted_model(dataset_digits(examples)))


def reading_options(
    *,
    length: Any = None,
    allowed: Any = None,
    crop: Any = None,
    rotate: Any = None,
    min_confidence: Any = None,
) -> "ReadingOptions":
    """Check the options as a user typed them. None means not given."""
    require_extra("photos", "cv2")
    from nearwise.photos.codes import read_codes
    from nearwise.photos.decoding import Pattern
    from nearwise.photos.reading import ReadingOptions

    length = None if length is None else whole("length", length, most=LONGEST_CODE)
    codes = (
        None
        if allowed is None
        else sorted(code for code in read_codes(allowed) if length in (None, len(code)))
    )
    if codes == []:
        raise InputError(f"--allowed lists no codes{f' of {length} digits' if length else ''}.")
    least = 0.0 if min_confidence is None else number("min_confidence", min_confidence)
    if not 0 <= least <= 1:
        raise InputError(
            f"--min-confidence takes a fraction from 0 to 1, such as 0.8, not {min_confidence!r}."
        )
    turn = None if rotate in (None, "auto") else number("rotate", rotate) % 360
    return ReadingOptions(Pattern(length, codes), None if crop is None else _box(crop), turn, least)


def _box(crop: Any) -> tuple[int, int, int, int]:
    parts = crop.split(",") if isinstance(crop, str) else list(crop) if isinstance(crop, Iterable) else []
    if len(parts) != 4:
        raise InputError(
            f"--crop takes LEFT,TOP,WIDTH,HEIGHT in pixels, such as 900,600,500,200, not {crop!r}."
        )
    left, top = (whole("crop", part, least=0) for part in parts[:2])
    return left, top, whole("crop", parts[2]), whole("crop", parts[3])
