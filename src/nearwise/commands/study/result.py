"""A finished study: its findings, its report and its JSON document."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from nearwise.commands.charted import Charted
from nearwise.commands.compare.charts import coverage_panel, k_panels, models_panel
from nearwise.commands.compare.comparison import Comparison
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.compare.result import Compared
from nearwise.commands.study.analyses import Analyses
from nearwise.commands.study.findings import findings
from nearwise.commands.study.sections import sampling, sections
from nearwise.files import PathLike, writing
from nearwise.report.blocks import Block, Finding
from nearwise.report.canvas import Panel
from nearwise.report.page import page
from nearwise.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Study(Charted):
    analyses: Analyses
    name: str
    commands: list[str]
    """What repeats the whole study, then each of its parts."""
    notes: list[str]
    warnings: list[str]
    """What was said while the data was read and studied. The report carries it too."""

    @property
    def findings(self) -> list[Finding]:
        return findings(self.analyses)

    def html(self) -> str:
        """The report."""
        rows, classes = len(self.analyses.dataset), len(self.analyses.dataset.classes)
        subtitle = f"{counted(rows, 'row')} in {counted(classes, 'class', 'classes')}"
        if not classes:
            subtitle = f'{counted(rows, "row")}, to predict "{self.analyses.dataset.recipe.label_title}"'
        return page(
            f"A study of {self.name}",
            subtitle,
            sections(self.analyses, self.commands, self.notes, self.warnings),
        )

    def save(self, path: PathLike) -> None:
        """Write the report."""
        report = self.html().encode(errors="replace")
        with writing(path) as file:
            file.write(report)

    def blocks(self) -> Iterator[Block]:
        yield from self.findings
        yield from sampling(self.analyses)

    def panels(self) -> list[Panel]:
        found = self.analyses
        grouping = [found.clustered, found.linked]
        return [
            found.ranked.panels()[0],
            models_panel(found.comparison),
            *(part.panels()[0] for part in grouping if part),
            *k_panels(found.comparison)[:1],
            coverage_panel(found.mistaken, found.mistaken is found.unseen)
            if found.final.classes
            else residual_panels(found.final.held_out.once())[0],
        ]

    def to_dict(self) -> dict[str, Any]:
        found = self.analyses
        return {
            "findings": list(map(asdict, self.findings)),
            "describe": found.description.to_dict(),
            "rank": found.ranked.to_dict(),
            "cluster": found.clustered.to_dict(),
            "link": found.linked and found.linked.to_dict(),
            "compare": Compared(found.comparison, None, found.dataset).to_dict(),
            "chosen": found.final.chosen.document(),
            "importance": found.importance,
            "unseen_groups": found.unseen and _errors(found.unseen),
            "unseen_groups_compare": found.unseen_rivals
            and Compared(found.unseen_rivals, None, found.dataset).to_dict(),
            "audit": found.audit.to_dict(),
            "notes": self.notes,
            "warnings": self.warnings,
            "samples": found.samples,
            "commands": self.commands,
        }

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox title="Study" style="width:100%;height:45rem;border:0" srcdoc="{}"></iframe>'
        return frame.format(escape(self.html()))


def _errors(comparison: Comparison) -> dict[str, Any]:
    chosen = comparison.chosen
    if comparison.classes:
        return {"error": chosen.error, "confusion": comparison.confusion.counts}
    return {"rmse": chosen.error, "mae": chosen.mae}
