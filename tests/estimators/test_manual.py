import re
from pathlib import Path


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "estimators.md").read_text("utf-8")
    found = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, found)
    assert len(set(found["clusters"])) >= 10
    assert found["accuracy"] > 0.95
    assert found["rows"][:, 0].tolist() == [0, 1]
    assert found["scores"].argmax() + 1 == found["best_k"]
