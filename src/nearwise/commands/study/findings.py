"""What a study found, in plain sentences, the most important first."""

from collections.abc import Iterator

import numpy as np

from nearwise import progress
from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Predictions
from nearwise.commands.describe.leaks import accuracy_alone, mae_alone
from nearwise.commands.study.analyses import Analyses, much_worse
from nearwise.commands.study.phrases import (
    achieved,
    commonest_mistakes,
    gets,
    right,
    scored,
    spoken,
    title_of,
)
from nearwise.models.importance import weightiest
from nearwise.report.blocks import Finding
from nearwise.report.names import short_names
from nearwise.wording import counted, listed, percent, rough


def findings(analyses: Analyses) -> list[Finding]:
    errors = _mistakes if analyses.final.classes else _misses
    parts = (_leaks, _accuracy, _unseen, _test, _columns, _drivers, _groups, errors, _flaws, _leaked_rows)
    return [finding for part in parts for finding in part(analyses)]


def beware(warning: str) -> Finding:
    headline, _, advice = warning.partition(". ")
    return Finding(f"Beware: {headline.removesuffix('.')}.", advice, warning=True)


def _leaks(analyses: Analyses) -> Iterator[Finding]:
    if names := [f'"{name}"' for name in analyses.description.giveaways]:
        figure = "accuracy" if analyses.final.classes else "error"
        yield Finding(
            f"The label is given away by {listed(names)}.",
            f"If that is filled in only once the label is known, every {figure} below is an illusion. "
            f"Leave it out with {progress.option('drop')}, and run the study again.",
            warning=True,
        )


def _accuracy(analyses: Analyses) -> Iterator[Finding]:
    final, comparison, score = analyses.final, analyses.comparison, analyses.final.score
    chosen, close = comparison.chosen, comparison.indistinguishable or ()
    others = [result for result in comparison.leaders if result.model != chosen.model]
    rivals = list(dict.fromkeys(title_of(result) for result in others if result in close))
    detail = f"That is {spoken(chosen)}, tested by {final.splits}."
    if rivals:
        detail += f" As good, within chance: {listed(rivals)}."
    elif others:
        sampled = "" if final is comparison else f" on a sample, against {achieved(chosen, score)}"
        detail += f" Next comes {spoken(others[0])}, with {achieved(others[0], score)}{sampled}."
    guess = "the median" if score == "mae" else final.expectation.GUESS
    guessing = f"Always guessing {guess}" if score not in ("f1", "logloss") else "Guessing"
    detail += f" {guessing} gets {achieved(final.baseline, score)}."
    if not final.classes:
        headline = (
            f"The best model is off by {final.chosen.written('mae')} on average on held-out rows, "
            f"with {gets(final.chosen, final.chosen.error)}."
        )
    elif score == "error":
        headline = f"The best model gets {right(final.chosen.error)} of held-out rows right."
    else:
        headline = (
            f"The best model by {SCORE_NAMES[score]} scores {final.chosen.written(score)} on held-out rows."
        )
        detail += f" By plain accuracy, the chosen model gets {right(final.chosen.error)} right."
    yield Finding(headline, detail)
    if ranking := final.expectation.ranking:
        yield Finding(ranking, "The gains chart shows what any other share of the rows would hold.")
    yield from map(beware, final.warnings)


def _unseen(analyses: Analyses) -> Iterator[Finding]:
    if not (analyses.unseen and analyses.linked):
        return
    error, groups = (
        analyses.unseen.chosen.error,
        analyses.linked.level.groups.sizeable or analyses.linked.groups,
    )
    if rivals := analyses.unseen_rivals:
        best = rivals.chosen
        close = any(each.model != best.model for each in rivals.indistinguishable or ())
        luck = ", though its lead is within chance" if close else ""
        drop, examples, better = f"its RMSE rises to {best.shown(error)}", "", "lower"
        if analyses.unseen.classes:
            drop, better = f"it gets only {right(error)} right", "higher"
            examples = f"Holding out whole groups gives {commonest_mistakes(analyses.unseen.confusion, 2)}. "
        yield Finding(
            f"On a group that it has never seen, {drop}.",
            f"The rows fall into {groups:,} groups of look-alikes, and ordinary validation lets a row learn "
            f"from its own group. {examples}"
            f"Trust the {better} figure only for new rows from the same groups. "
            f"In {rivals.splits}, {spoken(best)} did best, with {achieved(best, rivals.score)}{luck}.",
            warning=True,
        )
    else:
        yield Finding(
            f"That carries over to groups that it has never seen: {gets(analyses.unseen.chosen, error)}.",
            f"The rows fall into {groups:,} groups of look-alikes, which were held out whole.",
        )


