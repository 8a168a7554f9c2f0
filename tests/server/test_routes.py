import gzip
import io
import json
import mimetypes
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from PIL import Image

import nearwise
from nearwise.cli.app import app
from nearwise.models.sample import sample_digits
from nearwise.server import access
from nearwise.server.app import FOR_PAGE
from nearwise.server.options import ServeOptions
from nearwise.server.running import host_names
from nearwise.server.service import Service
from nearwise.server.tables import Tables

DIGITS = sample_digits().features.values
CSV = "size,colour\n3,red\n35,blue\n"
ANSWERS = ["<b>small</b>", "=1+1"]


def photo(text):
    strip = np.hstack([DIGITS[500 * int(digit) + 3].reshape(28, 28) for digit in text])
    Image.fromarray(255 - np.pad(strip, 4).repeat(3, 0).repeat(3, 1)).save(file := io.BytesIO(), "PNG")
    return {"image": ("envelope.png", file.getvalue())}


def written(kind, text=CSV):
    getattr(pl.read_csv(text.encode()), f"write_{kind}")(file := io.BytesIO())
    return file.getvalue()


def labels(response):
    assert response.status_code == 200, response.text
    return [row[response.json()["columns"][1]] for row in response.json()["predictions"]]


def refusal(response, status=400):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def test_health_describes_the_model(client, digits, table, symbols):
    about = client(digits).get("/health").json()
    assert (about["status"], about["model"], about["rows"], about["image"]) == ("ok", "shape", 5000, [28, 28])
    assert [client(each).get("/health").json()["reads"] for each in (digits, symbols, table)] == [
        "digits",
        "pictures",
        None,
    ]


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"rows": [[3, "red"], [35, "blue"]]}},
        {"json": [{"colour": "red", "size": 3}, {"colour": "blue", "size": 35}]},
        {"content": '[[3, "red"], [35, "blue"]]'},
        {"content": CSV, "headers": {"Content-Type": "text/csv"}},
        {"content": CSV, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": CSV.replace(",", ";").replace("\n", "\r\n").encode("utf-16")},
        {"files": {"file": ("rows.csv", CSV)}},
        {"files": {"file": ("rows.csv.gz", gzip.compress(CSV.encode()))}},
        {"files": {"file": ("rows.xlsx", written("excel"))}},
        {"files": {"file": ("~nobody-here/rows.parquet", written("parquet"))}},
        {"content": written("parquet")},
    ],
)
def test_every_way_to_send_rows_gives_the_same_labels(client, table, request_):
    assert labels(client(table).post("/predict", **request_)) == ANSWERS


def test_the_answer_is_that_of_the_python_function(client, digits):
    rows = DIGITS[::500]
    expected = json.loads(digits.fitted.predict(rows, proba=True, votes=True).to_json())
    kaggle = "\n".join(",".join(map(str, row)) for row in [[f"pixel{i}" for i in range(784)], *rows])
    for request in (
        {"json": rows.tolist()},
        {"json": rows.reshape(-1, 28, 28).tolist()},
        {"content": kaggle},
    ):
        response = client(digits).post("/predict?proba=true&votes=true", **request)
        assert labels(response) == list(range(10))
        assert expected.items() <= response.json().items()


def test_known_labels_are_scored_and_the_table_can_come_as_csv(client, table):
    body = "name,size,colour,label\nx,3,red,=1+1\ny,35,blue,=1+1\n"
    assert client(table).post("/predict", content=body).json()["accuracy"] == 0.5
    response = client(table).post("/predict?id=name", content=body, headers={"Accept": "text/csv"})
    assert response.text == "name,label\nx,<b>small</b>\ny,'=1+1\n"


def test_a_reply_in_csv_carries_its_warnings_in_headers(client, table):
    response = client(table).post("/predict", content=CSV + '"合计\nall",\n', headers={"Accept": "text/csv"})
    assert len(response.text.splitlines()) == 3
    assert (
        "left out the footer that starts here (\\u5408\\u8ba1\\nall)" in response.headers["Nearwise-Warning"]
    )


