"""A study's report, from top to bottom."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nearwise.commands.cluster.result import group_table
from nearwise.commands.compare.charts import (
    coverage_panel,
    gains_panels,
    k_panels,
    models_panel,
    reliability_panel,
)
from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Predictions
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.compare.result import results_table
from nearwise.commands.explain.mistakes import mistakes_panel
from nearwise.commands.study.analyses import Analyses
from nearwise.commands.study.findings import beware, findings
from nearwise.commands.study.phrases import gets
from nearwise.models.scoring import Confusion
from nearwise.report.blocks import Basis, Block, Charts, Commands, Heading, TableBlock, confusion_tables
from nearwise.report.canvas import Panel
from nearwise.report.names import width
from nearwise.report.plots import MOST_BARS, bars
from nearwise.wording import capitalised, counted, listed, percent

_MOST_COLUMNS = 1000  # a longer table would be most of the file
_LEAST_WEIGHT = 0.01
_HEADING_LETTERS = 26  # in all, above the columns of a matrix; classes with longer names are numbered


def sections(
    analyses: Analyses, commands: Sequence[str], notes: Sequence[str], warnings: Sequence[str]
) -> dict[str, list[Block]]:
    """Each title with its blocks. `notes` and `warnings` are what the run said about the data."""
    classes = analyses.final.classes
    parts: dict[str, Iterable[Block]] = {
        "Findings": [*map(beware, warnings), *findings(analyses), *sampling(analyses)],
        "Data": _data(analyses, notes),
        "Ranking": _ranking(analyses),
        "Groups": _groups(analyses),
        "Models": _models(analyses),
        f"{capitalised(SCORE_NAMES[analyses.final.score])} against k": _neighbours(analyses),
        "Gains": _gains(analyses),
        "Confusion" if classes else "Residuals": _answers(analyses),
        "Confidence": _confidence(analyses),
        "Worst mistakes" if classes else "Worst misses": _mistakes(analyses),
        "Audit": _audit(analyses),
        "Repeat this study": _repeat(analyses, commands),
    }
    return {title: found for title, each in parts.items() if (found := list(each))}


def sampling(analyses: Analyses) -> Iterator[str]:
    if samples := [f"{rows:,} for {part}" for part, rows in analyses.samples.items()]:
        yield f"Some parts used only some of the {len(analyses.dataset):,} rows: {listed(samples)}."


def _explained(text: str, panels: list[Panel]) -> list[Block]:
    """The text goes above the charts, or fills the place that an odd one leaves."""
    return [Charts([*panels, text])] if len(panels) % 2 else [text, Charts(panels)]


def _data(analyses: Analyses, notes: Sequence[str]) -> Iterator[Block]:
    description = analyses.description
    yield description.summary()
    yield from notes
    # Duplicates are left to the audit, and columns that give the label away to the findings.
    yield " ".join(description.gaps_in_words())
    yield Charts(description.panels())
    for title, table in (
        ("The columns in use", description.column_table().abridged(_MOST_COLUMNS)),
        ("The columns left out, or read as text", description.left_out_table()),
    ):
        if table.rows:
            yield table.titled(title, folded=len(table.rows) > 15)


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
    yield analyses.basis(clustered)
    yield (
        "k-means cuts the rows into k clusters. The spread left inside them (the SSE) always falls as k "
        "grows; an elbow, after which it falls much more slowly, would mark a natural number of clusters. "
        "The silhouette nears 1 for clusters that stand well apart. "
        f"Purity is the share of rows that are of their cluster's commonest {clustered.kinds.noun}."
    )
    scaled = ["Numbers were standardised first."] if analyses.scaled else []
    yield " ".join([clustered.verdict(), *scaled, *clustered.remarks()])
    natural = linked.level.groups.sizeable if linked else None
    notable = [k for k in (len(analyses.dataset.classes), clustered.elbow, natural, clustered.asked) if k]
    table = clustered.table(notable).titled("At some notable values of k")
    yield Charts([*clustered.panels(), table] if table.rows else clustered.panels())
    yield clustered.table().titled("Every value of k", folded=True)

    yield Heading("By linking close rows")
    if linked is None:
        yield (
            "Joining each row to those close by finds groups of any shape. Here it finds none: "
            "at the distances tried, the rows run together into one mass or break into fragments."
        )
        return
    yield analyses.basis(linked)
    yield f"{linked.summary()} The distance is {linked.distance}."
    yield Charts(linked.panels())
    yield group_table(linked.level.groups, linked.kinds).titled("The groups", folded=True)
    yield linked.table().titled("Other distances", folded=True)


def _models(analyses: Analyses) -> Iterator[Block]:
    comparison = analyses.comparison
    yield replace(analyses.basis(comparison), model="")
    sentences = [f"The choice, for the {comparison.criterion}, is {comparison.chosen.in_words}."]
    if any(result.top != "all" for result in comparison.results):
        sentences.append("Top columns were ranked anew inside each training split.")
    if analyses.dataset.features.image and comparison.classes:
        sentences.append("The shape model compares the directions of strokes; knn compares raw pixels.")
    yield " ".join(sentences)
    yield Charts([models_panel(comparison), _leader_table(comparison)])
    yield from (f"Not compared: {name}: {reason}." for name, reason in comparison.failures)
    yield results_table(comparison).titled("Every result (* chosen, ~ as good within chance)", folded=True)
    if analyses.unseen and (rivals := analyses.unseen.rivals):
        yield Heading("On groups never seen")
        yield replace(analyses.basis(rivals), model="")
        title = f"{capitalised(SCORE_NAMES[rivals.score])} on unseen groups"
        yield Charts([models_panel(rivals, title), _leader_table(rivals)])


def _leader_table(comparison: Comparison) -> TableBlock:
    error = "error" if comparison.classes else "RMSE"
    rows = [
        {
            "Model": result.name,
            capitalised(SCORE_NAMES[comparison.score]): result.written(),
            capitalised(error): result.shown(result.error),
            f"Training {error}": result.shown(result.train_error),
            f"Test {error}": result.shown(result.test_error),
        }
        for result in comparison.leaders
    ]
    return TableBlock.of(rows).titled("Each model at its best")


def _neighbours(analyses: Analyses) -> Iterator[Block]:
    comparison = analyses.comparison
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
        yield replace(analyses.basis(comparison), model="")
        yield from _explained(text, panels)


def _gains(analyses: Analyses) -> Iterator[Block]:
    if panels := gains_panels(analyses.final):
        yield analyses.basis(analyses.final)
        yield (
            "The rows were ranked by their chance of the class. "
            "The first curve shows how many of them are found by acting on the top of that list. "
            "The second shows how many of the rows acted on are then the right ones."
        )
        yield Charts(panels)


def _answers(analyses: Analyses) -> Iterator[Block]:
    """The chosen model's answers against the truth, on each kind of rows that it was tried on."""
    final, classes = analyses.final, (analyses.test or analyses.dataset).classes  # test rows may add classes

    def part(name: str, error: float, basis: Basis, answers: Predictions) -> Iterator[Block]:
        once = answers.once()
        yield Heading(f"{name}: {gets(final.chosen, error)}")
        yield basis
        if len(once.rows) < len(answers.rows):
            yield "A row that was held out several times is shown by its first answer."
        yield from confusion_blocks(once.confusion(classes)) if classes else [Charts(residual_panels(once))]

    if not classes:
        yield (
            "A residual is the label less the answer. Where the residuals fan out, answers are less sure; "
            "where they lie off 0, answers are biased."
        )
    yield from part("Held-out rows", final.chosen.error, analyses.basis(final), final.held_out)
    if final.test:
        yield from part("Test rows", final.chosen.test_error or 0, analyses.test_basis, final.test)
    if unseen := analyses.unseen and analyses.unseen.comparison:
        yield from part("Groups never seen", unseen.chosen.error, analyses.basis(unseen), unseen.held_out)


