"""`study`: describe, rank, cluster and compare, as one report."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

from nearwise import progress
from nearwise.commands.charted import Charted, examine
from nearwise.commands.cluster.run import subsets
from nearwise.commands.compare.charts import coverage_panel, k_panels, models_panel
from nearwise.commands.compare.result import Compared
from nearwise.commands.compare.run import fit_command, plan_of, scored_rows
from nearwise.commands.compare.trials import Top
from nearwise.commands.source import input_paths
from nearwise.commands.study.analyses import Evidence, gather
from nearwise.commands.study.findings import findings
from nearwise.commands.study.options import StudyOptions
from nearwise.commands.study.repeating import repeating
from nearwise.commands.study.sections import sampling, sections
from nearwise.files import PathLike, check_output, writing
from nearwise.report.canvas import Panel
from nearwise.report.document import Block
from nearwise.report.page import Finding, page
from nearwise.tables.dataset import Dataset
from nearwise.wording import counted, listed

TOPS: tuple[Top, ...] = (4, 6, "all")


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


@StudyOptions.documents
def study(data: object, labels: object = None, **keywords: object) -> Study:
    """Describe, rank and cluster labelled `data`, and compare models on it."""
    options = StudyOptions.parse({"labels": labels, **keywords})
    asked, output, inputs = plan_of(options), options.output, input_paths(data, options.test, labels)
    if output is not None:
        check_output(output, inputs)

    def work(dataset: Dataset) -> Study:
        tops = options.top if "top" in options.given or dataset.features.image else TOPS
        plan, grouping = replace(asked, tops=subsets(tops, dataset)), options.grouping
        evidence = gather(dataset, scored_rows(dataset, options), plan, grouping.clusters, grouping.link)
        name = listed([Path(path).name for path in input_paths(data)] or ["the data"], 3)
        built = fit_command(evidence.final, data, options)
        return Study(evidence, name, [*repeating(evidence, data, options), *filter(None, [built])])

    result = examine(data, options, work, test=options.test)
    if output is not None:
        result.save(output, inputs)
        progress.note(f"Wrote {os.fspath(output)}.")
    return result
