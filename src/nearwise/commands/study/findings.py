"""What a study found, in plain sentences, the most important first."""

from collections.abc import Iterator

import numpy as np

from nearwise import progress
from nearwise.commands.compare.charts import leaders
from nearwise.commands.compare.comparison import Comparison, Evaluation
from nearwise.commands.describe.profile import accuracy_alone
from nearwise.commands.study.analyses import Analyses
from nearwise.models.base import model_class
from nearwise.models.scoring import Confusion
from nearwise.report.blocks import Finding
from nearwise.wording import counted, listed, percent


def findings(analyses: Analyses) -> list[Finding]:
    parts = (_leaks, _accuracy, _unseen, _test, _columns, _groups, _mistakes, _flaws)
    return [finding for part in parts for finding in part(analyses)]


def _title(result: Evaluation) -> str:
    return model_class(result.settings.model).title if result.settings else result.model


def spoken(result: Evaluation) -> str:
    model = _title(result)
    if result.k:
        model += f" with k = {result.k}"
    return model if result.top == "all" else f"{model} on the top {counted(result.top, 'column')}"


def right(error: float) -> str:
    return percent(1 - error, 2 if 0 < error < 0.02 else 1 if error else 0)


def commonest_mistakes(confusion: Confusion, most: int) -> str:
    counts = confusion.counts * ~np.eye(len(confusion.classes), dtype=np.bool_)
    pairs = zip(*np.unravel_index(np.argsort(-counts, None, kind="stable")[:most], counts.shape), strict=True)
    return listed(
        [
            f'{counted(counts[truth, answer], "row")} of class "{confusion.classes[truth]}" '
            f'called "{confusion.classes[answer]}"'
            for truth, answer in pairs
            if counts[truth, answer]
        ]
    )


def _much_worse(error: float, usual: float, margin: float) -> bool:
    return bool(error - usual >= margin and error >= 1.25 * usual)


def _leaks(analyses: Analyses) -> Iterator[Finding]:
    if names := [f'"{name}"' for name in analyses.description.leaks]:
        yield Finding(
            f"The label is given away by {listed(names)}.",
            "If that is filled in only once the label is known, every accuracy below is an illusion. "
            f"Leave it out with {progress.option('drop')}, and run the study again.",
            warning=True,
        )


def _accuracy(analyses: Analyses) -> Iterator[Finding]:
    final, comparison = analyses.final, analyses.comparison
    chosen, close = comparison.chosen, comparison.indistinguishable or ()
    others = [result for result in leaders(comparison) if result.model != chosen.model]
    rivals = list(dict.fromkeys(_title(result) for result in others if result in close))
    detail = f"That is {spoken(chosen)}, tested by {final.splits}."
    if rivals:
        detail += f" As good, within chance: {listed(rivals)}."
    elif others:
        sampled = "" if final is comparison else f" on a sample, against {right(chosen.error)}"
        detail += f" Next comes {spoken(others[0])}, with {right(others[0].error)}{sampled}."
    detail += f" Always guessing the commonest class gets {right(final.baseline.error)}."
    yield Finding(f"The best model gets {right(final.chosen.error)} of held-out rows right.", detail)
    for warning in final.warnings:
        headline, _, advice = warning.partition(". ")
        yield Finding(f"Beware: {headline.removesuffix('.')}.", advice, warning=True)


def _unseen(analyses: Analyses) -> Iterator[Finding]:
    if not (analyses.unseen and analyses.linked):
        return
    error, groups = analyses.unseen.chosen.error, analyses.linked.groups
    if _much_worse(error, analyses.final.chosen.error, 0.05):
        yield Finding(
            f"On a group that it has never seen, it gets only {right(error)} right.",
            f"The rows fall into {groups:,} groups of look-alikes, and ordinary validation lets a row learn "
            "from its own group. Holding out whole groups gives "
            f"{commonest_mistakes(analyses.unseen.confusion, 2)}. "
            "Trust the higher figure only for new rows from the same groups.",
            warning=True,
        )
    else:
        yield Finding(
            f"That carries over to groups that it has never seen: {right(error)} right.",
            f"The rows fall into {groups:,} groups of look-alikes, which were held out whole.",
        )


