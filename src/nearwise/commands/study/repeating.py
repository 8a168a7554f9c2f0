"""The commands that repeat a study."""

from collections.abc import Iterator, Mapping
from typing import Any

from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.cluster.options import ClusterOptions
from nearwise.commands.cluster.result import Linked
from nearwise.commands.cluster.run import group_column
from nearwise.commands.compare.options import CompareOptions
from nearwise.commands.describe.options import DescribeOptions
from nearwise.commands.rank.options import RankOptions
from nearwise.commands.study.analyses import Analyses, group_folds
from nearwise.commands.study.options import StudyOptions
from nearwise.options.command_line import command_line

_ONE_RUN_ONLY = ("threads", "device", "output", "plot")
_SPLITTERS = ("groups", "time")
_COLUMN_OPTIONS = ("id", "columns", "drop", "categorical", "encode", "image_size")


def repeating(analyses: Analyses, data: object, options: StudyOptions) -> Iterator[str]:
    """The whole study, then each of its parts."""
    asked = {name: value for name, value in options.as_given().items() if name not in _ONE_RUN_ONLY}
    reading = _among(asked, *DescribeOptions.declared())
    # Only validation takes these options, but their columns are features of no part.
    if splitters := _among(asked, *_SPLITTERS).values():
        reading["drop"] = (*reading.get("drop", ()), *splitters)
    tops = {} if analyses.experiment.tops == ("all",) else {"top": analyses.experiment.tops}
    scale = {"scale": analyses.scaled}

    yield command_line(StudyOptions, data, asked | {"output": "report.html"})
    yield command_line(DescribeOptions, data, reading)
    yield command_line(RankOptions, data, reading | _among(asked, "method"))
    yield command_line(ClusterOptions, data, reading | _among(asked, "clusters", "method") | tops | scale)
    folds = {"folds": analyses.experiment.validation.folds} if analyses.experiment.lean else {}
    yield command_line(CompareOptions, data, asked | tops | folds)
    yield command_line(AuditOptions, data, reading | _among(asked, "test", "groups"))
    if linked := analyses.linked:
        linking = {"link": linked.level.radius, **scale, "output": "groups.csv"}
        yield command_line(ClusterOptions, data, reading | linking)
        if analyses.unseen:
            yield command_line(CompareOptions, "groups.csv", _on_unseen_groups(linked, analyses, asked))


def _on_unseen_groups(linked: Linked, analyses: Analyses, asked: Mapping[str, Any]) -> dict[str, Any]:
    """groups.csv is a plain table with a header, whatever the data was, so it needs no reading options."""
    chosen = analyses.final.chosen
    options = _among(asked, *_COLUMN_OPTIONS, "method", "class_weight", "seed") | {
        "label": linked.dataset.recipe.label,
        "groups": group_column(linked.dataset),
        "folds": group_folds(linked, analyses.final, analyses.experiment),
        "models": chosen.settings.model if chosen.settings else asked["models"],
        "top": None if chosen.top == "all" else chosen.top,
    }
    if chosen.k and chosen.settings:
        options |= {"k": (chosen.k,), "metric": chosen.settings.metric, "scale": chosen.settings.scale}
        options |= _among(asked, "weights")
    return {name: value for name, value in options.items() if value}


def _among(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
