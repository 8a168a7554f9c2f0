"""`read`: the digits in photos and scans."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearwise import files, progress
from nearwise.commands.read.options import PhotoOptions, ReadCommandOptions
from nearwise.errors import InputError, require_extra
from nearwise.files import PathLike, tracking
from nearwise.formats.pictures import picture_files
from nearwise.options.shared import DataOptions
from nearwise.progress import option
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel, check_chart, save_chart
from nearwise.report.document import Result
from nearwise.runtime import pool
from nearwise.runtime.process import running
from nearwise.wording import percent

if TYPE_CHECKING:
    from nearwise.photos.reader import Reader
    from nearwise.photos.reading import Reading, ReadingOptions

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
            yield TableBlock(["File", "Text", "Confidence"], rows, left=2)

    def to_dict(self) -> dict[str, Any]:
        return {"images": [reading.to_dict() for reading in self.images]}

    def panels(self) -> list[Panel]:
        """Two for each of the first pictures that could be opened."""
        from nearwise.commands.read.charts import reading_panels

        opened = [pair for pair in zip(self.images, self.sources, strict=True) if not pair[0].error]
        if len(opened) > MOST_DRAWN:
            progress.note(f"Drawing the first {MOST_DRAWN} of {len(opened):,} pictures.")
        return [panel for pair in opened[:MOST_DRAWN] for panel in reading_panels(*pair)]

    @tracking()
    def plot(self, path: PathLike) -> None:
        """Draw the boxes and what the model saw, as .png, .svg or .pdf."""
        _count_as_inputs(self.sources)
        if panels := self.panels():
            save_chart(panels, path)


@ReadCommandOptions.documents
@tracking()
def read(*images: object, **keywords: object) -> Readings:
    """Read `images`: paths, folders, files' bytes, arrays or Pillow images, or a list of them.

    In a batch, a picture that cannot be opened has an `error` and the rest are still read. Alone, it raises
    `InputError`.
    """
    options = ReadCommandOptions.parse(keywords)
    source, plot, how = options.source, options.plot, reading_options(options.photo)
    from nearwise.photos.reading import Reading

    pictures = list(_pictures(images))
    if not pictures:
        raise InputError("There is no picture to read. Give a file, a folder or an array.")
    if plot is not None:
        _count_as_inputs(pictures)
        check_chart(plot)

    def read_one(position: int) -> Reading:
        picture = pictures[position]
        name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else f"image {position + 1}"
        try:
            return reader.read(picture, how, name)
        except InputError as error:
            if len(pictures) == 1:
                raise
            progress.warn(str(error))
            return Reading(name, error=str(error))
        finally:
            advance(1)

    with running(options.threads, options.device):
        reader = reader_from(source, options)
        with progress.task("Reading", len(pictures)) as advance:
            result = Readings(tuple(pool.run(read_one, range(len(pictures)))), tuple(pictures))
    if plot is not None:
        result.plot(plot)
    return result


def _count_as_inputs(pictures: Iterable[object]) -> None:
    """Protect every picture from the chart, also one that is not opened yet or not drawn."""
    for picture in pictures:
        if isinstance(picture, str | os.PathLike):
            files.reading(picture)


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


def reader_from(source: object, options: DataOptions) -> "Reader":
    """The standard reader, or one that has also learned a folder, labelled data or a neighbour model."""
    require_extra("photos", "cv2")
    from nearwise.photos.reader import Reader
    from nearwise.photos.user_digits import adapted_model, dataset_digits, folder_digits

    if source is None:
        options.refuse(DataOptions, f"describes the data of {option('source')}, which was not given.")
        return Reader.standard()
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        return Reader(adapted_model(folder_digits(Path(source).expanduser())))
    from nearwise.commands.source import trained_classifier
    from nearwise.photos.user_digits import examples_of
    from nearwise.tables.infer.loading import load_training

    if classifier := trained_classifier(source, options):
        examples = examples_of(classifier.model)
    else:
        examples = load_training(source, options.reading, options.table).examples
    return Reader(adapted_model(dataset_digits(examples)))


def reading_options(asked: PhotoOptions) -> "ReadingOptions":
    """The options as the reader takes them, with the allowed codes read."""
    require_extra("photos", "cv2")
    from nearwise.photos.codes import read_codes
    from nearwise.photos.decoding import Pattern
    from nearwise.photos.reading import ReadingOptions

    length, codes = asked.length, None
    if asked.allowed is not None:
        codes = sorted(code for code in read_codes(asked.allowed) if length in (None, len(code)))
        if not codes:
            raise InputError(f"{option('allowed')} lists no codes{f' of {length} digits' if length else ''}.")
    turn = None if asked.rotate == "auto" else asked.rotate
    return ReadingOptions(Pattern(length, codes), asked.crop, turn, asked.min_confidence)
