"""The analyses that make up a study, each on as many rows as it can afford."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.audit.result import Audit
from nearwise.commands.audit.run import audited
from nearwise.commands.cluster.curve import dominant_column
from nearwise.commands.cluster.link import Linker
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.comparison import Comparison
from nearwise.commands.compare.validation import compare_and_keep, compare_models
from nearwise.commands.describe.result import Description
from nearwise.commands.explain.mistakes import Mistake
from nearwise.commands.rank.result import Ranked
from nearwise.commands.study.mistakes import worst_mistakes
from nearwise.models.base import Effort, model_class
from nearwise.models.importance import by_name
from nearwise.models.plan import sample
from nearwise.models.splits import Validation
from nearwise.models.target import Target
from nearwise.tables.dataset import Dataset

# The most rows, and the most cells, that each part takes. They hold a study to about a minute on two cores.
CLUSTERING = (10_000, 2_500_000)
LINKING = (70_000, 10_000_000)
COMPARING = (40_000, 8_000_000)
AUDITING = (20_000, 16_000_000)
CONFIRMING = (100_000, 60_000_000)

MOST_GROUP_FOLDS = 30  # enough for the 23 species of mushroom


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
    unseen: Comparison | None
    """The chosen model on linked groups that it has not seen."""
    unseen_rivals: Comparison | None
    """Every model on groups that it has not seen, where the chosen one does much worse on those."""
    mistakes: list[Mistake]
    mistaken: Comparison
    """The comparison in which `mistakes` were made."""
    audit: Audit

    @property
    def dataset(self) -> Dataset:
        return self.description.dataset

    @property
    def importance(self) -> list[dict[str, Any]]:
        """That of the default model, which the audit has fitted."""
        validated = self.audit.validated
        return by_name(validated[0].schema.names, validated[1].importances) if validated else []

    @property
    def samples(self) -> dict[str, int]:
        """The parts that ran on fewer than all rows."""
        rows = {"k-means": len(self.clustered.dataset), "comparing models": self.comparison.rows}
        rows |= {"linking": _size(self.dataset, LINKING), "validating the chosen model": self.final.rows}
        rows["the audit"] = len(self.audit.dataset)
        return {part: count for part, count in rows.items() if count < len(self.dataset)}


def gather(
    dataset: Dataset, test: Dataset | None, experiment: Experiment, ks: tuple[int, ...], radius: float | None
) -> Analyses:
    """`ks` are for k-means. Without a `radius`, one is looked for that gives natural groups."""
    seed, scored = experiment.settings.seed, None if test is None else test.examples
    ranked = Ranked.of(dataset.examples, experiment.method)
    scaled = experiment.settings.scale or dominant_column(dataset.features) is not None
    clustered = Clustered.of(
        _sample(dataset, CLUSTERING, seed), ks, experiment.tops, ranked.ranking, scale=scaled, seed=seed
    )

    rows = _sample(dataset, LINKING, seed)
    linker = Linker(rows.features, "auto", scaled)
    radius = linker.natural_radius() if radius is None else radius
    linked = None if radius is None else Linked.of(rows, linker, radius)

    rows = _sample(dataset, COMPARING, seed)
    comparison, model = compare_and_keep(rows.examples, experiment, scored)
    final, alone = comparison, experiment.only(comparison.chosen)
    if len(rows) < len(dataset) and _effort(comparison, rows) == Effort.LITTLE:
        rows = _sample(dataset, CONFIRMING, seed)
        final = compare_models(rows.examples, alone, scored)

    unseen = rivals = None
    if linked and dataset.groups is None and dataset.times is None and _can_hold_out(linked):
        grouped = replace(linked.dataset, groups=linked.group.astype(np.int64))
        validation = Validation(group_folds(linked, final, experiment), seed=seed)
        unseen = compare_models(grouped.examples, replace(alone, validation=validation))
        if much_worse(unseen.chosen.error, final.chosen.error, 0.05 * error_scale(final)):
            everyone = replace(experiment, tops=["all"], validation=experiment.usual_validation)
            rivals = compare_models(_sample(grouped, COMPARING, seed).examples, everyone)

    mistaken = final
    groups: NDArray[np.integer] | None = rows.groups
    if linked and unseen and not (final.chosen.error or final.chosen.test_error):
        mistaken, groups, rows, model = unseen, linked.group, linked.dataset, None
    mistakes = worst_mistakes(mistaken, rows, test, groups, model)
    same_size = test is not None and test.features.image == dataset.features.image
    audit = audited(_sample(dataset, AUDITING, seed), test if same_size else None, seed)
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
        rivals,
        mistakes,
        mistaken,
        audit,
    )


def _can_hold_out(linked: Linked) -> bool:
    """A number can be predicted for any group, unlike a class that only that group has."""
    return linked.groups >= 3 if linked.kinds.banded else linked.level.groups.can_be_held_out


def error_scale(comparison: Comparison) -> float:
    """What a margin is a share of: all the rows or, for numbers, the error of guessing."""
    return 1.0 if comparison.classes else comparison.baseline.error


def much_worse(error: float, usual: float, margin: float) -> bool:
    """Whether an error is above the usual one by at least `margin`, and by a quarter."""
    return bool(error - usual >= margin and error >= 1.25 * usual)


def group_folds(linked: Linked, comparison: Comparison, experiment: Experiment) -> int | Literal["loo"]:
    """One group at a time, unless that means many slow fits."""
    slow = _effort(comparison, linked.dataset) == Effort.VALIDATED_FIT
    quick = comparison.chosen.k is not None or (len(linked.dataset) <= 10_000 and not slow)
    return "loo" if quick and linked.groups <= MOST_GROUP_FOLDS else experiment.usual_validation.folds


def _effort(comparison: Comparison, rows: Dataset) -> Effort:
    settings = comparison.chosen.settings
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
