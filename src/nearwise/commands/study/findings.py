"""What a study found, in plain sentences.

Each finding is written from one analysis, and carries that one's basis. So no sentence can set figures from
different rows or splits side by side.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nearwise import progress
from nearwise.commands.audit.result import Audit
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Predictions
from nearwise.commands.describe.giveaways import accuracy_alone, mae_alone
from nearwise.commands.describe.profile import distinct_rows
from nearwise.commands.describe.result import Description
from nearwise.commands.rank.result import Ranked
from nearwise.commands.study.analyses import Analyses, Unseen, much_worse
from nearwise.commands.study.phrases import achieved, commonest_mistakes, gets, right
from nearwise.models.importance import weightiest
from nearwise.models.scoring import auc, f1_of
from nearwise.options.parsers import joined
from nearwise.report.blocks import Basis, Finding
from nearwise.wording import counted, figure, listed, percent, rough

_SENTENCE_END = re.compile(r'\. (?![a-z])(?=(?:[^"]*"[^"]*")*[^"]*$)')  # a full stop outside any quoted name
_NEARLY_ALL = 0.95  # natural groups hold at least this share of the rows, and the rest are strays


def findings(analyses: Analyses) -> list[Finding]:
    """Warnings about the data come first, since they bear on every figure after them."""
    final, comparison, audit, basis = analyses.final, analyses.comparison, analyses.audit, analyses.basis
    found: list[Finding] = []

    def add(measured_on: Basis, some: Iterable[Finding]) -> None:
        found.extend(replace(finding, basis=measured_on) for finding in some)

    add(basis(analyses.description), _giveaways(analyses.description))
    add(basis(audit), _leaked_rows(audit))
    add(basis(final), _best(final))
    ahead = replace(basis(final), rows=final.rows, splits="the latest rows by date, and rows at random")
    add(ahead, _later_rows(final))
    if final is not comparison and (rivals := _rivals(comparison)):
        headline = f"On the sample that chose it, it gets {achieved(comparison.chosen)}."
        add(basis(comparison), [Finding(headline, rivals)])
    if analyses.unseen:
        add(basis(analyses.unseen.comparison), _unseen(analyses.unseen))
    if final.test:
        add(analyses.test_basis, _test(final, final.test))
    add(basis(analyses.ranked), _columns(analyses.ranked))
    add(replace(basis(comparison), model=""), _subsets(comparison))
    add(replace(basis(audit), command="fit --model auto", model=audit.model.title), _drivers(analyses))
    if analyses.linked and analyses.linked.level.groups.natural:
        add(basis(analyses.linked), _natural_groups(analyses.linked))
    else:
        add(basis(analyses.clustered), _clusters(analyses.clustered))
    add(basis(final), _mistakes(final) if final.classes else _misses(final))
    add(basis(audit), _duplicates(audit, held_together=final.copies_together))
    return found


def beware(warning: str) -> Finding:
    """A warning's first sentence becomes the headline."""
    headline, *advice = _SENTENCE_END.split(warning, 1)
    return Finding(f"Beware: {headline.removesuffix('.')}.", "".join(advice), warning=True)


def _quoted(names: Iterable[str]) -> str:
    return listed([f'"{name}"' for name in names])


def _giveaways(description: Description) -> Iterator[Finding]:
    if names := description.giveaways:
        yield Finding(
            f"The label is given away by {_quoted(names)}.",
            "If that is filled in only once the label is known, every score below is an illusion. "
            f"Run the study again with {progress.option('drop', joined(names))} to leave it out. "
            f"If it only names a person or a site, give {progress.option('groups', min(names))}.",
            warning=True,
        )


def _leaked_rows(audit: Audit) -> Iterator[Finding]:
    if audit.test_rows and len(audit.leaks) >= audit.test_rows / 100:
        yield Finding(
            f"{len(audit.leaks):,} of the {audit.test_rows:,} test rows repeat a training row, or nearly.",
            "If they are copies, the test file flatters every model. The audit lists them.",
            warning=True,
        )


