"""The default model for numbers, and its 90% intervals, beside the defaults of CatBoost and LightGBM.

The peer for the intervals is split-conformal: CatBoost learns from three quarters of the training rows, and
the rest set one width for all. NEARWISE_TABLES runs only the tables that it names.
"""

import time
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.model_selection import train_test_split

import nearwise
from benchmarks.bench_blend import wanted
from benchmarks.harness import DATA, Row

TABLES = sorted(path.name.removesuffix(".csv.gz") for path in (DATA / "regression").glob("*.csv.gz"))
TUNING, UNSEEN = TABLES[::2], TABLES[1::2]
LEVEL = 0.9


def ours(rows, labels, queries):
    return nearwise.fit(rows, labels).predict(queries, interval=LEVEL).frame[:, 1:].to_numpy()


def catboost(rows, labels, queries):
    words = list(rows.select_dtypes(exclude="number"))
    rows, queries = (part.fillna(dict.fromkeys(words, "")) for part in (rows, queries))
    model = CatBoostRegressor(verbose=0, allow_writing_files=False, cat_features=words)
    return model.fit(rows, labels).predict(queries)[:, None]


def lightgbm(rows, labels, queries):
    both = pd.concat([rows, queries])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    both.columns = range(both.shape[1])
    return LGBMRegressor(verbose=-1).fit(both[: len(rows)], labels).predict(both[len(rows) :])[:, None]


def constant_width(rows, labels):
    rows, held, labels, truth = train_test_split(rows, labels, test_size=0.25, random_state=0)
    misses = np.sort(np.abs(catboost(rows, labels, held)[:, 0] - truth))
    return 2 * misses[int(np.ceil(LEVEL * (len(misses) + 1))) - 1]


def measured(name):
    """A third of the rows is held out, three times over for a table under 2,500 rows."""
    table = pd.read_csv(DATA / "regression" / f"{name}.csv.gz")
    sides = {"nearwise": ours, "CatBoost": catboost, "LightGBM": lightgbm}
    seconds, answers, truths, widths = dict.fromkeys(sides, 0.0), {side: [] for side in sides}, [], []
    for seed in range(3 if len(table) < 2500 else 1):
        training, test = train_test_split(table, test_size=1 / 3, random_state=seed)
        rows, labels = training.iloc[:, :-1], training.iloc[:, -1].to_numpy()
        truths.append(test.iloc[:, -1].to_numpy())
        widths.append(constant_width(rows, labels))
        for side, run in sides.items():
            start = time.perf_counter()
            answers[side].append(run(rows, labels, test.iloc[:, :-1]))
            seconds[side] += time.perf_counter() - start
    truth, (answer, low, high) = np.concatenate(truths), np.vstack(answers["nearwise"]).T
    squares = {side: np.mean((np.vstack(each)[:, 0] - truth) ** 2) for side, each in answers.items()}
    inside = ((low <= truth) & (truth <= high))[np.argsort(answer)]
    return seconds, {
        "of CatBoost's squared error": squares["nearwise"] / squares["CatBoost"],
        "of LightGBM's": squares["nearwise"] / squares["LightGBM"],
        "covered": inside.mean(),
        "in the worst quarter": min(map(np.mean, np.array_split(inside, 4))),
        "of the constant width": np.mean(high - low) / np.mean(widths),
    }


def row(job, results):
    """Geometric means over the tables."""
    seconds, figures = (
        {key: np.exp(np.mean([np.log(each[key]) for each in part])) for key in part[0]}
        for part in zip(*results, strict=True)
    )
    remark = ", ".join(f"{value:.3f} {meaning}" for meaning, value in figures.items())
    return Row(job, seconds.pop("nearwise"), seconds, remark)


def rows():
    warnings.simplefilter("ignore")
    for shape in ((20_000, 3), (20_000, 20), (4200, 12)):  # compiles each kind of search
        values = np.random.default_rng(0).normal(size=shape)
        ours(values, values.sum(axis=1), values[:5000] + 1)
    found = {}
    for name in filter(wanted, TABLES):
        found[name] = measured(name)
        yield row(name, [found[name]])
    for job, group in {"all": TABLES, "tuning half": TUNING, "unseen half": UNSEEN}.items():
        if results := [found[name] for name in group if name in found]:
            yield row(f"Numbers, {job}, {len(results)} tables", results)
