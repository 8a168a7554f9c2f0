"""`nearwise.read` and `nearwise read`: what they take, and their options."""

import io
import json
import zlib

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import nearwise
from nearwise.cli.app import app
from nearwise.errors import InputError
from nearwise.models.sample import sample_digits
from nearwise.photos.training.glyphs import draw


def run(*arguments):
    return CliRunner().invoke(app, ["read", *map(str, arguments)])


@pytest.fixture
def envelope(page, tmp_path):
    Image.fromarray(page("02134")).save(tmp_path / "envelope.jpg")
    return tmp_path / "envelope.jpg"


@pytest.fixture(scope="module")
def four_or_nine(write):
    """Reads as 3, something between a 4 and a 9, and 2."""
    four, nine = (
        draw(path, np.random.default_rng(1)) / 255 for path in ("5014 1474 7079", "5014 1474 7179 5071")
    )
    middle = cv2.resize(np.maximum(four, nine).astype(np.float32), (85, 85))[:, 12:-12]
    return 1 - np.hstack([write("3")[:85], middle, write("2")[:85]])


def test_prints_the_text_and_nothing_else(envelope):
    result = run(envelope)
    assert (result.exit_code, result.stdout) == (0, "02134\n")


def test_json_gives_each_digit_with_the_box_around_its_ink(write, tmp_path):
    ink = np.pad(write("7", scale=9), ((900, 1500), (2500, 300)))  # large enough to be scaled down
    Image.fromarray((255 - 255 * ink).astype(np.uint8)).save(tmp_path / "7.bmp")
    (image,) = json.loads(run(tmp_path / "7.bmp", "--json").stdout)["images"]
    (digit,) = image["digits"]
    assert (image["file"], image["text"], digit["label"]) == (str(tmp_path / "7.bmp"), "7", "7")
    assert digit["runner_up"] in "1239"
    assert min(image["confidence"], digit["confidence"]) > 0.9
    assert np.allclose(digit["box"], cv2.boundingRect((ink > 0.45).view(np.uint8)), atol=6)


def test_reads_every_format_in_a_folder(page, tmp_path):
    for suffix in ("bmp", "jpeg", "png", "tif", "webp"):
        Image.fromarray(page("02134")).convert("RGB").save(tmp_path / f"a.{suffix}")
    (tmp_path / "notes.txt").write_text("not a picture")
    assert nearwise.read(tmp_path).texts == ["02134"] * 5


@pytest.mark.parametrize("shade", [0, 255])
def test_reads_ink_on_transparency(write, shade):
    alpha = (write("02134") * 255).astype(np.uint8)
    assert nearwise.read(np.dstack([np.full_like(alpha, shade)] * 3 + [alpha])).text == "02134"


def test_follows_the_exif_orientation(page, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(page("6"))).save(tmp_path / "6.jpg", exif=exif)
    assert nearwise.read(tmp_path / "6.jpg", Image.open(tmp_path / "6.jpg")).texts == ["6", "6"]


def test_takes_bytes_open_files_and_arrays(envelope):
    content, grey = envelope.read_bytes(), np.asarray(Image.open(envelope))
    forms = [content, io.BytesIO(content), grey / 255, grey.astype(np.uint16) * 257, np.dstack([grey] * 3)]
    assert nearwise.read(forms).texts == ["02134"] * 5


@pytest.mark.parametrize(
    "image", [np.zeros(784), np.zeros((5, 28, 28)), np.full((9, 9), np.nan), None, b"text"]
)
def test_refuses_what_is_no_picture(image):
    with pytest.raises(InputError, match="image 1"):
        nearwise.read(image)


