"""Finding labels that were changed at random, beside cleanlab on LightGBM's held-out probabilities."""

import time
import warnings

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from lightgbm import LGBMClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import nearwise
from benchmarks.harness import DATA, FULL, Row, mnist

SHARE, SEED = 0.05, 1
DIGITS = 60_000 if FULL else 3_000


def changed(labels):
    """The labels as numbers, of which a share has gone to another class; and which rows those are."""
    random = np.random.default_rng(SEED)
    classes, codes = np.unique(labels, return_inverse=True)
    rows = random.choice(len(codes), round(SHARE * len(codes)), replace=False)
    codes[rows] = (codes[rows] + random.integers(1, len(classes), len(rows))) % len(classes)
    return codes, rows


def ours(table, labels):
    return [suspect.row - 1 for suspect in nearwise.audit(table, labels).suspects]


def cleanlabs(table, labels):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(
        LGBMClassifier(verbose=-1), table, labels, cv=folds, method="predict_proba"
    )
    return np.flatnonzero(find_label_issues(labels, probabilities, n_jobs=1))


def trial(find, table, labels):
    """The seconds taken, and the F1 of the rows found."""
    labels, wrong = changed(labels)
    start = time.perf_counter()
    found = find(table, labels)
    return time.perf_counter() - start, 2 * np.isin(found, wrong).sum() / (len(found) + len(wrong))


def tables():
    for path in sorted((DATA / "uci").glob("*.csv.gz")):
        table = pd.read_csv(path)
        labels = table.pop("class").to_numpy()
        table.columns = [f"x{place}" for place in range(table.shape[1])]  # LightGBM refuses some characters
        yield table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category")), labels


def compared(job, sets):
    mine, theirs = (np.array([trial(find, *each) for each in sets]) for find in (ours, cleanlabs))
    remark = f"F1 {mine[:, 1].mean():.3f} against {theirs[:, 1].mean():.3f}"
    if len(sets) > 1:
        remark += f", higher on {np.count_nonzero(mine[:, 1] > theirs[:, 1])} of {len(sets)}"
    return Row(f"`audit`, {job}", mine[:, 0].sum(), {"cleanlab + LightGBM": theirs[:, 0].sum()}, remark)


def rows():
    warnings.simplefilter("ignore")
    pixels, digits = mnist()[:2]
    usps, uci = np.loadtxt(DATA / "usps" / "zip.train.gz")[:DIGITS], list(tables())
    for warm_up in (uci[0], (pixels[:DIGITS], digits[:DIGITS]), (usps[:, 1:], usps[:, 0])):
        ours(*warm_up)
    yield compared("the UCI tables", uci)
    yield compared(f"{len(usps):,} USPS digits", [(usps[:, 1:], usps[:, 0])])
    yield compared(f"{DIGITS:,} MNIST digits", [(pixels[:DIGITS], digits[:DIGITS])])
    if not FULL:
        seconds, f1 = trial(ours, pixels, digits)
        yield Row(f"`audit`, {len(digits):,} MNIST digits", seconds, remark=f"F1 {f1:.3f}")
