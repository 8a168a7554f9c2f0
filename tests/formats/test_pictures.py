import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

import nearwise
from nearwise import InputError
from nearwise.formats.pictures import open_picture, picture_files, read_folder
from nearwise.models.sample import sample_digits

DIGITS = sample_digits().features.values.reshape(-1, 28, 28)
PAGE = 255 - DIGITS[1000, :, 2:26]


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(file, kind, **options)
    return io.BytesIO(file.getvalue())


def write(folder, pictures):
    for name, values in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("PNG", "RGBA"),
        ("PNG", "P"),
        ("TIFF", "CMYK"),
        ("BMP", "RGB"),
        ("WEBP", "RGB"),
        ("GIF", "L"),
        ("PPM", "L"),
    ],
)
def test_formats_and_modes_give_the_same_greys(kind, mode):
    assert np.array_equal(open_picture(saved(Image.fromarray(PAGE).convert(mode), kind, lossless=True)), PAGE)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (PAGE.astype(np.uint16) * 257, "PNG"),
        (PAGE.astype(np.uint16) * 16, "TIFF"),
        (PAGE / np.float32(255), "TIFF"),
    ],
)
def test_deep_greys_are_not_clipped(values, kind):
    assert np.array_equal(open_picture(saved(values, kind)), PAGE)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
def test_a_photo_is_turned_as_its_camera_says(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    opened = open_picture(
        saved(np.rot90(PAGE), kind, exif=exif, **{"quality": 100} if kind == "JPEG" else {})
    )
    assert np.abs(opened.astype(int) - PAGE).max() <= 2


@pytest.mark.parametrize(("pen", "expected"), [(0, PAGE), (255, 255 - PAGE)])
def test_ink_on_a_transparent_ground_stays_visible(pen, expected):
    assert np.array_equal(open_picture(saved(np.dstack([np.full_like(PAGE, pen), 255 - PAGE]))), expected)


def test_a_page_with_transparent_corners_stays_a_page():
    alpha = np.full_like(PAGE, 255)
    alpha[:3, :3] = 0
    assert np.array_equal(open_picture(saved(np.dstack([np.where(alpha, PAGE, 0), alpha]))), PAGE)


@pytest.mark.parametrize("side", [11_000, 100_000])
def test_a_huge_picture_is_refused_by_its_header(side):
    file = bytearray(saved(PAGE).getvalue())
    file[16:24] = struct.pack(">II", side, side)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.raises(InputError, match=r"huge\.png has more than 120,000,000 pixels"):
        open_picture(io.BytesIO(file), "huge.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_read_or_named(kind):
    rng, whole, refusals = np.random.default_rng(0), saved(PAGE, kind).getvalue(), []
    for _ in range(60):
        file = bytearray(whole[: rng.integers(1, 2 * len(whole))])
        file[rng.integers(min(len(file), 200))] = rng.integers(256)
        try:
            assert open_picture(io.BytesIO(file), "scan").ndim == 2
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith("scan ") for message in refusals)


def test_subfolders_are_classes_and_other_files_are_passed_over(tmp_path):
    write(tmp_path, {"b/10.png": PAGE, "b/2.PNG": PAGE, "a/x.bmp": PAGE, ".cache/y.png": PAGE})
    (tmp_path / "a" / "._x.png").write_text("a resource fork")
    (tmp_path / "a" / "Thumbs.db").write_text("")
    if sys.platform != "win32":  # where only an administrator may make a link
        (tmp_path / "a" / "loop").symlink_to(tmp_path)
    pixels, labels, names = read_folder(tmp_path)
    assert (labels, names) == (["a", "b", "b"], ["a/x.bmp", "b/2.PNG", "b/10.png"])
    assert np.array_equal(pixels, [PAGE] * 3)
    assert read_folder(tmp_path / "b")[1] is None
    assert len(picture_files(tmp_path)) == 3


def test_pictures_of_other_sizes_keep_their_proportions(tmp_path):
    square = np.pad(np.zeros((100, 100), np.uint8), ((50, 50), (150, 150)), constant_values=200)
    pixels, _, _ = read_folder(write(tmp_path, {"a/1.png": square}), (32, 32))
    assert (pixels[0] < 100).sum(axis=0).max() == (pixels[0] < 100).sum(axis=1).max() == 8
    assert pixels[0, 0, 0] == 200
    assert read_folder(tmp_path)[0].shape == (1, 32, 64)


@pytest.mark.parametrize("names", [["train/a/1.png", "test/a/1.png"], ["all/a/1.png", "all/b/1.png"]])
def test_a_folder_above_the_classes_is_refused(tmp_path, names):
    with pytest.raises(InputError, match="one subfolder a class"):
        read_folder(write(tmp_path, dict.fromkeys(names, PAGE)))


def test_a_folder_is_a_data_set(tmp_path):
    train = write(tmp_path / "train", {f"{row // 500}/{row}.png": DIGITS[row] for row in range(0, 5000, 20)})
    larger = np.kron(255 - DIGITS, np.ones((1, 3, 3), np.uint8))
    test = write(tmp_path / "test", {f"{row // 500}/{row}.jpg": larger[row] for row in range(1, 5000, 100)})
    answers = nearwise.predict(train, test)
    assert answers.model.settings.model == "shape"
    assert answers.accuracy > 0.9


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "webp", "gif", "pgm"])
def test_one_picture_is_labelled_as_it_would_be_in_a_folder(tmp_path, suffix):
    picture = write(tmp_path, {f"two.{suffix}": np.kron(PAGE, np.ones((3, 3), np.uint8))}) / f"two.{suffix}"
    training = DIGITS[::25], sample_digits().labels[::25]
    alone, inside = (
        nearwise.predict(training, later, model="shape", proba=True).frame for later in (picture, tmp_path)
    )
    assert alone.equals(inside)
    assert alone.row(0)[:2] == (picture.name, 2)
    with pytest.raises(InputError, match="is a picture"):
        nearwise.fit(picture)
    with pytest.raises(InputError, match="is a picture"):
        nearwise.predict(([[1, 2], [3, 4]], ["a", "b"]), picture, k=1)
