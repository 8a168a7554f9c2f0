"""The analyses that make up a study, each on as many rows as it can afford."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearwise.commands.audit.result import Audit
from nearwise.commands.audit.run import audited
from nearwise.commands.cluster.curve import dominant_column
from nearwise.commands.cluster.link import Linker
from nearwise.commands.cluster.options import GroupingOptions
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.comparison import Comparison, Evaluation
from nearwise.commands.compare.validation import compare_models
from nearwise.commands.describe.result import Description
from nearwise.commands.explain.mistakes import Mistake
from nearwise.commands.rank.result import Ranked
from nearwise.commands.study.mistakes import worst_mistakes
from nearwise.models.base import Effort, model_class
from nearwise.models.importance import by_name
from nearwise.models.plan import sample
from nearwise.models.target import Target
from nearwise.report.blocks import Basis
from nearwise.tables.dataset import Dataset

# The most rows, and the most cells, that each part takes. They hold a study to about a minute on two cores.
CLUSTERING = (10_000, 2_500_000)
LINKING = (70_000, 10_000_000)
COMPARING = (40_000, 8_000_000)
AUDITING = (20_000, 16_000_000)
CONFIRMING = (100_000, 60_000_000)

# Groups are left out one at a time up to so many of them and, if each needs a fit, so many rows.
_MOST_GROUPS, _MOST_ROWS_REFITTED = 30, 10_000
_COMMANDS = {
    Description: "describe",
    Ranked: "rank",
    Clustered: "cluster",
    Linked: "cluster --link",
    Audit: "audit",
}


@dataclass(frozen=True, eq=False)
class Unseen:
    """The chosen model on linked groups that are held out whole."""

    dataset: Dataset
    """The rows, with their groups."""
    experiment: Experiment
    comparison: Comparison
    rivals: Comparison | None
    """The other models too, on the same rows and splits. None unless the chosen one does much worse here."""

    @staticmethod
    def of(linked: Linked, experiment: Experiment, usual: Comparison) -> "Unseen":
        """`usual` is the comparison on ordinary splits."""
        grouped = replace(linked.dataset, groups=linked.group.astype(np.int64))
        rows, chosen = _sample(grouped, COMPARING, experiment.settings.seed), usual.chosen
        affordable = Effort.FIT if len(rows) <= _MOST_ROWS_REFITTED else Effort.LITTLE
        validation, tried = experiment.usual_validation, list(usual.results)
        if linked.groups <= _MOST_GROUPS and _effort(chosen, rows) <= affordable:
            validation = replace(validation, folds="loo")
            tried = [result for result in tried if _effort(result, rows) <= affordable]
        tops = list(dict.fromkeys([chosen.top, "all"]))
        experiment = replace(experiment, models=experiment.models_of(tried), tops=tops, validation=validation)
        alone = compare_models(rows.examples, experiment.only(chosen))
        margin = 0.05 if usual.classes else 0.05 * usual.baseline.loss  # a number's loss has units
        worse = much_worse(alone.chosen.loss, chosen.loss, margin)
        return Unseen(rows, experiment, alone, compare_models(rows.examples, experiment) if worse else None)


@dataclass(frozen=True, eq=False)
class Analyses:
    description: Description
    ranked: Ranked
    clustered: Clustered
    scaled: bool
    """Whether numbers were scaled for finding groups."""
    linked: Linked | None
    """None where no natural groups were found."""
    test: Dataset | None
    experiment: Experiment
    comparison: Comparison
    final: Comparison
    """The chosen model alone on more rows, where it can afford them; otherwise `comparison`."""
    unseen: Unseen | None
    mistakes: list[Mistake]
    mistaken: Comparison
    """Where the `mistakes` were made: in `final` or, if it has none, on unseen groups."""
    audit: Audit

    @property
    def dataset(self) -> Dataset:
        return self.description.dataset

    @property
    def importance(self) -> list[dict[str, Any]]:
        """Each column's weight in the default model, which the audit has fitted."""
        validated = self.audit.validated
        return by_name(validated[0].schema.names, validated[1].importances) if validated else []

    @property
    def samples(self) -> dict[str, int]:
        """The parts that ran on fewer than all rows."""
        rows = {"k-means": len(self.clustered.dataset), "comparing models": self.comparison.rows}
        rows |= {"linking": _size(self.dataset, LINKING), "validating the chosen model": self.final.rows}
        rows["the audit"] = len(self.audit.dataset)
        return {part: count for part, count in rows.items() if count < len(self.dataset)}

    def basis(self, part: Description | Ranked | Clustered | Linked | Comparison | Audit) -> Basis:
        """What one of the analyses was measured on."""
        total = len(self.dataset)
        if isinstance(part, Comparison):
            scored = len(np.unique(part.held_out.rows))
            return Basis("compare", scored, total, part.splits, part.chosen.in_words)
        return Basis(_COMMANDS[type(part)], total if isinstance(part, Ranked) else len(part.dataset), total)

    @property
    def test_basis(self) -> Basis:
        """What the figures of the test file were measured on."""
        assert self.final.test
        rows = len(self.final.test.rows)
        command = "compare --test" if self.final.score in ("error", "rmse") else "fit, then predict"
        return Basis(command, rows, rows, model=self.final.chosen.in_words, noun="test row")