def test_an_unreadable_file_does_not_stop_a_batch(envelope, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(envelope.read_bytes()[:400])
    result = run(tmp_path / "cut.jpg", tmp_path / "absent.png", envelope, "--json")
    images = json.loads(result.stdout)["images"]
    assert [(image["text"], bool(image["error"])) for image in images] == [
        ("", True),
        ("", True),
        ("02134", False),
    ]
    assert result.exit_code == 2
    assert "cut.jpg" in result.stderr


def test_a_blank_page_says_so_and_is_no_error(tmp_path):
    Image.new("L", (300, 200), 240).save(tmp_path / "blank.png")
    result = run(tmp_path / "blank.png")
    assert (result.exit_code, result.stdout) == (0, "no digits\n")


def test_an_oversized_picture_is_refused_from_its_header():
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + (40_000).to_bytes(4) * 2 + file.getvalue()[24:29]
    with pytest.raises(InputError, match=r"more than .* pixels"):
        nearwise.read(file.getvalue()[:12] + header + zlib.crc32(header).to_bytes(4) + file.getvalue()[33:])


def test_length_picks_the_numbers_that_have_it(page):
    assert nearwise.read(page("12", "02134", "6789"), length=5).text == "02134"


def test_length_picks_a_group_within_a_line(page, write):
    line = np.hstack([np.pad(write("27"), ((0, 0), (0, 50))), write("02134")])
    assert nearwise.read(page(line)).text == "27\t02134"
    assert nearwise.read(page(line), length=5).text == "02134"


@pytest.mark.parametrize("pattern", [{"length": 4}, {"length": 7}, {"allowed": ["02184", "90210"]}], ids=str)
def test_a_clear_number_is_not_bent_to_a_pattern(envelope, pattern):
    (reading,) = nearwise.read(envelope, **pattern).images
    assert (reading.text, reading.remark) == ("", "no digits that fit (saw 02134)")


@pytest.mark.parametrize("code", ["342", "392"])
def test_allowed_codes_settle_a_doubtful_digit(four_or_nine, code):
    assert nearwise.read(four_or_nine, allowed=[code, "000", "3420"]).text == code


@pytest.mark.parametrize(
    "content",
    [
        b"02134\n90210\n",
        b"\xef\xbb\xbfzip\r\n90210\r\n\r\n02134",
        b"town;code\nAllston;02134\nBeverly Hills;90210\n",
        b"90210, 02134",
        b"02-134\n",
        "02134\n90210\n".encode("utf-16"),
    ],
)
def test_allowed_takes_a_file_as_people_save_it(envelope, tmp_path, content):
    (tmp_path / "codes.txt").write_bytes(content)
    assert run(envelope, "--allowed", tmp_path / "codes.txt").stdout == "02134\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [("02134\n90210\nSW1A\n", "line 3"), ("1,02134\n2,90210\n", "2 columns"), ("north\nsouth\n", "no codes")],
)
def test_allowed_names_what_is_wrong_with_a_file(envelope, tmp_path, content, message):
    (tmp_path / "codes.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        nearwise.read(envelope, allowed=tmp_path / "codes.txt")


def test_a_doubtful_digit_becomes_a_question_mark(four_or_nine):
    (reading,) = nearwise.read(four_or_nine, min_confidence=0.95).images
    assert reading.text == "3?2"
    assert reading.digits[1].runner_up in "49"


def test_a_scribble_inside_a_number_is_not_passed_over(write):
    middle = draw("1089 8019 0585", np.random.default_rng(0)) / 255
    picture = 1 - np.hstack([write("23", scale=2)[:64, :-4], middle, write("47", scale=2)[:64]])
    assert nearwise.read(picture, min_confidence=0.8).text == "23?47"


def test_crop_reads_a_part_and_keeps_the_whole_pictures_places(page):
    picture = page("12", "6789")
    (whole,), (part,) = (nearwise.read(picture, crop=crop).images for crop in (None, "100,180,900,170"))
    assert part.text == "6789"
    assert np.allclose(
        [digit.box for digit in part.digits], [digit.box for digit in whole.digits[2:]], atol=2
    )


def test_rotate_turns_clockwise_and_ends_the_search(page):
    assert nearwise.read(np.rot90(page("7")), rotate=90).text == "7"
    assert nearwise.read(page("02134", tilt=50), rotate=-50).text == "02134"
    assert nearwise.read(np.rot90(page("27435")), rotate=0).text != "27435"


@pytest.mark.parametrize(
    "option",
    ["--length 0", "--crop 1,2,3", "--crop 900,0,5,5", "--rotate left", "--min-confidence 80", "--label x"],
)
def test_a_bad_option_is_named(envelope, option):
    result = run(envelope, *option.split())
    assert result.exit_code == 2
    assert option.split()[0] in result.stderr


def test_plot_draws_but_never_over_the_photo(page, tmp_path):
    Image.fromarray(page("02134")).save(photo := tmp_path / "photo.png")
    assert run(photo, "--plot", tmp_path / "seen.svg").exit_code == 0
    assert "photo.png: 02134" in (tmp_path / "seen.svg").read_text()
    assert "one of the inputs" in run(tmp_path, "--plot", photo).stderr


def test_from_a_folder_learns_a_habit_and_keeps_the_other_digits(write, tmp_path):
    rng = np.random.default_rng(0)
    cross = "1089 8019"  # this writer's 5
    for number, (path, label) in enumerate(
        [(cross, 5), (cross, 5), ("5022153859777450", 0)] + [("5059", 1)] * 3
    ):
        Image.fromarray(~draw(path, rng)).save(tmp_path / f"{label}_{number}.png")
    picture = 1 - np.hstack([write("23", scale=2)[:64], draw(cross, rng) / 255])
    assert nearwise.read(picture).text != "235"
    assert nearwise.read(picture, source=tmp_path).text == "235"


def test_from_a_saved_model_follows_its_labels(envelope, tmp_path):
    sample = sample_digits().take(slice(None, None, 5))
    pictures, shifted = sample.features.values.reshape(-1, 28, 28), (sample.labels + 1) % 10
    nearwise.fit(pictures, shifted, model="knn", k=3, output=tmp_path / "shifted.nw")
    assert run(envelope, "--from", tmp_path / "shifted.nw").stdout == "13245\n"


def test_from_refuses_what_is_not_pictures_of_digits(envelope, tmp_path):
    with pytest.raises(InputError, match="which digit"):
        nearwise.read(envelope, source=tmp_path)
    with pytest.raises(InputError, match="classes 0 to 9"):
        nearwise.read(envelope, source=(np.random.default_rng(0).random((4, 8, 8)), list("abab")))
    with pytest.raises(InputError, match="needs pictures"):
        nearwise.read(envelope, source=(np.eye(4), [0, 1, 0, 1]))


def test_neighbours_are_training_pictures_of_the_digit(reader, page):
    (digit,) = reader.read(page("3")).digits
    labels, pictures = zip(*reader.neighbours(digit, 5), strict=True)
    assert (labels[0], np.shape(pictures)) == ("3", (5, 28, 28))
    assert labels.count("3") > 2