def _best(final: Comparison) -> Iterator[Finding]:
    chosen, score = final.chosen, final.score
    guessing = f"Always guessing {final.guess} gets {achieved(final.baseline)}."
    details = [f"That is {chosen.in_words}.", _rivals(final), guessing]
    if not final.classes:
        headline = (
            f"The best model is off by {chosen.written('mae')} on average on held-out rows, "
            f"with {gets(chosen, chosen.error)}."
        )
    elif score == "error":
        headline = f"The best model gets {right(chosen.error)} of held-out rows right."
    else:
        headline = f"The best model by {SCORE_NAMES[score]} scores {chosen.written()} on held-out rows."
        details.append(_beside_guessing(chosen.error, final.baseline.error))
    yield Finding(headline, " ".join(filter(None, details)))
    # The expectation's own AUC pools the splits, and so differs a little from the one that made the choice.
    if ranking := replace(final.expectation, auc=chosen.auc).ranking:
        yield Finding(ranking, "The gains chart shows what any other share of the rows would hold.")
    yield from map(beware, final.warnings)


def _later_rows(final: Comparison) -> Iterator[Finding]:
    """This alone sets two kinds of split side by side, since their difference is what it reports."""
    later, earlier = final.expectation.error, final.expectation.earlier_error
    if earlier is not None and earlier < later:
        yield Finding(
            "The latest rows are harder than the others.",
            f"Predicted from earlier rows, they get {gets(final.chosen, later)}: expect that on new rows. "
            f"Rows held out at random flatter the best model on them, with {gets(final.chosen, earlier)}.",
            warning=True,
        )


def _beside_guessing(error: float, guessing: float) -> str:
    return f"The model gets {right(error)} right, and the commonest class alone would get {right(guessing)}."


def _rivals(comparison: Comparison) -> str:
    """How the other kinds of model did. Blank if none was tried."""
    others = [result for result in comparison.leaders if result.model != comparison.chosen.model]
    if close := [result.title for result in others if result in (comparison.indistinguishable or ())]:
        return f"As good, within chance: {listed(list(dict.fromkeys(close)))}."
    return f"Next comes {others[0].in_words}, with {achieved(others[0])}." if others else ""


def _unseen(unseen: Unseen) -> Iterator[Finding]:
    chosen, rivals = unseen.comparison.chosen, unseen.rivals
    detail = "The rows form groups of look-alikes. Ordinary validation lets a row learn from its own group."
    if not rivals:
        yield Finding(f"On groups that it has never seen, it gets {achieved(chosen)}.", detail)
        return
    detail += " Trust the figure above only for new rows from the same groups."
    if rivals.classes:
        detail += f" Holding out whole groups gives {commonest_mistakes(unseen.comparison.confusion)}."
    if rivals.splits == unseen.comparison.splits:  # with dates, either may have moved to the latest rows
        tried = listed([f"{achieved(result)} for {result.in_words}" for result in rivals.leaders])
        detail += f" At their best on these splits, the models tried get {tried}."
    drop = f"it gets only {achieved(chosen)}"
    if chosen.score != "error":
        drop = f"its {SCORE_NAMES[chosen.score]} worsens to {chosen.written()}"
    yield Finding(f"On a group that it has never seen, {drop}.", detail, warning=True)


def _test(final: Comparison, test: Predictions) -> Iterator[Finding]:
    chosen, rows = final.chosen, len(test.rows)
    error, usual = chosen.test_error or 0, chosen.error
    headline = f"On the test file it gets {gets(chosen, error)}."
    if final.classes:
        chance = np.sqrt(error * (1 - error) / rows + usual * (1 - usual) / final.rows)
        detail = f"{round(error * rows):,} of {rows:,} rows are wrong."
    else:
        chance = np.hypot(_rmse_chance(test), _rmse_chance(final.held_out.once()))
        detail = f"It is off by {figure(np.abs(test.truth - test.answers).mean())} on average."
    harder = much_worse(error, usual, max(2.5 * chance, 1e-9))
    if (value := _test_score(final, test)) is not None:
        headline = f"On the test file its {SCORE_NAMES[final.score]} is {chosen.written(value=value)}."
        detail = _beside_guessing(error, final.baseline.test_error or 0)
        # These scores rest on the rows of the rarest class.
        variance = value * (1 - value) / _rarest(test) + chosen.loss / _rarest(final.held_out)
        harder = much_worse(1 - value, chosen.loss, max(2.5 * np.sqrt(variance), 1e-9))
    if final.classes and (new := int((~np.isin(test.truth, final.held_out.truth)).sum())):
        detail += f" {counted(new, 'row is', 'rows are')} of a class that no held-out training row has."
    detail += " The test file played no part in the choice."
    if harder:
        detail += " It has done worse than chance explains: these rows are unlike the training rows."
    yield Finding(headline, detail, warning=harder)