def _test(analyses: Analyses) -> Iterator[Finding]:
    final = analyses.final
    if final.test is None or (error := final.chosen.test_error) is None:
        return
    rows, usual = len(final.test.rows), final.chosen.error
    if final.classes:
        chance = np.sqrt(error * (1 - error) / rows + usual * (1 - usual) / final.rows)
        detail, change = f"{round(error * rows):,} of {rows:,} rows are wrong.", "drop"
    else:
        chance = np.hypot(_rmse_chance(final.test), _rmse_chance(final.held_out.once()))
        mae = np.abs(final.test.truth - final.test.answers).mean()
        detail, change = (
            f"It is off by {final.chosen.shown(mae)} on average, on {counted(rows, 'row')}.",
            "rise",
        )
    harder = much_worse(error, usual, max(2.5 * chance, 1e-9))
    detail += " The test file played no part in the choice."
    if harder:
        detail += f" The {change} is more than chance explains: its rows are unlike the training rows."
    yield Finding(f"On the test file it gets {gets(final.chosen, error)}.", detail, warning=harder)


def _rmse_chance(predictions: Predictions) -> float:
    """The standard error of an RMSE."""
    squares = (predictions.truth - predictions.answers) ** 2
    return float(squares.std() / (2 * np.sqrt(squares.sum()) or 1))


def _drivers(analyses: Analyses) -> Iterator[Finding]:
    if drivers := weightiest(analyses.importance):
        yield Finding(
            f"What drives the default model most: {drivers}.",
            "That is each column's share in moving held-out answers towards their true labels.",
        )


def _columns(analyses: Analyses) -> Iterator[Finding]:
    ranked = analyses.ranked
    strong = [column for column in ranked.ranking.order if ranked.ranking.strength[column]]
    if not strong:
        tells = "tells the classes apart" if analyses.final.classes else "predicts the label"
        yield Finding(f"No single column {tells}.", "None does better than chance in the ranking.")
    elif not analyses.dataset.features.image:
        best = list(short_names((ranked.names[column] for column in strong[:3]), 40).values())
        category = analyses.dataset.features.columns[strong[0]].kind == "category"
        alone = _alone(analyses, strong[0], best[0]) if category else ""
        headline = f"The most telling {'columns are' if best[1:] else 'column is'} {listed(best)}."
        yield Finding(headline, f"{alone} {_subsets(analyses.comparison, analyses.experiment.lean)}".strip())


def _alone(analyses: Analyses, position: int, name: str) -> str:
    """What one column achieves, if that is well beyond guessing."""
    examples, baseline = analyses.ranked.examples, analyses.final.baseline
    if examples.classes:
        error = 1 - accuracy_alone(examples, position)
        return f"Alone, {name} gets {right(error)} right." if much_worse(baseline.error, error, 0.01) else ""
    error = mae_alone(examples, position)
    telling = much_worse(baseline.scored("mae"), error, 0)
    return f"Alone, {name} is off by {baseline.shown(error)} on average." if telling else ""


def _subsets(comparison: Comparison, lean: bool) -> str:
    """A `lean` study tried few models on subsets, so only their figures show what other columns add."""
    tried = list(dict.fromkeys(title_of(result) for result in comparison.results if result.top != "all"))
    best = {each.top: each for each in reversed(comparison.leaders) if not lean or title_of(each) in tried}
    if not (tops := sorted(top for top in best if top != "all")):
        return ""
    parts = [f"{scored(best[top], comparison.score)} on the top {top}" for top in tops]
    if "all" in best:
        parts.append(f"{scored(best['all'], comparison.score)} on all columns")
    lead = "The" if comparison.score == "error" else f"By {SCORE_NAMES[comparison.score]}, the"
    which = f"best quick model ({' or '.join(tried)})" if lean else "best model for each subset"
    return f"{lead} {which} gets {listed(parts)}."


