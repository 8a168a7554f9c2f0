"""The commands that repeat a study."""

from collections.abc import Iterator, Mapping
from typing import Any

from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.cluster.options import ClusterOptions
from nearwise.commands.cluster.run import group_column
from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.options import CompareOptions
from nearwise.commands.describe.options import DescribeOptions
from nearwise.commands.rank.options import RankOptions
from nearwise.commands.study.analyses import Analyses
from nearwise.commands.study.options import StudyOptions
from nearwise.models.settings import Settings
from nearwise.options.command_line import command_line

_ONE_RUN_ONLY = ("threads", "device", "output", "plot")
_SPLITTERS = ("groups", "time")
_COLUMN_OPTIONS = ("id", "columns", "drop", "categorical", "encode", "image_size")


def repeating(analyses: Analyses, data: object, options: StudyOptions) -> Iterator[str]:
    """Give the command for the whole study, then one for each of its parts."""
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
    if not (linked := analyses.linked):
        return
    linking = {"link": linked.level.radius, **scale, "output": "groups.csv"}
    yield command_line(ClusterOptions, data, reading | linking)
    if not (unseen := analyses.unseen):
        return
    # groups.csv is a plain table with a header, whatever the data was, so it needs no reading options.
    grouped = _among(asked, *_COLUMN_OPTIONS, "method", "class_weight", "score", "positive", "seed")
    grouped |= {"label": linked.dataset.recipe.label, "groups": group_column(linked.dataset)}
    alone = unseen.experiment.only(unseen.comparison.chosen)
    for experiment in (alone, unseen.experiment) if unseen.rivals else (alone,):
        yield command_line(CompareOptions, "groups.csv", grouped | _options_of(experiment))


def _options_of(experiment: Experiment) -> dict[str, Any]:
    """The options that give an experiment's splits and candidates."""
    assert isinstance(experiment.models, Mapping)
    options: dict[str, Any] = {
        "folds": experiment.validation.folds,
        "models": list(experiment.models.values()),
        "k": tuple(experiment.ks) or None,
        "top": None if set(experiment.tops) == {"all"} else tuple(experiment.tops),
    }
    for name in Settings.PER_MODEL:
        if name != "k" and (value := getattr(experiment.settings, name)) != getattr(Settings, name):
            options[name] = value
    return options


def _among(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
