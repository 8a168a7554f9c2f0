"""A study's report, from top to bottom."""

from collections.abc import Iterable, Iterator, Sequence

from nearwise.commands.cluster.result import group_table
from nearwise.commands.compare.charts import confusion_panels, coverage_panel, k_panels, leaders, models_panel
from nearwise.commands.compare.result import trials_table
from nearwise.commands.compare.trials import Comparison
from nearwise.commands.explain.charts import mistakes_panel
from nearwise.commands.explain.result import difference_table
from nearwise.commands.study.analyses import Evidence
from nearwise.commands.study.findings import commonest_mistakes, findings, right, spoken
from nearwise.models.scoring import Confusion
from nearwise.report.canvas import Panel
from nearwise.report.document import Table, confusion_tables
from nearwise.report.page import Charts, Commands, Exhibit, Folded, Heading, Part, Section
from nearwise.wording import counted, listed, percent


def sections(evidence: Evidence, commands: Sequence[str]) -> list[Section]:
    parts: dict[str, Iterable[Part]] = {
        "Findings": [*findings(evidence), *sampling(evidence)],
        "Data": _data(evidence),
        "Ranking": _ranking(evidence),
        "Groups": _groups(evidence),
        "Models": _models(evidence),
        "Error against k": _neighbours(evidence.comparison),
        "Confusion": _confusion(evidence),
        "Worst mistakes": _mistakes(evidence),
        "Repeat this study": _repeat(evidence, commands),
    }
    return [Section(title, found) for title, each in parts.items() if (found := list(each))]


def sampling(evidence: Evidence) -> Iterator[str]:
    if samples := [f"{rows:,} for {part}" for part, rows in evidence.samples.items()]:
        yield f"Slow parts ran on random samples of the {len(evidence.dataset):,} rows: {listed(samples)}."


def _explained(text: str, panels: list[Panel]) -> list[Part]:
    """The text goes above the charts, or fills the place that an odd one leaves."""
    return [Charts([*panels, text])] if len(panels) % 2 else [text, Charts(panels)]


def _data(evidence: Evidence) -> Iterator[Part]:
    description = evidence.description
    yield description.summary()
    yield " ".join(description.checks())
    yield Charts(description.panels())
    if (columns := description.column_table()).rows:
        yield columns if len(columns.rows) <= 15 else Folded("Every column's kind and values", columns)


def _ranking(evidence: Evidence) -> Iterator[Part]:
    ranked = evidence.ranked
    if evidence.dataset.features.image:
        text = (
            "Each pixel was tested against the label by chi-square. Brighter ones say more about the class."
        )
    else:
        text = " ".join(["Each column was tested against the label by chi-square.", *ranked.remarks()])
    yield from _explained(text, ranked.panels())
    yield Folded("Chi-square, p and Cramér's V", ranked.table())


def _groups(evidence: Evidence) -> Iterator[Part]:
    clustered, linked = evidence.clustered, evidence.linked
    yield Heading("By k-means")
    yield (
        "k-means cuts the rows into k clusters. The spread left inside them (the SSE) always falls as k "
        "grows; an elbow, after which it falls much more slowly, would mark a natural number of clusters. "
        "The silhouette nears 1 for clusters that stand well apart. "
        "Purity is the share of rows that are of their cluster's commonest class."
    )
    scaled = ["Numbers were standardised first."] * evidence.scaled
    yield " ".join([clustered.verdict(), *scaled, *clustered.remarks()])
    notable = {len(evidence.dataset.classes), clustered.elbow, linked and linked.groups, clustered.asked}
    table = clustered.table([k for k in notable if k])
    yield Charts([*clustered.panels(), *[Exhibit("At some notable values of k", table)] * bool(table.rows)])
    yield Folded("Every value of k", clustered.table())

    yield Heading("By linking close rows")
    if linked is None:
        yield (
            "Joining each row to those close by finds groups of any shape. Here it finds none: "
            "at the distances tried, the rows run together into one mass or break into fragments."
        )
        return
    yield f"{linked.summary()} The distance is {linked.distance}."
    yield Charts(linked.panels())
    yield Folded("The groups", group_table(linked.level.groups, evidence.dataset.classes))
    yield Folded("Other distances", linked.table())