def gather(
    dataset: Dataset, test: Dataset | None, experiment: Experiment, grouping: GroupingOptions
) -> Analyses:
    """Run every analysis. Unless a linking distance is given, one is looked for that gives natural groups."""
    seed, scored = experiment.settings.seed, None if test is None else test.examples
    ranked = Ranked.of(dataset.examples, experiment.method)
    scaled = experiment.settings.scale or dominant_column(dataset.features) is not None
    rows = _sample(dataset, CLUSTERING, seed)
    clustered = Clustered.of(
        rows, grouping.clusters, experiment.tops, ranked.ranking, scale=scaled, seed=seed
    )

    rows = _sample(dataset, LINKING, seed)
    linker = Linker(rows.features, "auto", scaled)
    radius = linker.natural_radius() if grouping.link is None else grouping.link
    linked = None if radius is None else Linked.of(rows, linker, radius)

    rows = _sample(dataset, COMPARING, seed)
    final = comparison = compare_models(rows.examples, experiment, scored)
    if len(rows) < len(dataset) and _effort(comparison.chosen, rows) == Effort.LITTLE:
        rows = _sample(dataset, CONFIRMING, seed)
        final = compare_models(rows.examples, experiment.only(comparison.chosen), scored)

    unseen, mistaken = None, final
    if linked and dataset.groups is None and dataset.times is None and _can_hold_out(linked):
        unseen = Unseen.of(linked, experiment, comparison)
        if not (final.chosen.error or final.chosen.test_error):
            mistaken, rows = unseen.comparison, unseen.dataset

    same_size = test is not None and test.features.image == dataset.features.image
    return Analyses(
        Description.of(dataset),
        ranked,
        clustered,
        scaled,
        linked,
        test,
        experiment,
        comparison,
        final,
        unseen,
        worst_mistakes(mistaken, rows, test),
        mistaken,
        audited(_sample(dataset, AUDITING, seed), test if same_size else None, seed),
    )


def _can_hold_out(linked: Linked) -> bool:
    """A number can be predicted for any group, unlike a class that only that group has."""
    return linked.groups >= 3 if linked.kinds.banded else linked.level.groups.can_be_held_out


def much_worse(error: float, usual: float, margin: float) -> bool:
    """Whether an error is above the usual one by at least `margin`, and by a quarter."""
    return bool(error - usual >= margin and error >= 1.25 * usual)


def _effort(result: Evaluation, rows: Dataset) -> Effort:
    settings = result.settings
    return model_class(settings.model).effort(rows.examples, settings) if settings else Effort.FIT


def _size(dataset: Dataset, most: tuple[int, int]) -> int:
    return min(len(dataset), most[0], max(most[1] // len(dataset.features.columns), 2000))


def _sample(dataset: Dataset, most: tuple[int, int], seed: int) -> Dataset:
    """Random rows, among which every class has a few."""
    size, examples = _size(dataset, most), dataset.examples
    if size == len(dataset):
        return dataset
    keys = np.random.default_rng(seed).permutation(len(dataset))
    return dataset.take(sample(Target.of(examples).strata(examples.labels), keys, size, least=5)[0])
