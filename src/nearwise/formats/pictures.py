"""Picture files, and folders of them with one subfolder a class."""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from nearwise import files, progress
from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.container import files_under
from nearwise.runtime.pool import run

MAX_PIXELS = 120_000_000
"""The largest picture that is opened: more than the largest phone cameras save by default."""

LONGEST_SIDE = 64
"""A folder's larger pictures are scaled down to this, unless a size is given."""

_FILTERS = threading.Lock()
_PARTS = frozenset(("train", "training", "test", "testing", "val", "valid", "validation"))
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".pbm", ".ppm")
)


def open_picture(
    source: Path | IO[bytes], name: str | None = None, *, enough: int | None = None
) -> NDArray[np.uint8]:
    """A picture in grey bytes, the way up that a viewer shows it.

    With `enough`, a JPEG may be decoded at a fraction of its size that leaves each side at least that long.
    """
    with _opened(source, name or str(source)) as picture:
        picture.draft("L", (enough, enough) if enough else None)
        ImageOps.exif_transpose(picture, in_place=True)
        return np.array(_opaque(_eight_bit(picture)).convert("L"))


class Page(NamedTuple):
    colours: NDArray[np.uint8]
    """Rows of grey or RGB bytes, the way up that a viewer shows them."""
    size: tuple[int, int]
    """The width and height at full size."""
    pages: int = 1
    """How many pages its file has."""


def open_page(source: Path | IO[bytes], name: str, page: int, enough: int) -> Page:
    """A page in colour, counted from 0. Only a TIFF has several. `enough` is as for `open_picture`."""
    with _opened(source, name, page) as picture:
        (short, long), pages = sorted(picture.size), _pages(picture)
        picture.draft(None, (enough, enough))
        colours = page_of(picture).colours
    return Page(colours, (short, long) if len(colours) > colours.shape[1] else (long, short), pages)


def page_of(picture: Image.Image) -> Page:
    picture = _opaque(_eight_bit(ImageOps.exif_transpose(picture)))
    return Page(np.asarray(picture.convert("L" if picture.mode in ("1", "L") else "RGB")), picture.size)


def count_pixels(source: Path | IO[bytes], name: str) -> int:
    """The width times the height, from the file's header alone."""
    with _opened(source, name) as picture:
        return picture.width * picture.height


def count_pages(source: Path | IO[bytes], name: str) -> int:
    with _opened(source, name) as picture:
        return _pages(picture)


def _pages(picture: Image.Image) -> int:
    return getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1


@contextmanager
def _opened(source: Path | IO[bytes], name: str, page: int = 0) -> Iterator[Image.Image]:
    if isinstance(source, Path):
        files.reading(source)
    try:
        # Pillow warns of sizes that are within our limit. The warning filters are shared by all threads.
        with _FILTERS, warnings.catch_warnings(action="ignore"):
            picture = Image.open(source, formats=_FORMATS)
        with picture:
            picture.seek(page)
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            halves = 1 if picture.format in ("JPEG", "MPO") else 3  # a JPEG is decoded at a smaller size
            limits.check_budget(name, picture.width * picture.height * halves // 2)
            yield picture
    except limits.TooLarge:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} has more than {MAX_PIXELS:,} pixels. Crop it or scale it down.") from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not a PNG, JPEG, TIFF, BMP, WebP, GIF or PNM picture.") from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, struct.error) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Pillow clips deeper greys at 255, so stretch them over the bytes first."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    return Image.fromarray(np.rint(values / (values.max() or 1) * 255).astype(np.uint8))


def _opaque(picture: Image.Image) -> Image.Image:
    """Lay a transparent picture on white, or on black where all that is drawn on it is light."""
    if not picture.has_transparency_data:
        return picture
    picture = picture.convert("RGBA")
    alpha = picture.getchannel("A")
    drawn = picture.convert("L").histogram(alpha)
    dark, everything = sum(drawn[:160]), sum(drawn)
    page = Image.new("RGB", picture.size, "black" if 1000 * dark < everything else "white")
    page.paste(picture, mask=alpha)
    return page


def picture_files(folder: Path) -> list[Path]:
    return files_under(folder, SUFFIXES)


def read_folder(
    folder: Path, size: tuple[int, int] | None = None
) -> tuple[NDArray[np.uint8], list[str] | None, list[str]]:
    """A folder's pictures at one size; each one's subfolder, where there are any; and each one's name.

    A picture file stands for a folder that holds only it.
    """
    folder, paths = (folder.parent, [folder]) if folder.is_file() else (folder, picture_files(folder))
    files = [path.relative_to(folder) for path in paths]
    if not files:
        raise InputError(f"{folder} holds no pictures. Give a folder with one subfolder of pictures a class.")
    labels = [file.parts[0] if len(file.parts) > 1 else "" for file in files]
    nested = {file.parts[0] for file in files if len(file.parts) > 2}
    if nested and (len(set(labels)) == 1 or {name.lower() for name in nested} <= _PARTS):
        raise InputError(
            f"{folder / max(nested)} holds more folders, so it does not look like a class. "
            "Give the folder that has one subfolder a class."
        )
    sample = (open_page(folder / file, str(file), 0, LONGEST_SIDE) for file in files[:: 1 + len(files) // 16])
    if any(labels) and any((np.ptp(np.atleast_3d(one.colours), axis=2) > 64).mean() > 0.01 for one in sample):
        progress.warn(f"The pictures in {folder} are read in grey, so their colours count for nothing.")
    longest = max(size) if size else LONGEST_SIDE

    def read(file: Path) -> Image.Image:
        picture = Image.fromarray(open_picture(folder / file, enough=4 * longest))
        picture.thumbnail((longest, longest))
        advance(1)
        return picture

    with progress.task("Reading pictures", len(files)) as advance:
        pictures = run(read, files)
    height, width = size or np.median([one.size[::-1] for one in pictures], axis=0).astype(int).tolist()
    pixels = np.stack([framed(picture, height, width) for picture in pictures])
    return pixels, labels if any(labels) else None, [file.as_posix() for file in files]


def framed(picture: Image.Image, height: int, width: int) -> NDArray[np.uint8]:
    """Scale a picture to fit a frame, and fill what is left with the shade of its edge."""
    values = np.asarray(picture)
    if picture.size == (width, height):
        return values
    shade = int(np.median(np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])))
    scale = min(width / picture.width, height / picture.height)
    picture = picture.resize((round(picture.width * scale) or 1, round(picture.height * scale) or 1))
    frame = Image.new("L", (width, height), shade)
    frame.paste(picture, ((width - picture.width) // 2, (height - picture.height) // 2))
    return np.asarray(frame)
