"""The result of `compare`, as people and programs read it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np

from nearwise.commands.charted import Charted
from nearwise.commands.compare.charts import comparison_panels
from nearwise.commands.compare.trials import Candidate, Comparison, Predictions, Trial
from nearwise.report.canvas import Panel
from nearwise.report.document import Block, Table, confusion_tables
from nearwise.wording import counted, percent

_SCORES = {"error": "lowest error", "balanced": "highest balanced accuracy", "auc": "highest AUC"}


@dataclass(frozen=True, eq=False, repr=False)
class Compared(Charted):
    comparison: Comparison
    command: str | None
    """What builds the chosen model; None if that is the user's own estimator."""

    @property
    def results(self) -> tuple[Trial, ...]:
        return self.comparison.trials

    @property
    def chosen(self) -> Trial:
        return self.comparison.chosen

    @property
    def baseline(self) -> Trial:
        return self.comparison.baseline

    def panels(self) -> list[Panel]:
        return comparison_panels(self.comparison)

    def blocks(self) -> Iterator[Block]:
        found, chosen = self.comparison, self.chosen
        yield f"{found.rows:,} rows of {len(found.classes):,} classes; {found.splits}."
        yield trials_table(found)
        for name, reason in found.failures:
            yield f"Not run: {name}: {reason}."
        described = chosen.settings.in_words if chosen.settings else chosen.model
        yield f"* Chosen for the {_SCORES[found.score]}: {described}."
        if found.columns:
            top = counted(len(found.columns), "column")
            yield f"  Its top {top}, ranked on all rows: {', '.join(found.columns)}."
        if found.indistinguishable is None:
            yield "These splits are too few to tell which differences are due to chance."
        elif found.indistinguishable:
            yield f"~ Statistically indistinguishable from it: {_listed(found.indistinguishable)}."
        elif len(found.trials) > 1:
            yield "Every other candidate is significantly worse."
        if found.decision.band or found.decision.max_error:
            for name, part in (("held-out", found.held_out), ("test", found.test)):
                if part is not None:
                    aside, wrong = _set_aside(part).values()
                    error = percent(wrong / max(len(part.rows) - aside, 1))
                    yield (
                        f"It sets aside {aside:,} of {len(part.rows):,} {name} rows, "
                        f"and gets {wrong:,} of the rest wrong ({error})."
                    )
        yield f"Its {len(found.held_out.rows):,} answers on held-out rows:"
        yield from confusion_tables(found.classes, found.confusion.counts)
        if self.command:
            yield "To build it:"
            yield f"  {self.command}"

    def to_dict(self) -> dict[str, Any]:
        found, close = self.comparison, self.comparison.indistinguishable
        shares, errors = found.held_out.coverage(20)
        return {
            "rows": found.rows,
            "validation": found.splits,
            "score": found.score,
            "results": list(map(asdict, found.trials)),
            "chosen": asdict(found.chosen),
            "baseline": asdict(found.baseline),
            "indistinguishable": close and [{"model": t.model, "k": t.k, "top": t.top} for t in close],
            "columns": found.columns,
            "classes": found.classes,
            "confusion": found.confusion.counts,
            "held_out": {"rows": len(found.held_out.rows), **_set_aside(found.held_out)},
            "test": found.test and {"rows": len(found.test.rows), **_set_aside(found.test)},
            "coverage": [
                {"answered": share, "error": error} for share, error in zip(shares, errors, strict=True)
            ],
            "failures": [{"model": name, "reason": reason} for name, reason in found.failures],
            "warnings": found.warnings,
            "command": self.command,
        }


def trials_table(comparison: Comparison) -> Table:
    """The chosen trial is marked *, and those as good within chance ~. Empty columns are left out."""
    marks = dict.fromkeys(comparison.indistinguishable or (), "~") | {comparison.chosen: "*"}
    subsets = any(trial.top != "all" for trial in comparison.trials)
    rows = [
        {
            "": marks.get(trial),
            "Model": trial.model,
            "k": trial.k,
            "Top": trial.top if subsets and trial is not comparison.baseline else None,
            "Error": percent(trial.error),
            "Variance": None if trial.variance is None else f"{trial.variance:.1e}",
            "Training error": percent(trial.train_error),
            "Test error": percent(trial.test_error),
            "Balanced accuracy": percent(trial.balanced_accuracy),
            "AUC": None if trial.auc is None else f"{trial.auc:.4f}",
            "Seconds": f"{trial.seconds:.2f}",
        }
        for trial in (*comparison.trials, comparison.baseline)
    ]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return Table(header, [[row[name] for name in header] for row in rows], left=2)


def _listed(trials: tuple[Trial, ...]) -> str:
    names = []
    for (model, top), same in groupby(trials, lambda trial: (trial.model, trial.top)):
        ks = ", ".join(str(trial.k) for trial in same if trial.k)
        names.append(Candidate(model, None, top).name + (f" with k = {ks}" if ks else ""))
    return "; ".join(names)


def _set_aside(part: Predictions) -> dict[str, int]:
    wrong = np.count_nonzero((part.truth != part.answers) & part.answered)
    return {"set_aside": int(np.count_nonzero(~part.answered)), "wrong": int(wrong)}
