"""Whether the stated errors, probabilities and alarms come true, on real tables and digits."""

import os
import time
import warnings
from collections import Counter

import numpy as np
from scipy.stats import binom

import nearwise
from benchmarks.bench_blend import lightgbm
from benchmarks.harness import DATA, Row, mnist
from benchmarks.labelled_tables import BUSINESS, UCI, business, uci
from benchmarks.trust_sources import CASES, NUMBER_CASES, NUMBER_SOURCES, SOURCES, number_trial, trial

SEEDS = int(os.environ.get("NEARWISE_SEEDS", 20))
BY_DATE = ("flights", "hotel")


def tables():
    """Name, training rows and test rows, with the label in `class`. A third of each UCI table is the test."""
    for name in UCI:
        table = uci(name)
        test = table.sample(frac=1 / 3, random_state=2)
        yield name, table.drop(test.index), test
    for name in BUSINESS:
        yield name, *business(name)


def log_loss(probabilities, classes, truth):
    own = (probabilities * np.equal.outer(truth.astype(str).to_numpy(), np.array(classes, str))).sum(axis=1)
    return -np.log(np.maximum(own, 1e-15)).mean()


def lightgbm_loss(training, test):
    return log_loss(*lightgbm(training, test.drop(columns="class")), test["class"])


def holds(interval, wrong, rows):
    """Whether the test's mistakes are within its own 95% of noise from some error in the interval."""
    return binom.ppf(0.025, rows, interval[0]) <= wrong <= binom.ppf(0.975, rows, interval[1])


def spoilt(test, used, random):
    """The test rows with one fault at a time, in columns drawn at random, and the columns to be named."""
    numbers = [name for name in test.select_dtypes("number") if name in used and test[name].nunique() > 2]
    blank = random.choice(used)
    yield "a blank column", test.assign(**{blank: None}), {blank}
    if len(numbers) > 1:
        one, other = random.choice(numbers, 2, replace=False)
        yield "a change of unit", test.assign(**{one: test[one] * 60}), {one}
        yield "two swapped columns", test.assign(**{one: test[other], other: test[one]}), {one, other}


