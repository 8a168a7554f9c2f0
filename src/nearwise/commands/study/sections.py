"""A study's report, from top to bottom."""

from collections.abc import Iterable, Iterator, Sequence

from nearwise.commands.audit.result import Audit
from nearwise.commands.cluster.result import group_table
from nearwise.commands.compare.charts import (
    confusion_panels,
    coverage_panel,
    k_panels,
    models_panel,
    reliability_panel,
)
from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison
from nearwise.commands.compare.gains import gains_panels
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.compare.result import results_table
from nearwise.commands.explain.mistakes import mistakes_panel
from nearwise.commands.rank.ranking import subset_name
from nearwise.commands.study.analyses import Analyses, error_scale
from nearwise.commands.study.findings import beware, findings
from nearwise.commands.study.phrases import commonest_mistakes, gets, right, spoken
from nearwise.report.blocks import Block, Charts, Commands, Heading, TableBlock, confusion_tables
from nearwise.report.canvas import Panel
from nearwise.report.plots import MOST_BARS, bars
from nearwise.wording import capitalised, counted, listed, percent

_MOST_COLUMNS = 1000  # a longer table would be most of the file
_LEAST_WEIGHT = 0.01


def sections(
    analyses: Analyses, commands: Sequence[str], notes: Sequence[str], warnings: Sequence[str]
) -> dict[str, list[Block]]:
    """`notes` and `warnings` are those that were given while the data was read and studied."""
    answers = (
        {
            "Gains": _gains(analyses.final),
            "Confusion": _confusion(analyses),
            "Confidence": _confidence(analyses),
            "Worst mistakes": _mistakes(analyses),
        }
        if analyses.final.classes
        else {"Residuals": _residuals(analyses), "Worst misses": _mistakes(analyses)}
    )
    parts: dict[str, Iterable[Block]] = {
        "Findings": [*findings(analyses), *map(beware, warnings), *sampling(analyses)],
        "Data": _data(analyses, notes),
        "Ranking": _ranking(analyses),
        "Groups": _groups(analyses),
        "Models": _models(analyses),
        f"{capitalised(SCORE_NAMES[analyses.final.score])} against k": _neighbours(analyses.comparison),
        **answers,
        "Audit": _audit(analyses.audit),
        "Repeat this study": _repeat(analyses, commands),
    }
    return {title: found for title, each in parts.items() if (found := list(each))}


def sampling(analyses: Analyses) -> Iterator[str]:
    if samples := [f"{rows:,} for {part}" for part, rows in analyses.samples.items()]:
        yield f"Slow parts ran on random samples of the {len(analyses.dataset):,} rows: {listed(samples)}."


def _explained(text: str, panels: list[Panel]) -> list[Block]:
    """The text goes above the charts, or fills the place that an odd one leaves."""
    return [Charts([*panels, text])] if len(panels) % 2 else [text, Charts(panels)]


def _data(analyses: Analyses, notes: Sequence[str]) -> Iterator[Block]:
    description = analyses.description
    yield description.summary()
    yield from notes
    yield " ".join(description.checks())
    yield Charts(description.panels())
    tables = {
        "The columns in use": description.column_table().abridged(_MOST_COLUMNS),
        "The columns left out": description.left_out_table(),
    }
    yield from (
        table.titled(title, folded=len(table.rows) > 15) for title, table in tables.items() if table.rows
    )


def _ranking(analyses: Analyses) -> Iterator[Block]:
    ranked = analyses.ranked
    if analyses.dataset.features.image:
        about = "the class" if analyses.dataset.classes else "it"
        text = f"Each pixel was tested against the label by chi-square. Brighter ones say more about {about}."
    else:
        text = " ".join(["Each column was tested against the label by chi-square.", *ranked.remarks()])
    yield from _explained(text, ranked.panels())
    yield ranked.table().titled("Chi-square, p and Cramér's V", folded=True)
    if weighty := [each for each in analyses.importance if each["weight"] >= _LEAST_WEIGHT][:MOST_BARS]:
        names, weights = ([each[key] for each in weighty] for key in ("column", "weight"))
        panel = bars("What drives the default model", names, weights, [percent(each, 0) for each in weights])
        text = (
            "A test takes one column at a time. The model sees them together, and free text too, so columns "
            "that carry the same fact share their weight. It is measured on held-out rows."
        )
        yield from _explained(text, [panel])