def test_a_form_is_known_in_any_letter_case(client, table, digits):
    for service, route, files in [(table, "/predict", {"file": CSV}), (digits, "/read", photo("7"))]:
        form = client(service).build_request("POST", route, files=files)
        kind = form.headers["Content-Type"].replace("multipart/form-data", "Multipart/Form-Data")
        response = client(service).post(route, content=form.read(), headers={"Content-Type": kind})
        assert response.json() == client(service).post(route, files=files).json()
        assert response.status_code == 200


def test_warnings_go_to_the_request_that_caused_them(client, table):
    asker = client(table)
    assert asker.post("/predict", content="size,colour,label\n3,red,odd\n").json()["warnings"]
    assert not asker.post("/predict", content=CSV).json()["warnings"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "empty|no rows"),
        ("size,colour\n3,red\n4\n", "line 3"),
        ("colour\nred\n", "size"),
        ('{"rows": [[3, "red"]', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"rows": []}', "at least one row"),
        ('{"rows": [[3, "red"]], "proba": true}', "address"),
        ("[3, 4]", "lists of values"),
        ('[[3, "red"], [4]]', "one length"),
        ('[["big", "red"]]', "big"),
        ('[[[3], "red"]]', "."),
        ('[{"size": {"a": 1}, "colour": [1]}]', "."),
        ('[[1e999, "red"]]', "."),
        ("[[]]", "."),
        ("[{}]", "."),
        ('[{"size": 3, "colour": "red", "\\ud800": 1}]', "half of a character"),
        ('[{"size": 3}, {"\\ud800": 1}]', "half of a character"),
        (b"%PDF-1.7\n1 0 obj\n", "is a PDF"),
        (photo("1")["image"][1], "is a picture, not a table"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "is a picture, not a table"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (written("parquet")[:-20], "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_rows_get_the_cause(client, table, body, cause):
    assert re.search(cause, refusal(client(table).post("/predict", content=body)))


def test_a_json_row_gets_the_answer_that_it_would_get_alone(client, table):
    rows = [{"size": 3, "colour": "red"}, {"SIZE": 35, "Colour": "blue"}]
    strangers = [{"size": 3, "colour": "red", f"key{place}": 1} for place in range(3000)]
    assert labels(client(table).post("/predict", json=rows + strangers))[:2] == ANSWERS


@pytest.mark.parametrize("kind", ["text/csv", "application/json"])
def test_the_charset_of_a_body_or_of_a_forms_file_is_honoured(client, table, kind):
    text = (
        "name,size,colour\n東京,3,red\n"
        if "csv" in kind
        else '[{"name": "東京", "size": 3, "colour": "red"}]'
    )
    content, content_type = text.encode("shift_jis"), f'{kind}; charset="Shift_JIS"'
    for request in (
        {"content": content, "headers": {"Content-Type": content_type}},
        {"files": {"file": ("rows", content, content_type)}},
    ):
        document = client(table).post("/predict?id=name", **request).json()
        assert (document["predictions"][0]["name"], document["warnings"]) == ("東京", [])
    unknown = client(table).post(
        "/predict", content=content, headers={"Content-Type": f"{kind}; charset=klingon"}
    )
    assert "known encoding" in refusal(unknown)


def test_the_page_gets_every_column_of_the_input_whatever_it_is_called(client):
    rows = [{"Row": row, "confidence": 1 - row, "*": 2 * row, "label": "ab"[row]} for row in (0, 1) * 3]
    service = Service.of(nearwise.fit(rows, k=1, columns=["Row", "confidence", "*"]), ServeOptions.parse({}))
    response = client(service).post(
        "/predict", content="Row,confidence,*\n1,0,2\n", headers={"Accept": FOR_PAGE}
    )
    assert response.json()["csv"] == "Row.1,label,confidence.1,Row,confidence,*\n1,b,1.0,1,0,2\n"


def test_notes_come_with_the_answer(client, table):
    document = client(table).post("/predict", content="3,red\n35,blue\n").json()
    assert document["notes"] == ["The columns of the body are matched to the training data's by position."]


def test_a_message_advises_only_options_that_the_route_takes(client, table):
    assert refusal(client(table).post("/predict", content="colour\nred\n")).endswith("the same columns.")
    assert "decimal=, or decimal=." in refusal(
        client(table).post("/predict", content="size;colour\n1,234;red\n")
    )


def test_a_string_is_never_taken_for_a_path(client, table, digits, tmp_path):
    (rows := tmp_path / "rows.csv").write_text(CSV)
    for body in (str(rows), [str(rows)], {"rows": str(rows)}, {"rows": [str(rows)]}):
        assert "lists of values" in refusal(client(table).post("/predict", json=body))
    (codes := tmp_path / "codes.txt").write_text("02134\n")
    response = client(digits).post("/read", files=photo("02134"), data={"allowed": str(codes)})
    assert "codes of digits" in refusal(response)


def test_rows_and_bytes_are_limited(client, table):
    asker = client(table, most_rows=2, most_bytes=50_000)
    assert labels(asker.post("/predict", content=CSV)) == ANSWERS
    for request in (
        {"content": CSV + "4,red\n"},
        {"content": written("excel", CSV + "4,red\n")},
        {"json": [[3, "red"]] * 3},
    ):
        assert "at most 2 rows" in refusal(asker.post("/predict", **request), 413)
    assert "MB" in refusal(asker.post("/predict", content=b" " * 50_001), 413)
    packed = gzip.compress(CSV.encode() + b"\n" * 50_000)
    assert "unpacks to more" in refusal(asker.post("/predict", content=packed), 413)
    assert "MB" in refusal(asker.post("/predict", content=iter([b" " * 30_000] * 2)), 413)
    form = asker.build_request("POST", "/read", files={"image": b" " * 60_000})
    headers = {"Content-Type": form.headers["Content-Type"]}
    assert "MB" in refusal(asker.post("/read", content=iter([form.read()]), headers=headers), 413)


def test_a_stalled_body_is_given_up(client, table, monkeypatch):
    monkeypatch.setattr(access, "PATIENCE", 0.05)
    with socket.create_connection(("127.0.0.1", client(table).base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nsize")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("before", [b"", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"])
def test_a_connection_whose_headers_never_finish_is_closed(client, table, monkeypatch, before):
    monkeypatch.setattr(access, "PATIENCE", 0.3)
    with socket.create_connection(("127.0.0.1", client(table).base_url.port), timeout=20) as connection:
        connection.sendall(before)
        if before:
            assert connection.recv(12) == b"HTTP/1.1 200"
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: loc")
        assert b"HTTP/1.1" not in connection.makefile("rb").read()


def test_an_answer_may_take_longer_than_the_headers_may(client, table, monkeypatch):
    predict = Tables.predict
    monkeypatch.setattr(access, "PATIENCE", 0.5)
    monkeypatch.setattr(Tables, "predict", lambda *given: time.sleep(1) or predict(*given))
    url = client(table).base_url.join("/predict")
    assert labels(httpx.post(url, content=CSV, timeout=60, trust_env=False)) == ANSWERS


def test_the_pages_scripts_are_scripts_whatever_the_system_says(client, table, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert client(table).get("/page/main.js").headers["content-type"].startswith("text/javascript")
    assert client(table).get("/page/other.js").status_code == 404


def test_read_answers_with_one_image(client, digits):
    response = client(digits).post("/read", files=photo("02134"))
    expected = json.loads(nearwise.read(photo("02134")["image"][1]).to_json())["images"][0]
    assert response.json() == expected | {"file": "envelope.png"}
    assert expected["text"] == "02134"


def test_the_further_pages_of_a_tiff_are_mentioned_and_can_be_read(client, digits):
    first, second = (Image.open(io.BytesIO(photo(text)["image"][1])) for text in ("021", "34"))
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    one, two, three = (
        client(digits).post(f"/read{query}", files={"image": file.getvalue()})
        for query in ("", "?page=2", "?page=3")
    )
    assert (one.json()["text"], two.json()["text"], two.json()["page"]) == ("021", "34", 2)
    assert "page=2 reads the next" in one.json()["warnings"][0]
    assert "has 2 pages" in refusal(three)


def test_options_of_read_come_in_the_address_or_the_form(client, digits):
    for way in ("params", "data"):
        options = {way: {"crop": "0,0,180,108", "allowed": ["02", "99"]}}
        assert client(digits).post("/read", files=photo("02134"), **options).json()["text"] == "02"


def test_bad_pictures_and_options_get_the_cause(client, digits, table):
    asker = client(digits)
    assert "image" in refusal(asker.post("/read", files={"file": b"x"}), 422)
    assert "notes.txt is not a PNG" in refusal(asker.post("/read", files={"image": ("notes.txt", b"x")}))
    assert "length" in refusal(asker.post("/read?length=0", files=photo("1")))
    assert "lenght" in refusal(asker.post("/read?lenght=5", files=photo("1")), 422)
    assert "labels rows" in refusal(client(table).post("/read", files=photo("1")))


def test_a_shape_model_of_other_things_labels_the_whole_picture(client, symbols):
    document = client(symbols).post("/read?neighbours=3", files=photo("0")).json()
    assert (document["text"], document["digits"][0]["runner_up"]) == ("ring", "bar")
    assert [each["label"] for each in document["digits"][0]["neighbours"]] == ["ring"] * 3


@pytest.mark.parametrize(("shift", "reads"), [(0, "digits"), (5, "pictures")])
def test_a_source_reads_photos_only_if_its_classes_are_the_digits_they_name(shift, reads):
    pictures = DIGITS[::50].reshape(-1, 28, 28)
    fitted = nearwise.fit(pictures, (np.arange(100) // 10 + shift) % 10, model="shape")
    assert Service.of(fitted, ServeOptions.parse({})).reads == reads


def test_neighbours_are_shown_only_where_allowed(client, digits):
    (digit,) = client(digits).post("/read?neighbours=5", files=photo("3")).json()["digits"]
    assert [each["label"] for each in digit["neighbours"]] == ["3"] * 5
    closed = client(digits, neighbours=False)
    for way in ("params", "data"):
        assert "--neighbours" in refusal(
            closed.post("/read", files=photo("3"), **{way: {"neighbours": 1}}), 403
        )
    assert "picture" not in closed.post("/read", files=photo("3")).text


def test_only_loopback_without_further_names_is_private():
    assert host_names("localhost", "127.0.0.1", ())[1]
    assert host_names("::1", "::1", ())[1]
    assert not host_names("0.0.0.0", "0.0.0.0", ())[1]
    assert host_names("localhost", "127.0.0.1", ["Digits.example"]) == (
        {"localhost", "digits.example"},
        False,
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST:9"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "digits.example"}, 200),
        ({"Origin": "https://digits.example"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "[oops"}, 400),
        ({"Host": ""}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_the_host_and_origin_headers_are_checked(client, table, headers, status):
    asker = client(table, names=frozenset(["digits.example"]))
    assert asker.post("/predict", content=CSV, headers=headers).status_code == status


def test_large_requests_hold_up_neither_small_ones_nor_health(client, table, monkeypatch):
    started, finish, predict = threading.Semaphore(0), threading.Event(), Tables.predict

    def slow_when_large(self, upload, options):
        if upload.size > 100:
            started.release()
            finish.wait(60)
        return predict(self, replace(upload, file=io.BytesIO(CSV.encode())), options)

    monkeypatch.setattr(Tables, "predict", slow_when_large)
    asker = client(table)
    with ThreadPoolExecutor(8) as pool:
        large = [pool.submit(asker.post, "/predict", content=CSV * 20_000) for _ in range(8)]
        assert all(started.acquire(timeout=60) for _ in range(2))
        assert labels(asker.post("/predict", content=CSV)) == ANSWERS
        assert asker.get("/health").status_code == 200
        assert not any(each.done() for each in large)
        finish.set()
        assert all(labels(each.result()) == ANSWERS for each in large)


def test_a_full_queue_says_so(client, table, monkeypatch):
    monkeypatch.setattr(access, "MOST_WAITING", 0)
    assert "Try again" in refusal(client(table).post("/predict", content=CSV), 503)


def test_a_port_in_use_gets_a_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["serve", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 2
    assert "Try another --port" in result.stderr


def test_the_command_serves_a_saved_model_on_loopback_until_interrupted(table, tmp_path):
    table.fitted.save(tmp_path / "model.nw")
    command = [sys.executable, "-m", "nearwise", "serve", tmp_path / "model.nw", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[2]
            assert url.startswith("http://127.0.0.1:")
            assert labels(httpx.post(f"{url}/predict", content=CSV, timeout=60, trust_env=False)) == ANSWERS
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (1 if sys.platform == "win32" else 130)  # Windows ends it outright
