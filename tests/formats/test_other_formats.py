import datetime
import gzip
import struct

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from nearwise.errors import InputError
from nearwise.formats import matrices
from nearwise.formats.opening import as_list, open_source
from nearwise.formats.source import Expected
from nearwise.options.files import ReadOptions

PICTURES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)


def opened(given, **options):
    return open_source(given, ReadOptions.parse(options))


def rows(given, **options):
    return opened(given, **options).read().frame().rows()


@pytest.fixture
def file(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def idx(array, code=8):
    return bytes([0, 0, code, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.tobytes()


def test_idx_images_find_their_labels(file):
    file(gzip.compress(idx(np.array([7, 1, 7, 2], np.uint8))), "a-labels-idx1-ubyte.gz")
    source = opened(file(idx(PICTURES), "a-images-idx3-ubyte"))
    table = source.read()
    assert (source.image, table.text(source.label).to_list()) == ((2, 3), ["7", "1", "7", "2"])
    assert table.numbers.tolist() == PICTURES.reshape(4, 6).tolist()


def test_idx_is_big_endian_and_must_be_whole(file):
    assert rows(file(idx(np.array([[1.5, -2]], ">f4"), 0x0D))) == [(1.5, -2)]
    with pytest.raises(InputError, match="promises 40 bytes, but it has 39"):
        opened(file(idx(PICTURES)[:-1]))


@pytest.mark.parametrize("array", [PICTURES[..., None], np.asfortranarray(PICTURES), PICTURES.astype(">f2")])
def test_npy_gives_the_same_pictures_in_any_layout(array, tmp_path):
    np.save(tmp_path / "a.npy", array)
    assert opened(tmp_path / "a.npy").image == (2, 3)
    assert rows(tmp_path / "a.npy") == list(map(tuple, PICTURES.reshape(4, 6).tolist()))


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]], object))
    with pytest.raises(InputError, match="objects"):
        opened(tmp_path / "a.npy")


def test_npz_gives_its_training_or_test_part(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x_train=[[1, 2]], y_train=["a"], x_test=[[3, 4]], y_test=["b"])
    assert rows(path) == [(1, 2, "a")]
    assert open_source(path, ReadOptions(), Expected(is_input=True)).read().frame().rows() == [(3, 4, "b")]
    np.savez(path, one=[[1, 2]], two=[[3, 4]])
    assert rows(path, sheet="two") == [(3, 4)]
    with pytest.raises(InputError, match=r"one, two. Choose one with sheet="):
        opened(path)


@pytest.mark.parametrize(
    ("names", "sheet"),
    [
        ("X_Train Y_Train X_Test Y_Test", None),
        ("x_val y_val x_train y_train x_test y_test", "x_val"),
        ("train_images train_labels test_images test_labels", None),
        ("x2 y2 x1 y1", "x2"),
        ("arr_0 arr_1", None),
    ],
)
def test_npz_pairs_rows_with_the_labels_of_their_own_split(tmp_path, names, sheet):
    arrays = {name: [at // 2] * 2 if at % 2 else [[at // 2] * 2] * 2 for at, name in enumerate(names.split())}
    np.savez(tmp_path / "a.npz", **arrays)
    assert rows(tmp_path / "a.npz", sheet=sheet) == [(0, 0, "0")] * 2


def test_npz_takes_no_labels_from_another_split(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=[[1, 2]], y_train=[0], x_test=[[3, 4]])
    assert rows(tmp_path / "a.npz", sheet="x_test") == [(3, 4)]


def test_libsvm_is_recognised_however_long_its_lines(file):
    line = " ".join(f"{index}:0.125" for index in range(1, 9000))
    for label in ("1", "-1", "100", "1000", "10000"):  # moves any cut through an entry
        assert opened(file(f"{label} {line}\n" * 2)).sparse


@pytest.mark.parametrize("name", ["a1a", "heart_scale"])
def test_libsvm_reads_as_in_scikit_learn(data, name):
    values, labels = load_svmlight_file(str(data / "tables" / "libsvm" / name))
    table = opened(data / "tables" / "libsvm" / name).read()
    assert np.array_equal(table.numbers, values.toarray())
    assert table.text("label").cast(float).to_list() == labels.tolist()


HEADER = "% note\n@RELATION r\n@attribute 'a b'\treal\n"
HEADER += "@attribute code {2, 1}\n@attribute class {'it\\'s', no}\n@data\n"


def test_arff_dense_and_sparse_agree(file):
    dense = file(HEADER + "1.5, 1 ,'it\\'s'\n% note, with, commas\n\n?,?,no\n0,2,no\n", "dense")
    sparse = file(HEADER + "{0 1.5, 1 1}\n{0 ?,1 ?,2 'no'}\n{2 no}\n", "sparse")
    assert rows(dense) == rows(sparse) == [(1.5, "1", "it's"), (None, None, "no"), (0, "2", "no")]
    assert (
        opened(dense).declared
        == opened(sparse).declared
        == {"a b": "number", "code": "category", "class": "category"}
    )


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('"red oak"', "red oak"),
        ("\t'red, oak'", "red, oak"),
        ("'oak'% checked", "oak"),
        ("oak % checked, twice", "oak"),
        ("'50% oak' % it's so", "50% oak"),
        (r"'a\tb'", "a\tb"),
        (r"'a\\tb'", r"a\tb"),
        (r'''"say \"hi\""''', 'say "hi"'),
    ],
)
def test_arff_values_are_read_as_weka_writes_them(file, cell, value):
    assert rows(file(f"{HEADER}1,1,'no'\n2,1,{cell}\n")) == [(1, "1", "no"), (2, "1", value)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,1,no\n1,no\n", "line 8: 2 fields"),
        (HEADER + "{0 1}\n{3 1}\n", "line 8: '3 1' is past the last attribute"),
        (HEADER + "{0 x}\n", "line 7: '0 x' has no number"),
        (HEADER.replace("real", "relational"), "line 3: expected @data"),
        (HEADER.replace("real", "date yyyy-MM") + "2020,1,no\n", 'line 7, column "a b".*form yyyy-MM'),
        (HEADER.replace("@data", ""), "no @data"),
        ("1 1:1\n1 1:2\n0 1:1 1:2\n", "line 3: '1:2' repeats an index"),
        ("1 1:1\n1 1:2\n0 1=1\n", "line 3: '1=1' is not of the form index:value"),
        ("1 1:1 2000000000:1\n", "2,000,000,000 columns"),
        ("1 99999:1\n" * 11_000, "limit is 1,073,741,824 cells"),
        (b"PAR1\x15\0 and then nothing", "cannot be read as Parquet"),
    ],
    ids=range(11),
)
def test_a_faulty_file_is_refused_with_its_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        rows(file(content))


