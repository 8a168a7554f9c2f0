import io
import json
import mmap
import pickle
import random
import sys
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import nearwise
from nearwise.errors import InputError
from nearwise.models.predictor import FORMAT
from nearwise.models.registry import MODELS
from nearwise.models.storage import archive
from tests.invented import plants, strokes
from tests.models.make_model_files import asked, new_rows

FILES = sorted(f"{file.parent.name}/{file.stem}" for file in Path(__file__).parent.glob("format-*/*.nw"))


def saved(name):
    return Path(__file__).parent / f"{name}.nw"


def members(name="format-1/knn"):
    with zipfile.ZipFile(saved(name)) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewritten(path, content, compression=zipfile.ZIP_STORED):
    """With right checksums, as a hostile file would have."""
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, data in content.items():
            file.writestr(name, data)
    return path


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.nw"


@pytest.mark.parametrize("name", FILES)
def test_files_of_every_format_give_the_answers_that_they_gave(name):
    file = saved(name)
    expected = json.loads(file.with_name("answers.json").read_text())[file.stem]
    frame = nearwise.predict(file, new_rows(file.stem), **asked(file.stem)).frame
    assert frame.rows() == [
        pytest.approx(tuple(row), abs=0.02 if "numbers" in name else 1e-6) for row in expected
    ]


def test_every_model_has_a_file_of_the_current_format():
    assert {f"format-{FORMAT}/{model}" for model in MODELS} <= set(FILES)


def test_the_same_data_gives_the_same_bytes_and_numpy_reads_them(path, tmp_path):
    nearwise.fit(strokes(30), k=1, output=path)
    nearwise.load(path).save(tmp_path / "again.nw")
    assert path.read_bytes() == (tmp_path / "again.nw").read_bytes()
    with np.load(path, allow_pickle=False) as arrays:
        assert np.array_equal(arrays["rows"], strokes(30).drop("label").to_numpy())


def test_large_arrays_are_mapped_and_still_checked(path, monkeypatch):
    monkeypatch.setattr(archive, "_LARGEST_COPIED", 10_000)
    monkeypatch.setattr(archive, "LARGEST_CHECKED", 10_000)
    nearwise.fit(strokes(600), k=1, output=path)
    loaded = nearwise.load(path)
    rows = loaded.predictor.model.rows
    assert isinstance(rows.base.base.obj, mmap.mmap)
    assert rows.ctypes.data % 64 == 0
    if sys.platform == "win32":  # which lets nothing replace a mapped file
        path = path.with_name("other.nw")
    nearwise.fit(strokes(600, 2), k=1, output=path)  # replacing the file does not disturb its readers
    assert np.array_equal(rows, strokes(600).drop("label").to_numpy())

    data = bytearray(path.read_bytes())
    data[data.index(b"rows.npy") + 5000] ^= 1
    path.write_bytes(data)
    assert nearwise.load(path, verify=False).classes == ("0", "1", "2")
    with pytest.raises(InputError, match=r"rows\.npy does not match its checksum"):
        nearwise.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    with pytest.raises(InputError, match=r"has format 99.*Upgrade"):
        nearwise.load(rewritten(path, {"manifest.json": '{"format": 99}', "new.npy": "?"}))


def test_a_pickle_is_never_run(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    with pytest.raises(InputError, match="not a plain array"):
        nearwise.load(rewritten(path, members() | {"labels.npy": npy(np.array([Trap()]))}))
    path.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a nearwise model"):
        nearwise.load(path)
    assert not (tmp_path / "sprung").exists()


def test_nothing_is_unpacked_or_allocated_on_a_header_s_word(path):
    with pytest.raises(InputError, match="compressed"):
        nearwise.load(rewritten(path, members(), zipfile.ZIP_DEFLATED))
    huge = npy(np.zeros(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }")
    with pytest.raises(InputError, match="not as long as its header says"):
        nearwise.load(rewritten(path, members() | {"rows.npy": huge}))
    with pytest.raises(InputError, match="damaged"):
        nearwise.load(rewritten(path, {"manifest.json": "[" * 100_000}))


def test_a_file_cut_short_or_with_a_changed_byte_never_gives_other_answers(path):
    nearwise.fit(plants(30), model="knn", output=path)
    sound, chance = path.read_bytes(), random.Random(0)
    for length in [0, 1, 40, len(sound) - 1, *chance.sample(range(len(sound)), 50)]:
        path.write_bytes(sound[:length])
        with pytest.raises(InputError, match="damaged"):
            nearwise.load(path)
    for position in chance.sample(range(len(sound)), 400):
        data = bytearray(sound)
        data[position] ^= chance.randrange(1, 256)
        path.write_bytes(data)
        with suppress(InputError):
            nearwise.load(path).save(path)
            assert path.read_bytes() == sound, position


def spoilt_arrays(array):
    yield from (array[:0], array[:-1], array.ravel()[:1], array[..., :-1], array[None], np.r_[array, array])
    yield from (array.astype(dtype) for dtype in (np.bool_, np.int8, np.uint64, np.float32, np.float64))
    limits = np.iinfo(array.dtype) if array.dtype.kind in "iu" else None
    for value in (0, 1, limits.min, limits.max) if limits else (0, -1, np.nan, np.inf, 1e300):
        yield np.full(array.shape, value).astype(array.dtype)
        yield np.where(np.arange(array.size).reshape(array.shape) == 1, value, array).astype(array.dtype)


def spoilt_documents(document):
    """The document with one value changed or missing. Of a long list, only the first items are tried."""
    yield from (None, -1, 0, 1, 10**30, 0.5, float("nan"), True, "auto", "\ud800", [], [1, 1], {})
    if isinstance(document, dict):
        for key, value in document.items():
            yield {name: item for name, item in document.items() if name != key}
            yield from (document | {key: spoilt} for spoilt in spoilt_documents(value))
    elif isinstance(document, list) and document:
        yield from (document[1:], document * 2, document[::-1])
        yield from ([*document[:-1], spoilt] for spoilt in spoilt_documents(document[-1]))


def spoilt_files(content):
    manifest = json.loads(content["manifest.json"])
    for model in MODELS:
        yield "manifest.json", json.dumps(manifest | {"settings": manifest["settings"] | {"model": model}})
    for document in spoilt_documents(manifest):
        yield "manifest.json", json.dumps(document)
    for name in list(content)[1:]:
        yield name, None
        with np.errstate(all="ignore"):
            arrays = list(spoilt_arrays(np.atleast_1d(np.load(io.BytesIO(content[name])))))
        yield from ((name, npy(array)) for array in arrays)


@pytest.mark.parametrize("file", [name for name in FILES if name.startswith("format-1") or "blend" in name])
def test_a_hostile_file_is_refused_or_answers_in_good_order(path, file):
    model = saved(file).stem
    content, rows, faults, answered = members(file), new_rows(model), [], 0
    for name, data in spoilt_files(content):
        rewritten(path, {key: value for key, value in (content | {name: data}).items() if value is not None})
        try:
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                prediction = nearwise.predict(path, rows, votes=model in ("knn", "shape"), **asked(model))
                assert prediction.frame.height == 6
                assert np.isfinite(prediction.frame.select("^proba_.*|price|low|high$").to_numpy()).all()
                assert repr(prediction.model).encode()
                answered += 1
        except Exception as error:
            faults.append((name, data[:140], repr(error)))
    assert not faults
    assert answered > 20  # the changes get past the checksums
