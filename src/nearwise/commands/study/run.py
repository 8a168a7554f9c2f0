"""`study`: describe, rank, cluster and compare, as one report."""

import os
from dataclasses import replace
from pathlib import Path

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.cluster.run import subsets
from nearwise.commands.compare.run import experiment_of, fit_command, score_of, scored_rows
from nearwise.commands.source import paths_of
from nearwise.commands.study.analyses import gather
from nearwise.commands.study.options import StudyOptions
from nearwise.commands.study.repeating import repeating
from nearwise.commands.study.result import Study
from nearwise.files import check_output, tracking
from nearwise.options.shared import Top
from nearwise.tables.dataset import Dataset
from nearwise.wording import listed

TOPS: tuple[Top, ...] = (4, 6, "all")
LEAN_ROWS = 5000
"""From so many rows, fits take most of the time, and a fold's model is about as good as one of all rows."""

_SPLITS = {"folds", "splits", "holdout", "time"}


@StudyOptions.documents
@tracking()
def study(data: object, labels: object = None, **keywords: object) -> Study:
    """Describe, rank and cluster labelled `data`, and compare models on it."""
    options = StudyOptions.parse({"labels": labels, **keywords})
    asked, output = experiment_of(options), options.output
    if output is not None:
        check_output(output)

    said = progress.Transcript()

    def work(dataset: Dataset) -> Study:
        tops = options.top if "top" in options.given or dataset.features.image else TOPS
        score, quick = score_of(options, dataset), "top" not in options.given and not options.models
        experiment, grouping = (
            replace(asked, tops=subsets(tops, dataset), score=score, quick=quick),
            options.grouping,
        )
        if (
            quick
            and len(dataset) >= LEAN_ROWS
            and not dataset.features.image
            and not _SPLITS & set(options.given)
        ):
            experiment = replace(experiment, lean=True)
            experiment = replace(experiment, validation=experiment.usual_validation)
        analyses = gather(
            dataset, scored_rows(dataset, options), experiment, grouping.clusters, grouping.link
        )
        name = listed([Path(path).name for path in paths_of(data)] or ["the data"], 3)
        built = fit_command(analyses.final, data, options)
        commands = [*repeating(analyses, data, options), *filter(None, [built])]
        return Study(analyses, name, commands, list(said.notes), list(said.warnings))

    with progress.listening(said):
        result = examine(data, options, work, texts=asked.reads_text)
    if output is not None:
        result.save(output)
        progress.note(f"Wrote {os.fspath(output)}.")
    return result