def _test_score(final: Comparison, test: Predictions) -> float | None:
    """The test rows' AUC, F1 or balanced accuracy, if that made the choice and these rows have one."""
    sought = test.truth == final.decision.sought
    if final.score == "balanced":
        kinds = np.unique(test.truth, return_inverse=True)[1]  # a test file may have further classes
        return float(np.mean(np.bincount(kinds, test.answers == test.truth) / np.bincount(kinds)))
    if final.score not in ("auc", "f1") or test.chances is None or sought.all() or not sought.any():
        return None
    if final.score == "f1":
        return f1_of(sought, test.answers == final.decision.sought)
    return auc(sought.astype(np.int32), np.column_stack([-test.chances, test.chances]))


def _rarest(predictions: Predictions) -> int:
    return int(np.unique(predictions.once().truth, return_counts=True)[1].min())


def _rmse_chance(predictions: Predictions) -> float:
    """The standard error of an RMSE."""
    squares = (predictions.truth - predictions.answers) ** 2
    return float(squares.std() / (2 * np.sqrt(squares.sum()) or 1))


def _columns(ranked: Ranked) -> Iterator[Finding]:
    features = ranked.examples.features
    strong = [column for column in ranked.ranking.order if ranked.ranking.strength[column]]
    text = ", and free text is not ranked" if features.texts else ""
    if not strong:
        tells = "tells the classes apart" if ranked.examples.classes else "predicts the label"
        column = "column of numbers or categories" if features.texts else "column"
        yield Finding(f"No single {column} {tells}.", f"None does better than chance in the ranking{text}.")
    elif not features.image:
        best = [ranked.names[column] for column in strong[:3]]
        detail = f"Each column is judged alone{text}."
        if features.columns[strong[0]].kind == "category" and (alone := _alone(ranked, strong[0])):
            detail += f" Answering each row by the others with the same {_quoted(best[:1])} {alone}."
        yield Finding(
            f"The most telling {'columns are' if best[1:] else 'column is'} {_quoted(best)}.", detail
        )


def _alone(ranked: Ranked, position: int) -> str:
    """What one column achieves, if that is well beyond guessing."""
    labels = ranked.examples.labels
    if ranked.examples.classes:
        error = 1 - accuracy_alone(ranked.examples, position)
        guessing = 1 - np.bincount(labels).max() / len(labels)
        return f"gets {right(error)} right" if much_worse(guessing, error, 0.01) else ""
    error, guessing = mae_alone(ranked.examples, position), np.abs(labels - np.median(labels)).mean()
    return f"is off by {figure(error)} on average" if much_worse(guessing, error, 0) else ""


def _subsets(comparison: Comparison) -> Iterator[Finding]:
    """The model that does best on a few columns, against the same model on more of them."""
    if best := next((result for result in comparison.leaders if result.top != "all"), None):
        own = [result for result in comparison.leaders if result.model == best.model and result is not best]
        others = [
            f"{achieved(each)} on {'all columns' if each.top == 'all' else f'the top {each.top}'}"
            for each in own
        ]
        yield Finding(
            f"The top {counted(int(best.top), 'column gets', 'columns get')} {achieved(best)}.",
            f"That is with {best.title}" + (f", which gets {listed(others)}." if others else "."),
        )


def _drivers(analyses: Analyses) -> Iterator[Finding]:
    if drivers := weightiest(analyses.importance):
        yield Finding(
            f"What drives the default model most: {drivers}.",
            "That is each column's share in moving held-out answers towards their true labels.",
        )


