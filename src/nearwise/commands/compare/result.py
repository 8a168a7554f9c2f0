"""The result of `compare`, as people and programs read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from nearwise.commands.charted import Charted
from nearwise.commands.compare.charts import comparison_panels
from nearwise.commands.compare.comparison import Candidate, Comparison, Evaluation, Predictions
from nearwise.models.target import Numbers
from nearwise.models.trust.expectation import Expectation
from nearwise.report.blocks import Block, Commands, TableBlock, confusion_tables
from nearwise.report.canvas import Panel
from nearwise.tables.dataset import Dataset
from nearwise.wording import capitalised, counted, percent


@dataclass(frozen=True, eq=False, repr=False)
class Compared(Charted):
    comparison: Comparison
    command: str | None
    """What builds the chosen model; None if that is the user's own estimator."""
    dataset: Dataset

    @property
    def results(self) -> tuple[Evaluation, ...]:
        return self.comparison.results

    @property
    def chosen(self) -> Evaluation:
        return self.comparison.chosen

    @property
    def baseline(self) -> Evaluation:
        return self.comparison.baseline

    @property
    def frame(self) -> pl.DataFrame:
        """Every row's label, beside the chosen model's answer when the row was first held out."""
        held, classes = self.comparison.held_out.once(), pl.Series(self.comparison.classes)
        places = pl.repeat(None, len(self.dataset), dtype=pl.Int64, eager=True)
        places.scatter(held.rows, np.arange(len(held.rows)))
        truth: Any = self.dataset.examples.labels
        if self.comparison.classes:
            truth = classes.gather(truth)
            right, probability = held.answers == held.truth, held.probability.round(6)
            answers = {"answer": classes.gather(held.answers), "probability": probability, "right": right}
        else:
            rounded = Numbers.learn(truth).rounded
            answers = {"answer": rounded(held.answers), "residual": rounded(held.truth - held.answers)}
        if self.comparison.decision.band or self.comparison.decision.max_error:
            answers["set_aside"] = ~held.answered
        columns = {name: pl.Series(values).gather(places) for name, values in answers.items()}
        columns = {"truth": truth, **columns}
        names = self.dataset.row_names.frame().to_series()
        return pl.DataFrame(
            {f"{names.name}_input" if names.name in columns else names.name: names, **columns}
        )

    def panels(self) -> list[Panel]:
        return comparison_panels(self.comparison)

    def blocks(self) -> Iterator[Block]:
        found, chosen = self.comparison, self.chosen
        kinds = f" of {len(found.classes):,} classes" if found.classes else ""
        yield f"{found.rows:,} rows{kinds}; {found.splits}."
        yield results_table(found)
        yield from (f"Not run: {name}: {reason}." for name, reason in found.failures)
        described = chosen.settings.in_words if chosen.settings else chosen.model
        yield f"* Chosen for the {found.criterion}: {described}."
        yield f"  {found.expectation.in_words}"
        if chosen.columns:
            top = counted(len(chosen.columns), "column")
            yield f"  Its top {top}, ranked on all rows: {', '.join(chosen.columns)}."
        if found.indistinguishable is None:
            yield "These splits are too few to tell which differences are due to chance."
        elif found.indistinguishable:
            yield f"~ Statistically indistinguishable from it: {_listed(found.indistinguishable)}."
        elif len(found.results) > 1:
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
        if found.classes:
            yield f"Its {len(found.held_out.rows):,} answers on held-out rows:"
            yield from confusion_tables(found.classes, found.confusion.counts)
        if self.command:
            yield "To build it:"
            yield Commands([self.command])

    def to_dict(self) -> dict[str, Any]:
        found, close = self.comparison, self.comparison.indistinguishable
        return {
            "rows": found.rows,
            "task": found.chosen.task,
            "validation": found.splits,
            "score": found.score,
            "results": [result.document() for result in found.results],
            "chosen": found.chosen.document(),
            **Expectation.document(found.expectation, found.chosen.task),
            "baseline": found.baseline.document(),
            "indistinguishable": close and [{"model": t.model, "k": t.k, "top": t.top} for t in close],
            "columns": found.chosen.columns,
            **(_class_document(found) if found.classes else {}),
            "failures": [{"model": name, "reason": reason} for name, reason in found.failures],
            "warnings": found.warnings,
            "command": self.command,
        }


def _class_document(found: Comparison) -> dict[str, Any]:
    shares, errors = found.held_out.coverage(20)
    return {
        "classes": found.classes,
        "confusion": found.confusion.counts,
        "held_out": {"rows": len(found.held_out.rows), **_set_aside(found.held_out)},
        "test": found.test and {"rows": len(found.test.rows), **_set_aside(found.test)},
        "coverage": [
            {"answered": share, "error": error} for share, error in zip(shares, errors, strict=True)
        ],
    }


def results_table(comparison: Comparison) -> TableBlock:
    """The chosen result is marked *, and those as good within chance ~."""
    marks = dict.fromkeys(comparison.indistinguishable or (), "~") | {comparison.chosen: "*"}
    subsets = any(result.top != "all" for result in comparison.results)
    error = "error" if comparison.classes else "RMSE"
    rows = [
        {
            "": marks.get(result),
            "Model": result.model,
            "k": result.k,
            "Top": result.top if subsets and result is not comparison.baseline else None,
            capitalised(error): result.shown(result.error),
            "Variance": None if result.variance is None else f"{result.variance:.1e}",
            f"Training {error}": result.shown(result.train_error),
            f"Test {error}": result.shown(result.test_error),
            "Balanced accuracy": percent(result.balanced_accuracy),
            "AUC": None if result.auc is None else f"{result.auc:.4f}",
            "Log loss": result.written("logloss") if comparison.score == "logloss" else None,
            "F1": result.written("f1") if comparison.score == "f1" else None,
            "MAE": result.shown(result.mae),
            "Seconds": f"{result.seconds:.2f}",
        }
        for result in (*comparison.results, comparison.baseline)
    ]
    return TableBlock.of(rows, left=2)


def _listed(results: tuple[Evaluation, ...]) -> str:
    """Name the results, with the values of k of one model together."""
    names = []
    for (model, top), same in groupby(results, lambda result: (result.model, result.top)):
        ks = ", ".join(str(result.k) for result in same if result.k)
        names.append(Candidate(model, None, top).name + (f" with k = {ks}" if ks else ""))
    return "; ".join(names)


def _set_aside(part: Predictions) -> dict[str, int]:
    """Count the rows that are set aside, and the wrong answers among the rest."""
    wrong = np.count_nonzero((part.truth != part.answers) & part.answered)
    return {"set_aside": int(np.count_nonzero(~part.answered)), "wrong": int(wrong)}
