"""`read`: the numbers in photos and scans."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearwise import progress
from nearwise.commands.read.options import OcrOptions, PhotoOptions, ReadCommandOptions
from nearwise.commands.read.pretrained import recogniser_from
from nearwise.commands.read.result import Readings, count_as_inputs
from nearwise.errors import InputError, require_extra
from nearwise.files import PathLike, tracking
from nearwise.formats.pictures import picture_files
from nearwise.options.shared import DataOptions
from nearwise.progress import option
from nearwise.report.canvas import check_chart
from nearwise.runtime import pool
from nearwise.runtime.process import running

if TYPE_CHECKING:
    from nearwise.formats.writing import Write
    from nearwise.photos.model import DigitModel
    from nearwise.photos.reader import Reader
    from nearwise.photos.reading import ReadingOptions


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
    count_as_inputs(pictures)
    if plot is not None:
        check_chart(plot)

    def read_one(position: int) -> list[Reading]:
        picture, pages = pictures[position], list[Reading]()
        name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else f"image {position + 1}"
        try:
            pages.extend(reader.read_pages(picture, how, name))
        except InputError as error:
            if len(pictures) == 1 and not pages:
                raise
            progress.warn(str(error))
            pages.append(Reading(name, error=str(error), page=len(pages) + 1))
        advance(1)
        return pages

    with running(options.threads, options.device), _writer(options.writing.output) as write:
        reader = reader_from(source, options, options.recognising)
        with progress.task("Reading", len(pictures)) as advance:
            found = pool.run(read_one, range(len(pictures)))
        sources = (picture for picture, pages in zip(pictures, found, strict=True) for _ in pages)
        result = Readings(tuple(chain(*found)), tuple(sources), options.writing.table)
        if write:
            write(result.frame())
    if not reader.recogniser and any(reading.doubtful for reading in result.images):
        progress.note(f"Some readings are doubtful. {option('ocr', True)} adds a second reader.")
    if plot is not None:
        result.plot(plot)
    return result


def _writer(output: PathLike | None) -> AbstractContextManager["Write | None"]:
    if output is None:
        return nullcontext()
    from nearwise.formats.writing import table_writer

    return table_writer(output)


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


def reader_from(source: object, options: DataOptions, recognising: OcrOptions) -> "Reader":
    require_extra("photos", "cv2")
    from nearwise.photos.reader import Reader

    return Reader(_digit_model(source, options), recogniser_from(recognising))


def _digit_model(source: object, options: DataOptions) -> "DigitModel":
    """The standard model, or one that has also learned a folder, labelled data or a neighbour model."""
    from nearwise.photos.model import standard_model
    from nearwise.photos.user_digits import adapted_model, dataset_digits, folder_digits

    if source is None:
        options.refuse(DataOptions, f"describes the data of {option('source')}, which was not given.")
        return standard_model()
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        return adapted_model(folder_digits(Path(source).expanduser()))
    from nearwise.commands.source import trained_predictor
    from nearwise.photos.user_digits import examples_of
    from nearwise.tables.infer.loading import load_training

    if predictor := trained_predictor(source, options):
        examples = examples_of(predictor.model)
    else:
        examples = load_training(source, options.reading, options.table).examples
    return adapted_model(dataset_digits(examples))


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
