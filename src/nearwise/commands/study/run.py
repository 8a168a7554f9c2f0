"""`study`: describe, rank, cluster and compare, as one report."""

import os
from dataclasses import replace
from pathlib import Path

from nearwise import progress
from nearwise.commands.charted import examine
from nearwise.commands.cluster.run import subsets
from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.run import aimed, experiment_of, fit_command, scored_rows
from nearwise.commands.source import paths_of
from nearwise.commands.study.analyses import gather
from nearwise.commands.study.options import StudyOptions
from nearwise.commands.study.repeating import repeating
from nearwise.commands.study.result import Study, check_report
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
        test = scored_rows(dataset, options)
        data_notes = list(said.notes)
        if output is not None:  # only now, since naming one of the inputs is the graver slip
            check_report(output)
        analyses = gather(dataset, test, _planned(asked, options, dataset), options.grouping)
        name = listed([Path(path).name for path in paths_of(data)] or ["the data"], 3)
        built = fit_command(analyses.final, data, options)
        commands = [*repeating(analyses, data, options), *filter(None, [built])]
        return Study(analyses, name, commands, list(said.notes), list(said.warnings), data_notes)

    with progress.listening(said):
        result = examine(data, options, work, texts=asked.reads_text)
    if output is not None:
        result.save(output)
        progress.note(f"Wrote {os.fspath(output)}.")
    return result


def _planned(asked: Experiment, options: StudyOptions, dataset: Dataset) -> Experiment:
    """Add subsets of columns, and save time wherever the user has left the choice open."""
    pictures, given = dataset.features.image is not None, set(options.given)
    tops = subsets(options.top if "top" in given or pictures else TOPS, dataset)
    quick = "top" not in given and not options.models
    lean = quick and len(dataset) >= LEAN_ROWS and not pictures and not _SPLITS & given
    experiment = replace(aimed(asked, options, dataset), tops=tops, quick=quick, lean=lean)
    return replace(experiment, validation=experiment.usual_validation) if lean else experiment