def test_frames_parquet_and_python_values_agree(tmp_path):
    columns = {
        "x": [1.5, None],
        "key": [2**60 + 1, 3],
        "flag": [True, False],
        "day": [datetime.date(2024, 1, 2), None],
        "word": ["a", None],
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "[a].parquet")
    records = pl.DataFrame(columns).to_dicts()
    for given in (
        path,
        pl.DataFrame(columns),
        pl.LazyFrame(columns),
        pd.DataFrame(columns),
        columns,
        records,
    ):
        table = opened(given).read()
        assert [table.text(name).to_list() for name in table.names] == [
            ["1.5", ""],
            [str(2**60 + 1), "3"],
            ["True", "False"],
            ["2024-01-02", ""],
            ["a", ""],
        ]


def test_a_list_is_rows_unless_its_items_are_sources():
    eye = np.eye(2)
    assert [len(as_list(given)) for given in ([[1, 2], [3, 4]], (eye, [0, 1]), ["a", "b"], [eye, eye])] == [
        1,
        1,
        2,
        2,
    ]
    assert rows(scipy.sparse.csr_array(eye)) == [(1, 0), (0, 1)]
    with pytest.raises(InputError, match="2 rows but 3 labels"):
        opened((eye, [0, 1, 2]))
    with pytest.raises(InputError, match="not all of one length"):
        opened([[1, 2], [3]])


def test_a_large_matrix_is_allocated_on_disk(monkeypatch):
    monkeypatch.setattr(matrices, "IN_MEMORY", 20)
    assert matrices.allocate((2, 2), np.float32).base is None
    assert isinstance(matrices.allocate((3, 2), np.float32).base, np.memmap)


def test_a_stack_widens_its_type_and_moves_to_disk(monkeypatch):
    monkeypatch.setattr(matrices, "IN_MEMORY", 20)
    stack = matrices.Stack(2)
    runs = [np.full((6, 2), 200, np.uint8), np.full((6, 2), -1, np.int8), np.full((2, 2), 0.1)]
    for run in runs:
        stack.add(run)
    matrix = stack.finish()
    assert isinstance(matrix.base, np.memmap)
    assert np.array_equal(matrix, np.concatenate(runs))


def test_a_wide_frame_is_not_cut_into_parts_of_few_rows():
    values = np.random.default_rng(0).integers(0, 9, (1000, 3000))
    (part,) = open_source(pd.DataFrame(values), ReadOptions()).parts(frozenset(), False)
    assert np.array_equal(part.read().numbers, values)


def test_an_array_of_text_is_read_alike_from_a_file_and_from_memory(tmp_path):
    np.save(tmp_path / "cells.npy", cells := np.array([["1,5", "a"], ["2,25", "b"]]))
    for given in (cells, tmp_path / "cells.npy"):
        assert open_source(given, ReadOptions()).read().values(["column1"]).tolist() == [[1.5], [2.25]]
