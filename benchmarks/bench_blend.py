"""The tree models, beside the defaults of CatBoost, LightGBM and scikit-learn. Each runs once, from frames.

NEARWISE_TABLES="yeast churn million titanic-process" runs only the tables and jobs that it names, and
NEARWISE_SKIP=CatBoost leaves out that side, which takes ten minutes.
"""

import os
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import nearwise
from benchmarks.bench_commands import LOAD, TEST, TRAIN
from benchmarks.harness import Row
from benchmarks.labelled_tables import BUSINESS, CLASSICS, UCI, business, classic, thirds, uci
from benchmarks.processes import NEARWISE, run

TUNING, UNSEEN = UCI[::2], UCI[1::2]
"""The blend's constants were chosen on the first half alone."""

LIGHTGBM_SCRIPT = f"""{LOAD}
from lightgbm import LGBMClassifier
train, test = (part.astype({{"Sex": "category", "Embarked": "category"}}) for part in (train, test))
print(pd.Series(LGBMClassifier(verbose=-1).fit(train, labels).predict(test)).to_csv())
"""


def ours(training, queries, model="auto"):
    prediction = nearwise.fit(training, "class", model=model).predict(queries, proba=True)
    return prediction.frame.select("^proba_.*$").to_numpy(), prediction.model.classes


def catboost(training, queries):
    words = list(queries.select_dtypes(exclude="number"))
    rows, queries = (part.fillna(dict.fromkeys(words, "")) for part in (training[queries.columns], queries))
    model = CatBoostClassifier(verbose=0, allow_writing_files=False, cat_features=words)
    return model.fit(rows, training["class"]).predict_proba(queries), model.classes_


def lightgbm(training, queries):
    both = pd.concat([training[queries.columns], queries])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    both.columns = range(both.shape[1])
    model = LGBMClassifier(verbose=-1).fit(both[: len(training)], training["class"])
    return model.predict_proba(both[len(training) :]), model.classes_


def random_forest(training, queries):
    both = pd.concat([training[queries.columns], queries])
    words = both.select_dtypes(exclude="number")
    both = both.assign(**{name: pd.factorize(words[name])[0] for name in words}).to_numpy(np.float32)
    model = RandomForestClassifier(n_jobs=-1, random_state=0).fit(both[: len(training)], training["class"])
    return model.predict_proba(both[len(training) :]), model.classes_


SIDES = {
    "blend": ours,
    "boosting": partial(ours, model="boosting"),
    "forest": partial(ours, model="forest"),
    "CatBoost": catboost,
    "LightGBM": lightgbm,
    "scikit-learn": random_forest,
}
MATCHES = [("blend", "CatBoost"), ("blend", "LightGBM"), ("boosting", "LightGBM"), ("forest", "scikit-learn")]


@dataclass
class Score:
    """Sums over a table's splits, but for the AUC, which is that of the last."""

    seconds: float = 0.0
    wrong: int = 0
    brier: float = 0.0
    auc: float | None = None


def score(side, splits):
    total = Score()
    for training, test in splits:
        start = time.perf_counter()
        probabilities, classes = SIDES[side](training, test.drop(columns="class"))
        total.seconds += time.perf_counter() - start
        truth = np.equal.outer(np.array(test["class"], str), np.array(classes, str))
        total.wrong += len(test) - truth[np.arange(len(test)), probabilities.argmax(axis=1)].sum()
        total.brier += ((probabilities - truth) ** 2).sum()
        if len(classes) == 2:
            total.auc = roc_auc_score(truth[:, 1], probabilities[:, 1])
    return total


def ratio(tables, measure, side, peer):
    """The geometric mean over the tables, with one added to each sum."""
    ratios = [(getattr(each[side], measure) + 1) / (getattr(each[peer], measure) + 1) for each in tables]
    return np.exp(np.log(ratios).mean())


def summaries(job, tables):
    """`tables` maps each table's name to each side's score. The times are geometric means too."""
    scores = list(tables.values())
    for side, peer in MATCHES:
        if scores and {side, peer} <= scores[0].keys():
            seconds = [
                np.exp(np.mean([np.log(each[name].seconds) for each in scores])) for name in (side, peer)
            ]
            worst = max(tables, key=lambda name: ratio([tables[name]], "wrong", side, peer))
            remark = (
                f"{ratio(scores, 'wrong', side, peer):.3f} of its mistakes, "
                f"{ratio(scores, 'brier', side, peer):.3f} of its Brier score; "
                f"worst on {worst}, {tables[worst][side].wrong} against {tables[worst][peer].wrong}"
            )
            yield Row(f"`{side}`, {job}, {len(tables)} tables", seconds[0], {peer: seconds[1]}, remark)


def detail(name, scores):
    remark = "wrong: " + ", ".join(f"{side} {each.wrong:,}" for side, each in scores.items())
    if scores["blend"].auc:
        remark += "; AUC: " + ", ".join(f"{each.auc:.3f}" for each in scores.values())
    peers = {side: each.seconds for side, each in scores.items()}
    return Row(name, peers.pop("blend"), peers, remark)


def made_up(count, seed):
    """Twenty columns, of which eleven decide the class by products, waves, steps and slopes, with noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(20, count)).astype(np.float32)
    lean = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) * x[4] + 0.4 * x[5:10].sum(axis=0) + np.abs(x[10])
    labels = (lean + 0.3 * random.logistic(size=count) > 0.8).astype(int)
    return pd.DataFrame(x.T).add_prefix("x").assign(**{"class": labels})


def whole_process():
    with tempfile.TemporaryDirectory() as cache:
        command = *NEARWISE, "predict", TRAIN, TEST, "--quiet"
        first, later = (run(*command, runs=runs, NUMBA_CACHE_DIR=Path(cache)) for runs in (1, 5))
    peers = {"pandas + LightGBM": run(sys.executable, "-c", LIGHTGBM_SCRIPT, runs=5).seconds}
    return Row("titanic, whole process", later.seconds, peers, f"first run {first.seconds:.2g} s")


def wanted(name):
    return name in (os.environ.get("NEARWISE_TABLES") or name).split()


def rows():
    warnings.simplefilter("ignore")
    for columns in (["x0", "x1", "x2"], [f"x{at}" for at in range(20)]):  # compiles both kinds of search
        for side in ("blend", "forest"):
            SIDES[side](made_up(20_000, 0)[[*columns, "class"]], made_up(5000, 1)[columns])
    sides, found = [side for side in SIDES if side not in os.environ.get("NEARWISE_SKIP", "").split()], {}
    for name in filter(wanted, [*UCI, *BUSINESS, *CLASSICS]):
        splits = [business(name)] if name in BUSINESS else thirds(uci(name) if name in UCI else classic(name))
        found[name] = {
            side: score(side, splits) for side in sides if side != "CatBoost" or name not in CLASSICS
        }
        yield detail(name, found[name])
    groups = {
        "UCI": UCI,
        "tuning half": TUNING,
        "unseen half": UNSEEN,
        "business": BUSINESS,
        "classics": CLASSICS,
    }
    for job, group in groups.items():
        yield from summaries(job, {name: found[name] for name in group if name in found})
    if wanted("million"):
        splits = [(made_up(1_000_000, 0), made_up(100_000, 1))]
        scores = {side: score(side, splits) for side in sides if side not in MATCHES[-1]}
        yield detail("1,000,000 x 100,000 x 20, made up", scores)
    if wanted("titanic-process"):
        yield whole_process()
