"""Makes the model files of the current format from invented data. A released format's are never made again.

Run it as `python -m tests.models.make_model_files`.
"""

import json
from pathlib import Path

import nearwise
from nearwise.models.classifier import FORMAT
from tests.invented import parcels, plants, strokes

JOBS = {
    "knn": (plants, 36, {"weights": "distance"}),
    "shape": (strokes, 36, {}),
    "linear": (plants, 36, {"band": "0.4:0.6"}),
    "logistic": (plants, 400, {"max_error": 0.05}),
    "forest": (plants, 36, {"class_weight": "balanced"}),
    "learned": (plants, 36, {}),
    "boosting": (plants, 36, {}),
    "blend": (parcels, 120, {}),
}


def new_rows(model):
    """The rows whose answers are kept beside each file."""
    return JOBS[model][0](6, 1)


if __name__ == "__main__":
    folder, lines = Path(__file__).with_name(f"format-{FORMAT}"), []
    for model, (make, rows, options) in JOBS.items():
        fitted = nearwise.fit(make(rows), model=model, output=folder / f"{model}.nw", **options)
        lines.append(f'"{model}": {json.dumps(fitted.predict(new_rows(model), proba=True).frame.rows())}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
