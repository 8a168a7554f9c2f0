"""Finding labels that were changed at random, beside cleanlab on LightGBM's held-out probabilities.

Also finding numbers whose decimal point was moved.
"""

import time
import warnings

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from lightgbm import LGBMClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import nearwise
from benchmarks.harness import DATA, FULL, Row, mnist

SHARE, SLIPPED, SEED = 0.05, 0.01, 1
TUNED_ON = ("airbnb", "check-times", "computers", "corn-yield", "diamonds", "sacramento")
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


def calibration(sets):
    """How many of the suspects in each range of confidence were really changed."""
    judged, start = [], time.perf_counter()
    for table, labels in sets:
        labels, wrong = changed(labels)
        judged += [
            (each.confidence, each.row - 1 in wrong) for each in nearwise.audit(table, labels).suspects
        ]
    bins = pd.DataFrame(judged).groupby(np.digitize(np.array(judged)[:, 0], [0.5, 0.7, 0.85, 0.95]))
    remark = "; ".join(f"{len(some)} at {some[0].mean():.0%}: {some[1].mean():.0%}" for _, some in bins)
    return Row("`audit`, confidences on the UCI tables", time.perf_counter() - start, remark=remark)


def slipped(job, paths):
    """Some labels of each table are made ten times too large or small."""
    figures, start = [], time.perf_counter()
    for path in paths:
        random, table = np.random.default_rng(SEED), pd.read_csv(path)
        true = table.pop(table.columns[-1]).to_numpy(float)
        labels, wrong = true.copy(), random.choice(np.flatnonzero(true), round(SLIPPED * len(true)), False)
        labels[wrong] *= random.choice([0.1, 10], len(wrong))
        untouched, found = (nearwise.audit(table, each, task="regress").suspects for each in (true, labels))
        mended = [np.isclose(each.suggested, true[each.row - 1]) for each in found if each.row - 1 in wrong]
        f1, confidence = 2 * len(mended) / (len(found) + len(wrong)), sum(each.confidence for each in found)
        figures.append((f1, len(untouched) / len(true), len(found), confidence, len(mended), sum(mended)))
    f1, alarms, found, confidence, right, mended = np.array(figures).T
    remark = (
        f"F1 {f1.mean():.2f} ({', '.join(f'{each:.2f}' for each in f1)}); {found.sum():.0f} at "
        f"{confidence.sum() / found.sum():.0%}: {right.sum() / found.sum():.0%}, of which "
        f"{mended.sum() / right.sum():.1%} get their true value; untouched, "
        f"{alarms.mean():.2%} are suspects, at most {alarms.max():.2%}"
    )
    return Row(f"`audit`, {job}", time.perf_counter() - start, remark=remark)


def rows():
    warnings.simplefilter("ignore")
    pixels, digits = mnist()[:2]
    usps, uci = np.loadtxt(DATA / "usps" / "zip.train.gz")[:DIGITS], list(tables())
    for warm_up in (uci[0], (pixels[:DIGITS], digits[:DIGITS]), (usps[:, 1:], usps[:, 0])):
        ours(*warm_up)
    yield compared("the UCI tables", uci)
    yield calibration(uci)
    paths = {path.name.split(".")[0]: path for path in sorted((DATA / "regression").glob("*.csv.gz"))}
    yield slipped("numbers that it was tuned on", [paths.pop(name) for name in TUNED_ON])
    yield slipped("unseen numbers", paths.values())
    yield compared(f"{len(usps):,} USPS digits", [(usps[:, 1:], usps[:, 0])])
    yield compared(f"{DIGITS:,} MNIST digits", [(pixels[:DIGITS], digits[:DIGITS])])
    if not FULL:
        seconds, f1 = trial(ours, pixels, digits)
        yield Row(f"`audit`, {len(digits):,} MNIST digits", seconds, remark=f"F1 {f1:.3f}")