def _models(evidence: Evidence) -> Iterator[Part]:
    comparison, final = evidence.comparison, evidence.final
    subsets = any(trial.top != "all" for trial in comparison.trials)
    yield (
        f"Every model met the same test on {comparison.rows:,} rows: {comparison.splits}. "
        + "Top columns were ranked anew inside each training split. " * subsets
        + "The shape model finds neighbours by the directions of their strokes; knn compares raw pixels. "
        * any(trial.model == "shape" for trial in comparison.trials)
        + f"The choice is {spoken(comparison.chosen)}."
        + f" On {final.rows:,} rows its error is {percent(final.chosen.error)}." * (final is not comparison)
    )
    table = _subset_table(comparison) if subsets else _leader_table(comparison)
    title = "Validation error on each subset of columns" if subsets else "Each model at its best"
    yield Charts([models_panel(comparison), Exhibit(title, table)])
    for name, reason in comparison.failures:
        yield f"Not run: {name}: {reason}."
    yield Folded("Every model and k (* chosen, ~ as good within chance)", trials_table(comparison))


def _leader_table(comparison: Comparison) -> Table:
    tested = comparison.test is not None
    rows = [
        [trial.name, *map(percent, [trial.train_error, trial.error, *[trial.test_error] * tested])]
        for trial in leaders(comparison)
    ]
    return Table(["Error of", "Training", "Validation", *["Test"] * tested], rows)


def _subset_table(comparison: Comparison) -> Table:
    errors = {(trial.model, trial.top): trial.error for trial in leaders(comparison)}
    models = dict.fromkeys(trial.model for trial in comparison.trials)
    tops = dict.fromkeys(trial.top for trial in comparison.trials)
    return Table(
        ["Model", *("All columns" if top == "all" else f"Top {top}" for top in tops)],
        [[model, *(percent(errors.get((model, top))) for top in tops)] for model in models],
    )


def _neighbours(comparison: Comparison) -> Iterator[Part]:
    if panels := k_panels(comparison):
        text = (
            "The knn model lets the k nearest rows vote. A small k follows noise, and a large k blurs the "
            "classes. The ring marks the best. Training error flatters, since a row is its own neighbour."
        )
        yield from _explained(text, panels)


def _confusion(evidence: Evidence) -> Iterator[Part]:
    final, unseen = evidence.final, evidence.unseen
    matrices = {"Held-out rows": final.confusion}
    if final.test and evidence.test:
        matrices["Test rows"] = Confusion.of(final.test.truth, final.test.answers, evidence.test.classes)
    if unseen:
        matrices["Groups never seen"] = unseen.confusion
    yield f"The answers of {spoken(final.chosen)}, against the true classes." + (
        f" Unseen groups were tested by {unseen.splits}." if unseen else ""
    )
    panels = [
        panel
        for name, matrix in matrices.items()
        for panel in confusion_panels(f"{name}: {right(matrix.error)} right", matrix)
    ]
    if not panels and final.confusion.wrong:
        yield f"The commonest mistakes: {commonest_mistakes(final.confusion, 5)}."
    if evidence.mistakes:
        text = (
            "The curve shows whether it helps to pass the rows that the model is least sure of to a person."
        )
        yield from _explained(text, [*panels, coverage_panel(evidence.mistaken, evidence.mistaken is unseen)])
    else:
        yield Charts(panels)
    yield Folded(
        "Each class's precision and recall", next(confusion_tables(final.classes, final.confusion.counts))
    )


def _mistakes(evidence: Evidence) -> Iterator[Part]:
    mistakes, source = evidence.mistakes, evidence.mistaken
    if not mistakes:
        yield "The chosen model made none."
        return
    if source is evidence.unseen:
        where = "on groups that it had not seen, beside the nearest rows of other groups"
    elif source.chosen.test_error:
        where = "on the test rows, beside the nearest training rows"
    else:
        where = "on held-out rows, beside the nearest other rows"
    yield f"The {counted(len(mistakes), 'wrong answer')} that the model was surest of, {where}." + (
        " Check their labels: some may be wrong in the file."
        * (source is not evidence.unseen and source.chosen.error < 0.05)
    )
    if mistakes[0].neighbourhood.differences is None:
        halves = {"The worst": mistakes[:4], "The next worst": mistakes[4:]}
        yield Charts([mistakes_panel(title, half) for title, half in halves.items() if half])
        return
    yield "The columns that differ most come first, and values unlike the mistaken row's are tinted."
    yield Charts(
        [
            Exhibit(
                f'Row {each.row + 1} is "{each.truth}", but was called "{each.answer}"',
                difference_table(each.neighbourhood, f"row {each.row + 1}", each.truth, brief=False),
                contrast=True,
            )
            for each in mistakes
        ]
    )


def _repeat(evidence: Evidence, commands: Sequence[str]) -> Iterator[Part]:
    yield "The whole report:"
    yield Commands(commands[:1])
    yield "Its parts" + ", on all the rows" * bool(evidence.samples) + ", and then the chosen model:"
    yield Commands(commands[1:])