def _groups(analyses: Analyses) -> Iterator[Block]:
    clustered, linked = analyses.clustered, analyses.linked
    yield Heading("By k-means")
    yield (
        "k-means cuts the rows into k clusters. The spread left inside them (the SSE) always falls as k "
        "grows; an elbow, after which it falls much more slowly, would mark a natural number of clusters. "
        "The silhouette nears 1 for clusters that stand well apart. "
        f"Purity is the share of rows that are of their cluster's commonest {clustered.kinds.noun}."
    )
    scaled = ["Numbers were standardised first."] if analyses.scaled else []
    yield " ".join([clustered.verdict(), *scaled, *clustered.remarks()])
    notable = {
        len(analyses.dataset.classes),
        clustered.elbow,
        linked and linked.level.groups.sizeable,
        clustered.asked,
    }
    table = clustered.table([k for k in notable if k]).titled("At some notable values of k")
    yield Charts([*clustered.panels(), table] if table.rows else clustered.panels())
    yield clustered.table().titled("Every value of k", folded=True)

    yield Heading("By linking close rows")
    if linked is None:
        yield (
            "Joining each row to those close by finds groups of any shape. Here it finds none: "
            "at the distances tried, the rows run together into one mass or break into fragments."
        )
        return
    yield f"{linked.summary()} The distance is {linked.distance}."
    yield Charts(linked.panels())
    yield group_table(linked.level.groups, linked.kinds).titled("The groups", folded=True)
    yield linked.table().titled("Other distances", folded=True)


def _models(analyses: Analyses) -> Iterator[Block]:
    comparison, final = analyses.comparison, analyses.final
    subsets = any(result.top != "all" for result in comparison.results)
    sentences = [f"Every model met the same test on {comparison.rows:,} rows: {comparison.splits}."]
    if subsets:
        sentences.append("Top columns were ranked anew inside each training split.")
    if analyses.dataset.features.image and comparison.classes:
        sentences.append("The shape model compares the directions of strokes; knn compares raw pixels.")
    sentences.append(f"The choice, for the {comparison.criterion}, is {spoken(comparison.chosen)}.")
    if final is not comparison:
        sentences.append(
            f"On {final.rows:,} rows its {_error_name(final)} is {final.chosen.shown(final.chosen.error)}."
        )
    yield " ".join(sentences)
    table = _subset_table(comparison) if subsets else _leader_table(comparison)
    yield Charts([models_panel(comparison), table])
    for name, reason in comparison.failures:
        yield f"Not run: {name}: {reason}."
    yield results_table(comparison).titled(
        "Every model and k (* chosen, ~ as good within chance)", folded=True
    )
    if rivals := analyses.unseen_rivals:
        yield Heading("On groups never seen")
        yield f"Every model was tested again on all columns, by {rivals.splits}."
        title = f"{capitalised(SCORE_NAMES[rivals.score])} on unseen groups"
        yield Charts([models_panel(rivals, title), _leader_table(rivals)])


def _error_name(comparison: Comparison) -> str:
    return "error" if comparison.classes else "RMSE"


def _leader_table(comparison: Comparison) -> TableBlock:
    score, error = comparison.score, _error_name(comparison)
    rows = [
        {
            "Model": result.name,
            capitalised(SCORE_NAMES[score]): result.written(score),
            capitalised(error): result.shown(result.error),
            f"Training {error}": result.shown(result.train_error),
            f"Test {error}": result.shown(result.test_error),
        }
        for result in comparison.leaders
    ]
    return TableBlock.of(rows).titled("Each model at its best")


def _subset_table(comparison: Comparison) -> TableBlock:
    scores = {(result.model, result.top): result.written(comparison.score) for result in comparison.leaders}
    models = dict.fromkeys(result.model for result in comparison.results)
    tops = dict.fromkeys(result.top for result in comparison.results)
    return TableBlock(
        ["Model", *(capitalised(subset_name(top)) for top in tops)],
        [[model, *(scores.get((model, top)) for top in tops)] for model in models],
        f"Validation {SCORE_NAMES[comparison.score]} on each subset of columns",
    )


def _neighbours(comparison: Comparison) -> Iterator[Block]:
    if panels := k_panels(comparison):
        does, blurs = "averages the labels of the k nearest rows", "real differences"
        if comparison.classes:
            does, blurs = "lets the k nearest rows vote", "the classes"
        text = (
            f"The knn model {does}. A small k follows noise, and a large k blurs {blurs}. "
            "The ring marks the best."
        )
        if comparison.score in ("error", "rmse"):
            text += " Training error flatters, since a row is its own neighbour."
        yield from _explained(text, panels)