def with_copies(training, random):
    rows = np.r_[: len(training), random.choice(len(training), len(training) // 3, replace=False)]
    return training.iloc[np.sort(rows)]


def study(name, training, test, random, tally, figures):
    model = nearwise.fit(training, "class")
    answers, stated = model.predict(test, proba=True), model.to_dict()
    probabilities = answers.frame.select(f"proba_{label}" for label in model.classes).to_numpy()
    source = "business" if name in BUSINESS else "uci"
    tally[source] += 1
    tally[source, "held"] += holds(stated["error_interval"], answers.wrong, answers.scored)
    tally["alarms"] += answers.withdrawn and name not in BY_DATE
    figures["gap"].append(probabilities.max(axis=1).mean() - answers.accuracy)
    figures["loss"].append(log_loss(probabilities, model.classes, test["class"]))
    figures["peer"].append(lightgbm_loss(training, test))
    for fault, rows, columns in spoilt(test, stated["columns"], random):
        found = model.predict(rows)
        tally[fault] += 1
        tally[fault, "named"] += columns <= set(found.shifted)

    copied = with_copies(training, random)
    figures["copies"].append((nearwise.fit(copied, "class").predict(test).wrong + 1) / (answers.wrong + 1))
    rate = max(0.01, round(stated["expected_error"] / 2, 3))
    try:
        limited = nearwise.fit(copied, "class", max_error=rate).predict(test)
    except nearwise.InputError:
        tally["refused"] += 1
    else:
        tally["promised"] += 1
        tally["over"] += limited.wrong > rate * limited.scored
        tally["broken"] += limited.wrong > binom.ppf(0.95, limited.scored, rate)


def digits():
    pixels, labels, queries, truth = mnist()
    usps = (DATA / "usps" / f"zip.{part}.gz" for part in ("train", "test"))
    for name, training, test in (("MNIST", (pixels, labels), (queries, truth)), ("USPS", *usps)):
        start, model = time.perf_counter(), nearwise.fit(training)
        answers = model.predict(test, proba=True)
        sure = answers.frame.select(f"proba_{label}" for label in model.classes).to_numpy().max(axis=1).mean()
        remark = (
            f"expected {model.to_dict()['expected_error']:.2%} wrong, got {1 - answers.accuracy:.2%}; "
            f"mean confidence {sure:.2%}; {'withdrawn' if answers.withdrawn else 'no alarm'}"
        )
        yield Row(f"The stated error on {name}", time.perf_counter() - start, remark=remark)


def rare_loans():
    training, test = (DATA / "business" / "lend" / f"{part}.csv.gz" for part in ("train", "test"))
    for model in ("auto", "forest"):
        start = time.perf_counter()
        found = nearwise.predict(training, test, model=model, class_weight="balanced").to_dict()["recall"]
        remark = f"finds {found['bad']:.1%} of the bad loans and {found['good']:.1%} of the good"
        yield Row(f"lend with balanced weights, {model}", time.perf_counter() - start, remark=remark)


def simulated(source):
    """Every model on many training sets. The fresh rows are many, and their noise is not allowed for."""
    start, cases = time.perf_counter(), [model for each, model in CASES if each == source]
    trials = {model: [trial(source, model, seed, fresh=10_000) for seed in range(SEEDS)] for model in cases}
    every = [each for some in trials.values() for each in some]
    granted = [each for each in every if each.answered]
    broken = {model: sum(each.broken for each in some) for model, some in trials.items()}
    remark = (
        f"of {len(every)} fits, the interval misses {sum(each.missed for each in every)}; "
        f"{len(granted)} promises, {sum(broken.values())} broken "
        f"(at most {max(broken.values())} by one model), "
        f"answering {np.mean([each.answered / each.rows for each in granted] or 0):.0%}"
    )
    return Row(f"Made-up rows: {source}", time.perf_counter() - start, remark=remark)


def simulated_numbers(source):
    start, cases = time.perf_counter(), [model for each, model in NUMBER_CASES if each == source]
    trials = [number_trial(source, model, seed, fresh=10_000)[:2] for model in cases for seed in range(SEEDS)]
    missed = sum(
        not stated["rmse_interval"][0] <= found["rmse"] <= stated["rmse_interval"][1]
        for stated, found in trials
    )
    covered = [found["covered"] for _, found in trials]
    remark = (
        f"of {len(trials)} fits, the interval of the RMSE misses {missed}; "
        f"90% intervals hold {np.mean(covered):.1%} ({min(covered):.1%} to {max(covered):.1%})"
    )
    return Row(f"Made-up numbers: {source}", time.perf_counter() - start, remark=remark)


def rows():
    warnings.simplefilter("ignore")
    tally, figures = Counter(), {"gap": [], "loss": [], "peer": [], "copies": []}
    start, random = time.perf_counter(), np.random.default_rng(0)
    for table in tables():
        study(*table, random, tally, figures)
    copies, losses = np.exp(np.mean(np.log(figures["copies"]))), np.array([figures["loss"], figures["peer"]])
    faults = ("a change of unit", "a blank column", "two swapped columns")
    remarks = [
        f"the interval holds on {tally['uci', 'held']} of {tally['uci']} UCI tables and "
        f"{tally['business', 'held']} of {tally['business']} business ones",
        f"mean confidence is {100 * np.mean(np.abs(figures['gap'])):.2f} points from accuracy",
        "mean log loss {:.3f} against LightGBM's {:.3f}".format(*losses.mean(axis=1)),
        f"the lower on {np.less(*losses).sum()} tables",
        f"{tally['alarms']} false alarms",
        *(f"{fault} named in {tally[fault, 'named']} of {tally[fault]}" for fault in faults),
        f"with a third of the rows copied, {copies:.3f} times the mistakes",
        f"of {tally['promised']} promises ({tally['refused']} more refused), {tally['over']} exceeded "
        f"and {tally['broken']} by more than the test's noise",
    ]
    yield Row("The default on 25 tables", time.perf_counter() - start, remark="; ".join(remarks))
    yield from digits()
    yield from rare_loans()
    yield from map(simulated, SOURCES)
    yield from map(simulated_numbers, NUMBER_SOURCES)
