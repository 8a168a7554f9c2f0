"""How these files were made, from invented data. A released format's files are never made again."""

import json
from pathlib import Path

import nearwise
from tests.invented import plants, strokes

JOBS = {
    "knn": (plants, 36, {"k": 5, "weights": "distance"}),
    "shape": (strokes, 36, {}),
    "linear": (plants, 36, {"band": "0.4:0.6"}),
    "logistic": (plants, 400, {"max_error": 0.05}),
    "forest": (plants, 36, {}),
}

folder, lines = Path(__file__).parent, []
for model, (make, rows, options) in JOBS.items():
    fitted = nearwise.fit(make(rows), model=model, output=folder / f"{model}.nw", **options)
    answers = fitted.predict(make(6, 1), proba=True).frame
    lines.append(f'"{model}": {json.dumps(answers.rows())}')
(folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
