"""The second reader, and how its file is had. The hub is played by a server on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from click.testing import CliRunner
from huggingface_hub import constants
from PIL import Image

import nearwise
from benchmarks import scenes
from benchmarks.photo_sets import recogniser_file
from nearwise.cli.app import app
from nearwise.commands.read import pretrained
from nearwise.errors import InputError
from nearwise.photos.recogniser import ALPHABET, Recogniser, _texts

MODEL = recogniser_file()


def run(*arguments):
    return CliRunner().invoke(app, ["read", *map(str, arguments)])


@pytest.fixture
def receipt(page, tmp_path):
    Image.fromarray(page(scenes.typeset("12.50"))).save(tmp_path / "receipt.png")
    return tmp_path / "receipt.png"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves its `content` as the publisher's file, or with none refuses. It lists what was `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append((self.command, self.path))
            self.send_response(200 if server.content else 403)
            self.send_header("X-Repo-Commit", pretrained.REVISION)
            self.send_header("ETag", hashlib.sha256(server.content).hexdigest())
            self.send_header("Content-Length", len(server.content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.content = [], MODEL.read_bytes()
        home = f"http://127.0.0.1:{server.server_port}"
        address = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, home)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "ENDPOINT", home)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(pretrained, "SHA256", hashlib.sha256(server.content).hexdigest())
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_file_is_downloaded_once_and_only_when_asked_for(hub, receipt):
    assert run(receipt).stdout == run(receipt, "--ocr-model", MODEL).stdout == "12.50\n"
    assert hub.asked == []
    first = run(receipt, "--ocr")
    assert (first.stdout, "Downloading PaddlePaddle/" in first.stderr) == ("12.50\n", True)
    assert hub.asked[-1] == ("GET", f"/{pretrained.REPOSITORY}/resolve/{pretrained.REVISION}/inference.onnx")
    hub.asked.clear()
    second = run(receipt, "--ocr")
    assert (second.stdout, second.stderr, hub.asked) == ("12.50\n", "", [])


@pytest.mark.parametrize(("content", "said"), [(b"", "Forbidden. Try again"), (b"another file", "checksum")])
def test_a_failed_or_false_download_is_explained(hub, receipt, content, said):
    hub.content = content
    result = run(receipt, "--ocr")
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_a_named_model_may_be_a_folder_and_must_read_the_sample(receipt, tmp_path):
    with pytest.raises(InputError, match=r"no file .*inference\.onnx"):
        nearwise.read(receipt, ocr_model=tmp_path)
    (tmp_path / "inference.onnx").write_bytes(MODEL.read_bytes())
    assert nearwise.read(receipt, ocr_model=tmp_path).text == "12.50"
    (tmp_path / "empty.onnx").touch()
    for other in (receipt, tmp_path / "empty.onnx", *set(MODEL.parent.glob("*.onnx")) - {MODEL}):
        with pytest.raises(InputError, match="did not read a test line"):
            nearwise.read(receipt, ocr_model=other)


def test_the_beam_search_sums_every_spelling_of_a_text():
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 3)  # of a 0, a 1 and nothing, at three steps
    exact = {}
    for path in np.ndindex(3, 3, 3):
        text = "".join(str(one) for one, last in zip(path, (2, *path), strict=False) if one not in (2, last))
        exact[text] = exact.get(text, 0) + chances[range(3), path].prod()
    assert _texts(np.pad(chances[:, :2], ((0, 0), (0, len(ALPHABET) - 2)))) == pytest.approx(exact)


def test_boxes_lines_and_columns_are_those_of_the_built_in_reader(page, write):
    row = np.hstack([np.pad(write("27"), ((0, 0), (0, 120))), write("430")])
    picture = np.rot90(page(row, "685", scenes.typeset("Thanks")))
    (alone,), (both,) = (nearwise.read(picture, ocr_model=model).images for model in (None, MODEL))
    assert both.table() == alone.table() == [["27", "430"], ["685", ""]]
    assert [digit.box for digit in both.digits] == [digit.box for digit in alone.digits]
    assert [number.box for number in both.numbers] == [number.box for number in alone.numbers]
    assert min(number.confidence for number in both.numbers) > 0.9
    json.dumps(both.to_dict())


@pytest.mark.parametrize("word", ["Apt", "No", "Total"])
def test_a_word_beside_a_number_is_not_read_into_it(page, word):
    assert nearwise.read(page(scenes.typeset(f"{word}  3086427")), ocr_model=MODEL).text == "3086427"


@pytest.mark.parametrize("printed", ["3+4", "1e5"])
def test_a_sign_that_both_readers_pass_over_leaves_a_doubt(page, printed):
    assert nearwise.read(page(scenes.typeset(printed), size=(200, 800)), ocr_model=MODEL).images[0].doubtful


def test_agreement_does_not_settle_a_doubt_about_the_turn(page):
    upside_down = np.rot90(page(scenes.typeset("826")), 2)  # which looks much like 928
    (reading,) = nearwise.read(upside_down, ocr_model=MODEL).images
    assert (reading.text, reading.confidence < 0.9) == ("826", True)
    assert nearwise.read(upside_down, ocr_model=MODEL, rotate=180).images[0].confidence > 0.9


def test_a_length_and_a_list_of_codes_still_choose_but_do_not_bend(page):
    picture = page("12", "02134", scenes.typeset("67.89"))
    assert nearwise.read(picture, ocr_model=MODEL, length=5).text == "02134"
    assert nearwise.read(picture, ocr_model=MODEL, allowed=["6789", "1"]).text == "6789"
    (reading,) = nearwise.read(page("02134"), ocr_model=MODEL, allowed=["02184"]).images
    assert (reading.text, reading.remark) == ("", "no digits that fit (saw 02134)")


@pytest.fixture
def squeezed(page, tmp_path):
    """Print so narrow and close that the built-in reader cannot part it."""
    ink = np.zeros((86, 300), np.float32)
    for place, digit in enumerate("308649"):
        own = scenes.typeset(digit)
        np.maximum(part := ink[:, 22 * place :][:, : own.shape[1]], own, out=part)
    Image.fromarray(page(ink)).save(tmp_path / "squeezed.png")
    return tmp_path / "squeezed.png"


def test_a_doubtful_reading_names_the_option_which_then_mends_it(squeezed):
    alone, both = run(squeezed), run(squeezed, "--ocr-model", MODEL, "--json")
    assert alone.stdout != "308649\n"
    assert "--ocr adds a second reader" in alone.stderr
    (image,) = json.loads(both.stdout)["images"]
    assert image["text"] == "".join(digit["label"] for digit in image["digits"]) == "308649"
    assert image["confidence"] < 0.9  # the readers disagree
    assert "--ocr" not in both.stderr
    assert "The confidence is only" in both.stderr


def test_a_text_that_the_recogniser_disputes_is_doubtful(page, monkeypatch):
    picture = page("6373")
    assert nearwise.read(picture, ocr_model=MODEL).images[0].confidence > 0.9
    monkeypatch.setattr(Recogniser, "read", lambda *_: ({"63.73": 0.6, "6373": 0.3}, 1.0))
    monkeypatch.setattr(Recogniser, "__init__", lambda *_: None)
    (reading,) = nearwise.read(picture, ocr_model=MODEL).images
    assert (reading.text, reading.confidence < 0.8) == ("6373", True)