def _natural_groups(linked: Linked) -> Iterator[Finding]:
    groups = f"{linked.level.groups.sizeable:,} natural groups, found without the label"
    if names := _grouping_columns(linked):
        groups = f"{linked.level.groups.sizeable:,} groups, which merely follow {_quoted(names)}"
    yield Finding(f"The rows fall into {groups}.", linked.summary())


def _grouping_columns(linked: Linked) -> list[str]:
    """The categories whose values are the groups, if any.

    Beside numbers, one differing category is so long a step that linking may merely sort the rows by it.
    """
    features, group = linked.dataset.features, linked.group

    def follows(position: int) -> bool:
        """Whether a category is the same within each group, and yet not nearly the same in all."""
        values = features.values[:, position].astype(np.int32)
        return (Groups.of(group, values).purity or 0) >= _NEARLY_ALL > np.bincount(values).max() / len(values)

    steady = [position for position in np.flatnonzero(features.categorical).tolist() if follows(position)]
    if not steady or features.categorical.all():
        return []
    combinations = distinct_rows(features.values[:, steady])[1]
    explained = (Groups.of(combinations, group).purity or 0) >= _NEARLY_ALL
    return [features.columns[position].name for position in steady] if explained else []


def _clusters(clustered: Clustered) -> Iterator[Finding]:
    if clustered.elbow:
        (step,) = (step for step in clustered.curve.steps if step.k == clustered.elbow)
        kind = "band of the label" if clustered.kinds.banded else "class"
        purity = f"{percent(step.groups.purity, 1)} of rows are of their cluster's commonest {kind}."
        yield Finding(f"k-means suggests {step.k} clusters.", f"{clustered.verdict()} {purity}")
    else:
        yield Finding("No natural groups stand out.", clustered.verdict())


def _mistakes(final: Comparison) -> Iterator[Finding]:
    confusion = final.held_out.once().confusion(final.classes)
    if not confusion.wrong:
        return
    usual, (shares, errors) = final.chosen.error, final.held_out.coverage()
    safer = np.flatnonzero((errors <= usual / (4 if usual < 0.1 else 2)) & (shares >= 0.3))
    lead = "The commonest mistakes are" if confusion.wrong > 2 else "Namely"
    common = f"{lead} {commonest_mistakes(confusion)}."
    if len(safer) and confusion.wrong >= 10:
        share, error, digits = shares[safer[-1]], errors[safer[-1]], 2 if usual < 0.02 else 1
        yield Finding(
            f"Answering only the surest {percent(share, digits - 1)} of rows cuts the error "
            f"from {percent(usual, digits)} to {percent(error, digits)}.",
            f"{progress.option('max_error')} sets such a threshold, with a margin of safety. {common}",
        )
    else:
        detail = f"{common} {final.expectation.advice or ''}".strip()
        yield Finding(f"The best model made {counted(confusion.wrong, 'mistake')} on held-out rows.", detail)


def _misses(final: Comparison) -> Iterator[Finding]:
    held = final.held_out.once()
    misses = np.sort(np.abs(held.truth - held.answers))
    if not misses[-1]:
        return
    half, most = map(rough, np.quantile(misses, [0.5, 0.9], method="higher"))
    detail = f"The worst miss is {rough(misses[-1])}."
    if worst := len(misses) // 100:
        share = percent(np.square(misses[-worst:]).sum() / np.square(misses).sum(), 0)
        detail += f" The worst 1% of rows account for {share} of the squared error."
    yield Finding(
        f"Half of the answers are within {half} of the label, and nine in ten within {most}.", detail
    )


def _duplicates(audit: Audit, *, held_together: bool) -> Iterator[Finding]:
    """The audit is the one source of this count, since it alone also looks at free text."""
    repeats, rows = sum(len(group.rows) - 1 for group in audit.duplicates), len(audit.dataset)
    if repeats < rows / 100 or not (held_together or any(group.identical for group in audit.duplicates)):
        return
    detail = "They look like separate cases that happen to agree, and validation takes them as such."
    if held_together:
        detail = "That is more than chance explains, so copies were held out together and flatter no figure."
    yield Finding(
        f"{repeats:,} rows ({percent(repeats / rows, 0)}) repeat an earlier one, or nearly.", detail
    )
