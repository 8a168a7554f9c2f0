"""What a study found, in plain sentences, the most important first."""

from collections.abc import Iterator

import numpy as np

from nearwise.commands.compare.charts import leaders
from nearwise.commands.compare.trials import Comparison, Trial
from nearwise.commands.describe.profile import accuracy_alone
from nearwise.commands.study.analyses import Evidence
from nearwise.models.scoring import Confusion
from nearwise.report.page import Finding
from nearwise.wording import counted, listed, percent

_MODELS = {
    "knn": "nearest neighbours",
    "shape": "the shape model",
    "linear": "linear regression",
    "logistic": "logistic regression",
    "forest": "a random forest",
}


def findings(evidence: Evidence) -> list[Finding]:
    parts = (_giveaways, _accuracy, _unseen, _test, _columns, _groups, _mistakes, _flaws)
    return [finding for part in parts for finding in part(evidence)]


def spoken(trial: Trial) -> str:
    model = _MODELS.get(trial.model, trial.model) + f" with k = {trial.k}" * bool(trial.k)
    return model if trial.top == "all" else f"{model} on the top {counted(trial.top, 'column')}"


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


def _giveaways(evidence: Evidence) -> Iterator[Finding]:
    if names := [f'"{name}"' for name in evidence.description.giveaways]:
        yield Finding(
            f"The label is given away by {listed(names)}.",
            "If that is filled in only once the label is known, every accuracy below is an illusion. "
            "Leave it out with --drop, and run the study again.",
            warning=True,
        )


def _accuracy(evidence: Evidence) -> Iterator[Finding]:
    final, comparison = evidence.final, evidence.comparison
    chosen, close = comparison.chosen, comparison.indistinguishable or ()
    others = [trial for trial in leaders(comparison) if trial.model != chosen.model]
    rivals = list(dict.fromkeys(_MODELS.get(trial.model, trial.model) for trial in others if trial in close))
    detail = f"That is {spoken(chosen)}, tested by {final.splits}."
    if rivals:
        detail += f" As good, within chance: {listed(rivals)}."
    elif others:
        sampled = f" on a sample, against {right(chosen.error)}" * (final is not comparison)
        detail += f" Next comes {spoken(others[0])}, with {right(others[0].error)}{sampled}."
    detail += f" Always guessing the commonest class gets {right(final.baseline.error)}."
    yield Finding(f"The best model gets {right(final.chosen.error)} of held-out rows right.", detail)
    for warning in final.warnings:
        headline, _, advice = warning.partition(". ")
        yield Finding(f"Beware: {headline.removesuffix('.')}.", advice, warning=True)


def _unseen(evidence: Evidence) -> Iterator[Finding]:
    if not (evidence.unseen and evidence.linked):
        return
    error, groups = evidence.unseen.chosen.error, evidence.linked.groups
    if _much_worse(error, evidence.final.chosen.error, 0.05):
        yield Finding(
            f"On a group that it has never seen, it gets only {right(error)} right.",
            f"The rows fall into {groups:,} groups of look-alikes, and ordinary validation lets a row learn "
            "from its own group. Holding out whole groups gives "
            f"{commonest_mistakes(evidence.unseen.confusion, 2)}. "
            "Trust the higher figure only for new rows from the same groups.",
            warning=True,
        )
    else:
        yield Finding(
            f"That carries over to groups that it has never seen: {right(error)} right.",
            f"The rows fall into {groups:,} groups of look-alikes, which were held out whole.",
        )


def _test(evidence: Evidence) -> Iterator[Finding]:
    final = evidence.final
    if final.test is None or (error := final.chosen.test_error) is None:
        return
    rows, usual = len(final.test.rows), final.chosen.error
    chance = np.sqrt(error * (1 - error) / rows + usual * (1 - usual) / final.rows)
    harder = _much_worse(error, usual, max(2.5 * chance, 1e-9))
    yield Finding(
        f"On the test file it gets {right(error)} right.",
        f"{round(error * rows):,} of {rows:,} rows are wrong. The test file played no part in the choice."
        + " The drop is more than chance explains: its rows are unlike the training rows." * harder,
        warning=harder,
    )


def _columns(evidence: Evidence) -> Iterator[Finding]:
    ranked = evidence.ranked
    strong = [column for column in ranked.ranking.order if ranked.ranking.strength[column]]
    if not strong:
        yield Finding(
            "No single column tells the classes apart.", "None does better than chance in the ranking."
        )
    elif not evidence.dataset.features.image:
        best, alone = [ranked.names[column] for column in strong[:3]], ""
        error = 1 - accuracy_alone(ranked.examples, strong[0])
        category = evidence.dataset.features.columns[strong[0]].kind == "category"
        if category and _much_worse(evidence.final.baseline.error, error, 0.01):
            alone = f"Alone, {best[0]} gets {right(error)} right."
        headline = f"The most telling {'columns are' if best[1:] else 'column is'} {listed(best)}."
        yield Finding(headline, f"{alone} {_subsets(evidence.comparison)}".strip())


def _subsets(comparison: Comparison) -> str:
    errors = {trial.top: trial.error for trial in reversed(leaders(comparison))}
    tops = sorted(top for top in errors if top != "all")
    if not tops:
        return ""
    parts = [f"{right(errors[top])} on the top {top}" for top in tops]
    parts += [f"{right(errors['all'])} on all columns"] if "all" in errors else []
    return f"The best model for each subset gets {listed(parts)}."


def _groups(evidence: Evidence) -> Iterator[Finding]:
    linked, clustered = evidence.linked, evidence.clustered
    if linked and linked.level.groups.natural:
        headline = f"The rows fall into {linked.groups:,} natural groups, found without the label."
        yield Finding(headline, f"{linked.summary()} {clustered.verdict()}")
    elif clustered.elbow:
        (step,) = (step for step in clustered.curve.steps if step.k == clustered.elbow)
        purity = f"{percent(step.groups.purity, 1)} of rows are of their cluster's commonest class."
        yield Finding(f"k-means suggests {step.k} clusters.", f"{clustered.verdict()} {purity}")
    else:
        yield Finding("No natural groups stand out.", clustered.verdict())


def _mistakes(evidence: Evidence) -> Iterator[Finding]:
    final = evidence.final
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
            f"That is in validation; --max-error sets such a threshold with a margin of safety. {common}",
        )
    else:
        yield Finding(f"It made {counted(final.confusion.wrong, 'mistake')} on held-out rows.", common)


def _flaws(evidence: Evidence) -> Iterator[Finding]:
    description = evidence.description
    repeats, details = description.repeats, []
    if repeats.duplicates < description.rows / 100:
        return
    details.append("If they are copies, and not separate cases that look alike, validation is too hopeful.")
    if repeats.conflicting:
        details.append(f"Twins with different labels force any model to get {repeats.unavoidable:,} wrong.")
    share = percent(repeats.duplicates / description.rows, 0)
    yield Finding(f"{repeats.duplicates:,} rows ({share}) repeat an earlier row.", " ".join(details))
