"""Makes the model files of the current format from invented data. A released format's are never made again.

Run it as `python -m tests.models.make_model_files`.
"""

import json
from pathlib import Path

import nearwise
from nearwise.models.predictor import FORMAT
from tests.invented import houses, parcels, plants, strokes

JOBS = {
    "knn": (plants, 36, {"weights": "distance"}),
    "shape": (strokes, 36, {}),
    "linear": (plants, 36, {"band": "0.4:0.6"}),
    "logistic": (plants, 400, {"max_error": 0.05}),
    "forest": (plants, 36, {"class_weight": "balanced"}),
    "learned": (plants, 36, {}),
    "boosting": (plants, 36, {}),
    "blend": (parcels, 120, {}),
    **{f"{model}-numbers": (houses, 70, {"label": "price"}) for model in ("knn", "linear", "forest")},
    "blend-numbers": (houses, 150, {"label": "price", "score": "mae"}),
}


def new_rows(model):
    """The rows whose answers are kept beside each file."""
    return JOBS[model][0](6, 1)


def asked(job):
    """The options that give the most figures."""
    return {"interval": 0.8} if job.endswith("numbers") else {"proba": True}


if __name__ == "__main__":
    folder, lines = Path(__file__).with_name(f"format-{FORMAT}"), []
    for job, (make, rows, options) in JOBS.items():
        fitted = nearwise.fit(make(rows), model=job.split("-")[0], output=folder / f"{job}.nw", **options)
        lines.append(f'"{job}": {json.dumps(fitted.predict(new_rows(job), **asked(job)).frame.rows())}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
