"""`study`: describe, rank, cluster and compare, as one report."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from html import escape
from pathlib import Path
from typing import Any, Literal, Unpack

from nearwise import progress
from nearwise.analysis.compare_results import Top
from nearwise.api.charted import Charted, counted, listed
from nearwise.api.cluster import CLUSTERS, group_column, link_radius, subsets
from nearwise.api.compare import fit_command, plan_of, scored_rows
from nearwise.api.compared import Compared
from nearwise.api.display import Block
from nearwise.api.fit import input_paths
from nearwise.api.options import DataKeywords, DistanceKeywords, Options, ValidationKeywords, wholes
from nearwise.api.spelling import command_line
from nearwise.api.study_evidence import Evidence, gather, group_folds
from nearwise.api.study_findings import findings
from nearwise.api.study_sections import sampling, sections
from nearwise.files import PathLike, check_output, writing
from nearwise.formats.options import ReadOptions
from nearwise.models.scoring import Score
from nearwise.report.canvas import Panel, check_chart
from nearwise.report.comparison import coverage_panel, k_panels, models_panel
from nearwise.report.page import Finding, page
from nearwise.tables.loading import load_training
from nearwise.tables.options import ColumnOptions

TOPS: tuple[Top, ...] = (4, 6, "all")


class StudyKeywords(DataKeywords, DistanceKeywords, ValidationKeywords, total=False):
    score: Score
    method: Literal["chi2", "counts"]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Charted):
    evidence: Evidence
    name: str
    commands: list[str]
    """What repeats the whole study, then each of its parts."""

    @property
    def findings(self) -> list[Finding]:
        return findings(self.evidence)

    def html(self) -> str:
        """The report."""
        rows, classes = len(self.evidence.dataset), len(self.evidence.dataset.classes)
        subtitle = f"{counted(rows, 'row')} in {counted(classes, 'class', 'classes')}"
        return page(f"A study of {self.name}", subtitle, sections(self.evidence, self.commands))

    def save(self, path: PathLike, inputs: Sequence[object] = ()) -> None:
        """Write the report, but never over one of `inputs`."""
        report = self.html().encode(errors="replace")
        with writing(path, inputs) as file:
            file.write(report)

    def blocks(self) -> Iterator[Block]:
        for finding in self.findings:
            yield f"{'!' if finding.warning else '-'} {finding.headline}"
            if finding.detail:
                yield f"  {finding.detail}"
        yield from sampling(self.evidence)

    def panels(self) -> list[Panel]:
        found = self.evidence
        grouping = [found.clustered, found.linked]
        return [
            found.ranked.panels()[0],
            models_panel(found.comparison),
            *(part.panels()[0] for part in grouping if part),
            *k_panels(found.comparison)[:1],
            coverage_panel(found.mistaken, found.mistaken is found.unseen),
        ]

    def to_dict(self) -> dict[str, Any]:
        found = self.evidence
        return {
            "findings": list(map(asdict, self.findings)),
            "describe": found.description.to_dict(),
            "rank": found.ranked.to_dict(),
            "cluster": found.clustered.to_dict(),
            "link": found.linked and found.linked.to_dict(),
            "compare": Compared(found.comparison, None).to_dict(),
            "chosen": asdict(found.final.chosen),
            "unseen_groups": found.unseen
            and {"error": found.unseen.chosen.error, "confusion": found.unseen.confusion.counts},
            "samples": found.samples,
            "commands": self.commands,
        }

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox title="Study" style="width:100%;height:45rem;border:0" srcdoc="{}"></iframe>'
        return frame.format(escape(self.html()))


def study(
    data: Any,
    labels: Any = None,
    /,
    *,
    test: Any = None,
    output: PathLike | None = None,
    models: Any = None,
    k: int | str | Iterable[int] | None = None,
    top: int | str | Iterable[int | str] | None = None,
    clusters: int | str | Iterable[int] | None = None,
    link: float | str | None = None,
    plot: PathLike | None = None,
    **keywords: Unpack[StudyKeywords],
) -> Study:
    """Study labelled data; `output` gets the HTML report. The keywords are the command's options."""
    given = Options({"labels": labels, **keywords}, StudyKeywords)
    plan, radius = plan_of(given, models, k, top), link_radius(link)
    ks = wholes("clusters", CLUSTERS if clusters is None else clusters)
    inputs = input_paths(data, test, given.get("labels"))
    if output is not None:
        check_output(output, inputs)
    if plot is not None:
        check_chart(plot, inputs)
    with given.running():
        dataset = load_training(data, given.as_(ReadOptions), given.as_(ColumnOptions))
        scored = None if test is None else scored_rows(test, dataset, given)
        tops = plan.tops if top is not None or dataset.features.image else TOPS
        evidence = gather(dataset, scored, replace(plan, tops=subsets(tops, dataset)), ks, radius)
    own = {"test": test, "models": models, "k": k, "top": top, "clusters": clusters, "link": link}
    asked = {**given, **{name: value for name, value in own.items() if value is not None}}
    name = listed([Path(path).name for path in input_paths(data)] or ["the data"], 3)
    result = Study(evidence, name, _commands(evidence, data, asked, given))
    if output is not None:
        result.save(output, inputs)
        progress.note(f"Wrote {os.fspath(output)}.")
    if plot is not None:
        result.plot(plot, inputs)
    return result


def _commands(evidence: Evidence, data: Any, asked: dict[str, Any], given: Options) -> list[str]:
    asked.pop("threads", None)

    def only(*names: str) -> dict[str, Any]:
        return {
            name: value for name, value in asked.items() if name in (*DataKeywords.__annotations__, *names)
        }

    tops = {} if evidence.plan.tops == ("all",) else {"top": evidence.plan.tops}
    scale = {"scale": True} if evidence.scaled else {}
    comparing = {name: value for name, value in asked.items() if name not in ("clusters", "link")}
    commands = [
        command_line("study", data, asked, "report.html"),
        command_line("describe", data, only()),
        command_line("rank", data, only("method")),
        command_line("cluster", data, only("clusters", "method") | tops | scale),
        command_line("compare", data, comparing | tops),
    ]
    if linked := evidence.linked:
        commands.append(
            command_line("cluster", data, only() | {"link": linked.level.radius} | scale, "groups.csv")
        )
    if linked and evidence.unseen:
        # groups.csv is a plain table with a header, whatever the data was.
        kept = (
            "id",
            "columns",
            "drop",
            "categorical",
            "encode",
            "image_size",
            "method",
            "weights",
            "class_weight",
            "seed",
        )
        options = {name: asked[name] for name in kept if name in asked}
        options |= {"label": evidence.dataset.recipe.label, "groups": group_column(evidence.dataset)}
        chosen, folds = evidence.unseen.chosen, group_folds(linked, evidence.final)
        options |= {"folds": folds, "models": chosen.model} | (
            {} if chosen.top == "all" else {"top": chosen.top}
        )
        if chosen.k and chosen.settings:
            options |= {"k": chosen.k, "metric": chosen.settings.metric} | (
                {"scale": True} if chosen.settings.scale else {}
            )
        commands.append(command_line("compare", "groups.csv", options))
    return commands + [command for command in [fit_command(evidence.final, data, given)] if command]
