import gzip
import hashlib
import re
from pathlib import Path

import numpy as np

from tests.pages import DOCS, page_text, run_page


def test_the_digit_study(data, tmp_path, monkeypatch):
    """A small real pair stands in for Kaggle's files."""
    monkeypatch.chdir(tmp_path)
    page, kaggle = page_text("studies.md", "Kaggle's digits"), data / "kaggle-digits"
    for file in (data / "mnist").glob("*.gz"):
        Path(file.name).symlink_to(file)
        assert hashlib.md5(gzip.decompress(file.read_bytes())).hexdigest() in page
    Path("train.csv").symlink_to(kaggle / "train.csv")
    Path("test.csv").symlink_to(kaggle / "test.csv.gz")

    _, _, chosen, one, ten, _, careful, _ = run_page("studies.md", "Kaggle's digits")

    truth, classic, best = (
        np.loadtxt(file, delimiter=",", skiprows=1)[:, 1]
        for file in (kaggle / "test_truth.csv", "classic.csv", "submission.csv")
    )
    assert chosen["model"] == careful["model"] == "shape"
    assert np.mean(best != truth) < np.mean(classic != truth) / 4
    for run in (one, ten, careful):
        assert f"| {run['rows'] - run['set_aside']:,} | {run['wrong']} " in page
    assert careful["set_aside"] <= 300
    assert careful["accuracy"] >= 0.999
    assert Path("why.png").stat().st_size


def test_the_python_example_of_the_shape_page(capsys):
    exec(re.search(r"```python\n(.*?)```", (DOCS / "shape.md").read_text(), re.DOTALL)[1], {})
    assert float(capsys.readouterr().out) > 0.98
