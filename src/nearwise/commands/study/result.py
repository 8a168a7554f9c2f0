"""A finished study: its findings, its report and its JSON document."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

from nearwise.commands.charted import Charted
from nearwise.commands.compare.charts import k_panels, models_panel
from nearwise.commands.compare.comparison import Comparison
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.compare.result import Compared
from nearwise.commands.study.analyses import Analyses
from nearwise.commands.study.findings import findings
from nearwise.commands.study.sections import confidence_panels, sampling, sections
from nearwise.errors import InputError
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
    """What was said while the data was read and studied."""
    data_notes: list[str]
    """The notes from reading the data, which the report shows. Later ones count rows of differing samples."""

    @property
    def findings(self) -> list[Finding]:
        return findings(self.analyses)

    def html(self) -> str:
        """The report."""
        rows, classes = len(self.analyses.dataset), len(self.analyses.dataset.classes)
        subtitle = f"{counted(rows, 'row')} in {counted(classes, 'class', 'classes')}"
        if not classes:
            subtitle = f'{counted(rows, "row")}, to predict "{self.analyses.dataset.recipe.label_title}"'
        content = sections(self.analyses, self.commands, self.data_notes, self.warnings)
        return page(f"A study of {self.name}", subtitle, content)

    def save(self, path: PathLike) -> None:
        """Write the report."""
        check_report(path)
        report = self.html().encode(errors="replace")
        with writing(path) as file:
            file.write(report)

    def blocks(self) -> Iterator[Block]:
        yield from self.findings
        yield from sampling(self.analyses)

    def panels(self) -> list[Panel]:
        found = self.analyses
        panels = [found.ranked.panels()[0], models_panel(found.comparison)]
        panels += [part.panels()[0] for part in (found.clustered, found.linked) if part]
        panels += k_panels(found.comparison)[:1]
        held = found.final.held_out.once()
        return [*panels, (confidence_panels(found) if found.final.classes else residual_panels(held))[0]]

    def to_dict(self) -> dict[str, Any]:
        found, unseen = self.analyses, self.analyses.unseen
        rivals = unseen and unseen.rivals
        return {
            "findings": list(map(asdict, self.findings)),
            "describe": found.description.to_dict(),
            "rank": found.ranked.to_dict(),
            "cluster": found.clustered.to_dict(),
            "link": found.linked and found.linked.to_dict(),
            "compare": Compared(found.comparison, None, found.dataset).to_dict(),
            "chosen": found.final.chosen.document(),
            "importance": found.importance,
            "unseen_groups": unseen and _errors(unseen.comparison),
            "unseen_groups_compare": rivals and Compared(rivals, None, found.dataset).to_dict(),
            "audit": found.audit.to_dict(),
            "notes": self.notes,
            "warnings": self.warnings,
            "samples": found.samples,
            "commands": self.commands,
        }

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox title="Study" style="width:100%;height:45rem;border:0" srcdoc="{}"></iframe>'
        return frame.format(escape(self.html()))


def check_report(path: PathLike) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise InputError(
            f"Cannot write the report as {path}: it is a web page. End its name in .html. "
            "For a PDF, print that page from a browser."
        )


def _errors(comparison: Comparison) -> dict[str, Any]:
    chosen = comparison.chosen
    if comparison.classes:
        return {"error": chosen.error, "confusion": comparison.confusion.counts}
    return {"rmse": chosen.error, "mae": chosen.mae}