def _test(analyses: Analyses) -> Iterator[Finding]:
    final = analyses.final
    if final.test is None or (error := final.chosen.test_error) is None:
        return
    rows, usual = len(final.test.rows), final.chosen.error
    chance = np.sqrt(error * (1 - error) / rows + usual * (1 - usual) / final.rows)
    harder = _much_worse(error, usual, max(2.5 * chance, 1e-9))
    wrong = round(error * rows)
    detail = f"{wrong:,} of {rows:,} rows are wrong. The test file played no part in the choice."
    if harder:
        detail += " The drop is more than chance explains: its rows are unlike the training rows."
    yield Finding(f"On the test file it gets {right(error)} right.", detail, warning=harder)


def _columns(analyses: Analyses) -> Iterator[Finding]:
    ranked = analyses.ranked
    strong = [column for column in ranked.ranking.order if ranked.ranking.strength[column]]
    if not strong:
        yield Finding(
            "No single column tells the classes apart.", "None does better than chance in the ranking."
        )
    elif not analyses.dataset.features.image:
        best, alone = [ranked.names[column] for column in strong[:3]], ""
        error = 1 - accuracy_alone(ranked.examples, strong[0])
        category = analyses.dataset.features.columns[strong[0]].kind == "category"
        if category and _much_worse(analyses.final.baseline.error, error, 0.01):
            alone = f"Alone, {best[0]} gets {right(error)} right."
        headline = f"The most telling {'columns are' if best[1:] else 'column is'} {listed(best)}."
        yield Finding(headline, f"{alone} {_subsets(analyses.comparison)}".strip())


def _subsets(comparison: Comparison) -> str:
    errors = {result.top: result.error for result in reversed(leaders(comparison))}
    tops = sorted(top for top in errors if top != "all")
    if not tops:
        return ""
    parts = [f"{right(errors[top])} on the top {top}" for top in tops]
    parts += [f"{right(errors['all'])} on all columns"] if "all" in errors else []
    return f"The best model for each subset gets {listed(parts)}."


def _groups(analyses: Analyses) -> Iterator[Finding]:
    linked, clustered = analyses.linked, analyses.clustered
    if linked and linked.level.groups.natural:
        headline = f"The rows fall into {linked.groups:,} natural groups, found without the label."
        yield Finding(headline, f"{linked.summary()} {clustered.verdict()}")
    elif clustered.elbow:
        (step,) = (step for step in clustered.curve.steps if step.k == clustered.elbow)
        purity = f"{percent(step.groups.purity, 1)} of rows are of their cluster's commonest class."
        yield Finding(f"k-means suggests {step.k} clusters.", f"{clustered.verdict()} {purity}")
    else:
        yield Finding("No natural groups stand out.", clustered.verdict())


def _mistakes(analyses: Analyses) -> Iterator[Finding]:
    final = analyses.final
    if not final.chosen.error:
        return
    usual, (shares, errors) = final.chosen.error, final.held_out.coverage()
    safer = np.flatnonzero((errors <= usual / (4 if usual < 0.1 else 2)) & (shares >= 0.3))
    lead = "The commonest mistakes are" if final.confusion.wrong > 2 else "Namely"
    common = f"{lead} {commonest_mistakes(final.confusion, 2)}."
    if len(safer) and final.confusion.wrong >= 10:
        share, error, digits = shares[safer[-1]], errors[safer[-1]], 2 if usual < 0.02 else 1
        yield Finding(
            f"Answering only the surest {percent(share, digits - 1)} of rows cuts the error "
            f"from {percent(usual, digits)} to {percent(error, digits)}.",
            f"That is in validation; {progress.option('max_error')} sets such a threshold "
            f"with a margin of safety. {common}",
        )
    else:
        yield Finding(f"It made {counted(final.confusion.wrong, 'mistake')} on held-out rows.", common)


def _flaws(analyses: Analyses) -> Iterator[Finding]:
    duplicates, rows = analyses.description.duplicates, analyses.description.rows
    if duplicates.copies < rows / 100:
        return
    detail = "If they are copies, and not separate cases that look alike, validation is too hopeful."
    if duplicates.conflicting:
        detail += f" Those with different labels force any model to get {duplicates.unavoidable:,} wrong."
    share = percent(duplicates.copies / rows, 0)
    yield Finding(f"{duplicates.copies:,} rows ({share}) repeat an earlier row.", detail)