def _groups(analyses: Analyses) -> Iterator[Finding]:
    linked, clustered = analyses.linked, analyses.clustered
    if linked and linked.level.groups.natural:
        headline = (
            f"The rows fall into {linked.level.groups.sizeable:,} natural groups, found without the label."
        )
        yield Finding(headline, f"{linked.summary()} {clustered.verdict()}")
    elif clustered.elbow:
        (step,) = (step for step in clustered.curve.steps if step.k == clustered.elbow)
        kind = "band of the label" if clustered.kinds.banded else "class"
        purity = f"{percent(step.groups.purity, 1)} of rows are of their cluster's commonest {kind}."
        yield Finding(f"k-means suggests {step.k} clusters.", f"{clustered.verdict()} {purity}")
    else:
        yield Finding("No natural groups stand out.", clustered.verdict())


def _mistakes(analyses: Analyses) -> Iterator[Finding]:
    final = analyses.final
    confusion = final.held_out.once().confusion(final.classes)
    if not confusion.wrong:
        return
    usual, (shares, errors) = final.chosen.error, final.held_out.coverage()
    safer = np.flatnonzero((errors <= usual / (4 if usual < 0.1 else 2)) & (shares >= 0.3))
    lead = "The commonest mistakes are" if confusion.wrong > 2 else "Namely"
    common = f"{lead} {commonest_mistakes(confusion, 2)}."
    if len(safer) and confusion.wrong >= 10:
        share, error, digits = shares[safer[-1]], errors[safer[-1]], 2 if usual < 0.02 else 1
        yield Finding(
            f"Answering only the surest {percent(share, digits - 1)} of rows cuts the error "
            f"from {percent(usual, digits)} to {percent(error, digits)}.",
            f"That is in validation; {progress.option('max_error')} sets such a threshold "
            f"with a margin of safety. {common}",
        )
    else:
        yield Finding(f"It made {counted(confusion.wrong, 'mistake')} on held-out rows.", common)


def _misses(analyses: Analyses) -> Iterator[Finding]:
    held = analyses.final.held_out.once()
    misses = np.sort(np.abs(held.truth - held.answers))
    if not misses[-1]:
        return
    half, most = map(rough, np.quantile(misses, [0.5, 0.9], method="higher"))
    detail = f"The worst miss is {rough(misses[-1])}."
    if worst := len(misses) // 100:
        share = percent(np.square(misses[-worst:]).sum() / np.square(misses).sum(), 0)
        detail += f" The worst 1% of rows account for {share} of the squared error."
    yield Finding(
        f"Half of its answers are within {half} of the label, and nine in ten within {most}.", detail
    )


def _leaked_rows(analyses: Analyses) -> Iterator[Finding]:
    leaks, rows = len(analyses.audit.leaks), analyses.audit.test_rows
    if rows and leaks >= rows / 100:
        yield Finding(
            f"{leaks:,} of the {rows:,} test rows repeat a training row, or nearly.",
            "If they are copies, the test file flatters every model. The audit lists them.",
            warning=True,
        )


def _flaws(analyses: Analyses) -> Iterator[Finding]:
    repeats, rows = analyses.description.repeats, analyses.description.rows
    if repeats.duplicates < rows / 100:
        return
    if analyses.final.copies_together:
        detail = "That is more than chance explains, so copies were held out together and flatter no figure."
    else:
        detail = "They look like separate cases that happen to agree, and validation takes them as such."
    if repeats.least_rmse is not None:
        detail += f" On those with different labels, no RMSE can be below {rough(repeats.least_rmse)}."
    elif repeats.conflicting:
        detail += f" Those with different labels force any model to get {repeats.unavoidable:,} wrong."
    share = percent(repeats.duplicates / rows, 0)
    yield Finding(f"{repeats.duplicates:,} rows ({share}) repeat an earlier row.", detail)
