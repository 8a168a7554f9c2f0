"""What a study found, in plain sentences, the most important first."""

from collections.abc import Iterator

import numpy as np

from nearwise import progress
from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Evaluation
from nearwise.commands.describe.profile import accuracy_alone
from nearwise.commands.study.analyses import Analyses, much_worse
from nearwise.models.base import model_class
from nearwise.models.scoring import Confusion
from nearwise.options.validation import Score
from nearwise.report.blocks import Finding
from nearwise.report.names import short_names
from nearwise.wording import counted, listed, percent


def findings(analyses: Analyses) -> list[Finding]:
    parts = (_leaks, _accuracy, _unseen, _test, _columns, _groups, _mistakes, _flaws, _leaked_rows)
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


def _achieved(result: Evaluation, score: Score) -> str:
    return f"{right(result.error)} right" if score == "error" else result.written(score)


def beware(warning: str) -> Finding:
    headline, _, advice = warning.partition(". ")
    return Finding(f"Beware: {headline.removesuffix('.')}.", advice, warning=True)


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


def _leaks(analyses: Analyses) -> Iterator[Finding]:
    if names := [f'"{name}"' for name in analyses.description.giveaways]:
        yield Finding(
            f"The label is given away by {listed(names)}.",
            "If that is filled in only once the label is known, every accuracy below is an illusion. "
            f"Leave it out with {progress.option('drop')}, and run the study again.",
            warning=True,
        )


def _accuracy(analyses: Analyses) -> Iterator[Finding]:
    final, comparison, score = analyses.final, analyses.comparison, analyses.final.score
    chosen, close = comparison.chosen, comparison.indistinguishable or ()
    others = [result for result in comparison.leaders if result.model != chosen.model]
    rivals = list(dict.fromkeys(_title(result) for result in others if result in close))
    detail = f"That is {spoken(chosen)}, tested by {final.splits}."
    if rivals:
        detail += f" As good, within chance: {listed(rivals)}."
    elif others:
        sampled = "" if final is comparison else f" on a sample, against {_achieved(chosen, score)}"
        detail += f" Next comes {spoken(others[0])}, with {_achieved(others[0], score)}{sampled}."
    detail += f" Always guessing the commonest class gets {_achieved(final.baseline, score)}."
    if score == "error":
        headline = f"The best model gets {right(final.chosen.error)} of held-out rows right."
    else:
        headline = (
            f"The best model by {SCORE_NAMES[score]} scores {final.chosen.written(score)} on held-out rows."
        )
        detail += f" By plain accuracy, the chosen model gets {right(final.chosen.error)} right."
    yield Finding(headline, detail)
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
        yield Finding(
            f"On a group that it has never seen, it gets only {right(error)} right.",
            f"The rows fall into {groups:,} groups of look-alikes, and ordinary validation lets a row learn "
            "from its own group. Holding out whole groups gives "
            f"{commonest_mistakes(analyses.unseen.confusion, 2)}. "
            "Trust the higher figure only for new rows from the same groups. "
            f"In {rivals.splits}, {spoken(best)} did best, with {_achieved(best, rivals.score)}{luck}.",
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
    harder = much_worse(error, usual, max(2.5 * chance, 1e-9))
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
        best, alone = list(short_names((ranked.names[column] for column in strong[:3]), 40).values()), ""
        error = 1 - accuracy_alone(ranked.examples, strong[0])
        category = analyses.dataset.features.columns[strong[0]].kind == "category"
        if category and much_worse(analyses.final.baseline.error, error, 0.01):
            alone = f"Alone, {best[0]} gets {right(error)} right."
        headline = f"The most telling {'columns are' if best[1:] else 'column is'} {listed(best)}."
        yield Finding(headline, f"{alone} {_subsets(analyses.comparison)}".strip())


def _subsets(comparison: Comparison) -> str:
    best = {result.top: result for result in reversed(comparison.leaders)}
    if not (tops := sorted(top for top in best if top != "all")):
        return ""
    parts = [f"{_achieved(best[top], comparison.score)} on the top {top}" for top in tops]
    if "all" in best:
        parts.append(f"{_achieved(best['all'], comparison.score)} on all columns")
    lead = "The" if comparison.score == "error" else f"By {SCORE_NAMES[comparison.score]}, the"
    return f"{lead} best model for each subset gets {listed(parts)}."


def _groups(analyses: Analyses) -> Iterator[Finding]:
    linked, clustered = analyses.linked, analyses.clustered
    if linked and linked.level.groups.natural:
        headline = (
            f"The rows fall into {linked.level.groups.sizeable:,} natural groups, found without the label."
        )
        yield Finding(headline, f"{linked.summary()} {clustered.verdict()}")
    elif clustered.elbow:
        (step,) = (step for step in clustered.curve.steps if step.k == clustered.elbow)
        purity = f"{percent(step.groups.purity, 1)} of rows are of their cluster's commonest class."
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
    if repeats.conflicting:
        detail += f" Those with different labels force any model to get {repeats.unavoidable:,} wrong."
    share = percent(repeats.duplicates / rows, 0)
    yield Finding(f"{repeats.duplicates:,} rows ({share}) repeat an earlier row.", detail)
