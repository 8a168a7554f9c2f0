"""Looking for a rare class: the stated AUC, the cut for F1, the first reason and the importances."""

import time
import warnings

import numpy as np
import polars as pl
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score

import nearwise
from benchmarks.harness import Row
from benchmarks.labelled_tables import BUSINESS, business

RESAMPLES, TABLES = 200, 20
CAUSES = ["late", "tenure", "plan"]


def best_f1(truth, chances):
    precision, recall, _ = precision_recall_curve(truth, chances)
    return np.max(2 * precision * recall / (precision + recall + 1e-12))


def real(name):
    """The rarest class is looked for. The noise is that of the test rows, by the bootstrap."""
    training, test = business(name)
    positive, start = training["class"].value_counts().idxmin(), time.perf_counter()
    fitted = nearwise.fit(training, "class", positive=positive, score="f1")
    found, seconds = fitted.predict(test, proba=True), time.perf_counter() - start
    truth, chances = (test["class"] == positive).to_numpy(), found.frame[f"proba_{positive}"].to_numpy()
    called = found.frame["class"].cast(pl.String).to_numpy() == str(positive)
    resamples = np.random.default_rng(0).integers(len(test), size=(RESAMPLES, len(test)))
    noise = np.std(
        [[roc_auc_score(truth[r], chances[r]), f1_score(truth[r], called[r])] for r in resamples], 0
    )
    remark = (
        f"AUC {found.auc:.3f} +- {2 * noise[0]:.3f}, expected {fitted.to_dict()['expected_auc']:.3f}; "
        f"F1 {f1_score(truth, called):.3f} +- {2 * noise[1]:.3f}, at best {best_f1(truth, chances):.3f}"
    )
    return Row(f"{name}, {truth.mean():.0%} {positive}", seconds, remark=remark)


def made_up(rows, seed):
    """Three causes of random strength, among twelve columns of noise."""
    strengths, random = np.random.default_rng(seed).uniform(0.7, 1.3, 3), np.random.default_rng([seed, rows])
    late, tenure, plan = (
        random.poisson(1, rows),
        random.uniform(0, 60, rows),
        random.choice(list("abc"), rows),
    )
    odds = strengths @ [0.9 * late, -0.04 * tenure, plan == "a"] - 3.2 + random.logistic(size=rows)
    noise = {f"number{at}": random.normal(size=rows) for at in range(9)}
    noise |= {
        f"kind{count}": np.char.add("k", random.integers(count, size=rows).astype(str))
        for count in (2, 8, 50)
    }
    return pl.DataFrame(noise | dict(zip(CAUSES, (late, tenure, plan), strict=True)) | {"label": odds > 0})


def reasons():
    start, shares, first = time.perf_counter(), [], 0
    for seed in range(TABLES):
        fitted = nearwise.fit(made_up(4000, seed))
        frame = fitted.predict(made_up(2000, seed), why=True, proba=True).frame
        riskiest = frame.top_k(100, by=f"proba_{fitted.to_dict()['positive']}")
        shares.append(riskiest["why"].str.extract(r"^(\w+)=").is_in(CAUSES).mean())
        first += {each["column"] for each in fitted.importance[:3]} == set(CAUSES)
    remark = (
        f"the first reason is a cause for {np.mean(shares):.1%} of the riskiest twentieth "
        f"(least {min(shares):.0%}); the causes are the most important in {first}"
    )
    return Row(f"{TABLES} made-up tables of 4,000 rows", time.perf_counter() - start, remark=remark)


def rows():
    warnings.simplefilter("ignore")
    yield from map(real, BUSINESS)
    yield reasons()