def _gains(final: Comparison) -> Iterator[Block]:
    if panels := gains_panels(final):
        yield (
            f"The rows were ranked by their chance of the class, as {spoken(final.chosen)} gives it. "
            "The first curve shows how many of them are found by acting on the top of that list. "
            "The second shows how many of the rows acted on are then the right ones."
        )
        yield Charts(panels)


def _confusion(analyses: Analyses) -> Iterator[Block]:
    final, unseen = analyses.final, analyses.unseen
    once = final.held_out.once()
    confusion = once.confusion(final.classes)
    if len(once.rows) == len(final.held_out.rows):
        matrices = {f"Held-out rows: {right(confusion.error)} right": confusion}
    else:
        matrices = {"Held-out rows, each counted once": confusion}
    if final.test and analyses.test:
        tested = final.test.confusion(analyses.test.classes)
        matrices[f"Test rows: {right(tested.error)} right"] = tested
    if unseen:
        matrices[f"Groups never seen: {right(unseen.chosen.error)} right"] = unseen.confusion
    yield f"The answers of {spoken(final.chosen)}, against the true classes." + (
        f" Unseen groups were tested by {unseen.splits}." if unseen else ""
    )
    panels = [panel for name, matrix in matrices.items() for panel in confusion_panels(name, matrix)]
    if not panels and confusion.wrong:
        yield f"The commonest mistakes: {commonest_mistakes(confusion, 5)}."
    yield Charts(panels)
    scores = next(confusion_tables(final.classes, confusion.counts))
    yield scores.titled("Each class's precision and recall", folded=True)


def _residuals(analyses: Analyses) -> Iterator[Block]:
    final, unseen, chosen = analyses.final, analyses.unseen, analyses.final.chosen
    yield (
        f"The answers of {spoken(chosen)}, against the true labels. A residual is the label less the answer. "
        "Where the residuals fan out, answers are less sure; where they lie off 0, answers are biased."
    )
    parts = [("held-out rows", final.held_out, chosen.error)]
    if final.test and chosen.test_error is not None:
        parts.append(("test rows", final.test, chosen.test_error))
    if unseen:
        parts.append(("groups never seen", unseen.held_out, unseen.chosen.error))
    for name, predictions, error in parts:
        yield Heading(f"On {name}: {gets(chosen, error)}")
        yield Charts(residual_panels(predictions.once()))


def _confidence(analyses: Analyses) -> Iterator[Block]:
    if analyses.mistakes:
        yield (
            "The first curve shows whether it helps to pass the rows that the model is least sure of to a "
            "person. The second shows whether answers given a probability of 80% are right that often."
        )
        source = analyses.mistaken
        yield Charts([coverage_panel(source, source is analyses.unseen), reliability_panel(source)])


def _mistakes(analyses: Analyses) -> Iterator[Block]:
    mistakes, source = analyses.mistakes, analyses.mistaken
    if not mistakes:
        yield "The chosen model made none."
        return
    if source is analyses.unseen:
        where = "on groups that it had not seen, beside the nearest rows of other groups"
    elif source.chosen.test_error:
        where = "on the test rows, beside the nearest training rows"
    else:
        where = "on held-out rows, beside the nearest other rows"
    worst = f"{counted(len(mistakes), 'wrong answer')} that the model was surest of"
    if not source.classes:
        worst = f"{counted(len(mistakes), 'answer')} furthest from the label"
    text = f"The {worst}, {where}."
    if source is not analyses.unseen and source.chosen.error < 0.05 * error_scale(source):
        text += " Check their labels: some may be wrong in the file."
    yield text
    if mistakes[0].neighbourhood.differences is None:
        halves = {"The worst": mistakes[:4], "The next worst": mistakes[4:]}
        yield Charts([mistakes_panel(title, half) for title, half in halves.items() if half])
        return
    yield "The columns that differ most come first, and values unlike the mistaken row's are tinted."
    yield from (mistake.table() for mistake in mistakes)


def _audit(audit: Audit) -> Iterator[Block]:
    yield f"Every label was checked against the held-out answer of {audit.model.title}."
    titles = ("The likeliest wrong labels", "The duplicates", "The outliers", "The leaks")
    for sentence, title, table in zip(audit.sentences(), titles, audit.tables(), strict=False):
        yield sentence
        if table.rows:
            yield table.titled(title, folded=title != titles[0])


def _repeat(analyses: Analyses, commands: Sequence[str]) -> Iterator[Block]:
    yield "The whole report:"
    yield Commands(commands[:1])
    yield f"Its parts{', on all the rows' if analyses.samples else ''}, and then the chosen model:"
    yield Commands(commands[1:])
