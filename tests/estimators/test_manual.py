import re
from pathlib import Path


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "estimators.md").read_text()
    found = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], found)
    assert found["accuracy"] > 0.95
    assert found["rows"][:, 0].tolist() == [0, 1]
    assert found["scores"].argmax() + 1 == found["best_k"]