def confusion_blocks(confusion: Confusion) -> Iterator[Block]:
    """The matrix is a table, whose counts never shrink as a picture's would. Long names are numbered."""
    scores, *others = confusion_tables(confusion.classes, confusion.counts)
    for table in others:
        names = table.header[1:]
        if table.shades and sum(map(width, names)) > _HEADING_LETTERS and max(map(width, names)) > 2:
            rows = [[f"{number}: {name}", *counts] for number, (name, *counts) in enumerate(table.rows, 1)]
            table = replace(table, header=["", *map(str, range(1, len(names) + 1))], rows=rows)
        yield table
    yield scores.titled("Each class's precision and recall", folded=True)


def confidence_panels(analyses: Analyses) -> list[Panel]:
    """Their titles say so where they show unseen groups."""
    panels = [coverage_panel(analyses.mistaken), reliability_panel(analyses.mistaken)]
    where = "" if analyses.mistaken is analyses.final else ", on unseen groups"
    return [replace(panel, title=panel.title + where) for panel in panels]


def _confidence(analyses: Analyses) -> Iterator[Block]:
    if analyses.mistakes and analyses.final.classes:
        yield analyses.basis(analyses.mistaken)
        yield (
            "The first curve shows whether it helps to pass the rows that the model is least sure of to a "
            "person. The second shows whether answers given a probability of 80% are right that often."
        )
        yield Charts(confidence_panels(analyses))


def _mistakes(analyses: Analyses) -> Iterator[Block]:
    mistakes, source = analyses.mistakes, analyses.mistaken
    if not mistakes:
        yield "The chosen model made none."
        return
    yield analyses.test_basis if source.chosen.test_error else analyses.basis(source)
    if source is not analyses.final:
        where = "on groups that it had not seen, beside the nearest rows of other groups"
    elif source.chosen.test_error:
        where = "on the test rows, beside the nearest training rows"
    else:
        where = "on held-out rows, beside the nearest other rows"
    worst = f"{counted(len(mistakes), 'wrong answer')} that the model was surest of"
    if not source.classes:
        worst = f"{counted(len(mistakes), 'answer')} furthest from the label"
    text = f"The {worst}, {where}."
    if source is analyses.final and analyses.audit.suspects:
        text += " Check their labels: some may be wrong in the file."
    yield text
    if mistakes[0].neighbourhood.differences is None:
        halves = {"The worst": mistakes[:4], "The next worst": mistakes[4:]}
        yield Charts([mistakes_panel(title, half) for title, half in halves.items() if half])
        return
    yield "The columns that differ most come first, and values unlike the mistaken row's are tinted."
    yield from (mistake.table() for mistake in mistakes)


def _audit(analyses: Analyses) -> Iterator[Block]:
    audit = analyses.audit
    yield analyses.basis(audit)
    yield f"The labels of these rows were checked against the held-out answers of {audit.model.title}."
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
    if analyses.experiment.quick:
        yield (
            "compare also tries the slow models where the study spared them, so it may choose another. "
            "On many rows it refits the blend for each fold, whose figure can then differ a little."
        )
