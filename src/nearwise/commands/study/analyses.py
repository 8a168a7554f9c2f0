"""The analyses that make up a study, each on as many rows as it can afford."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.cluster.curve import dominant_column
from nearwise.commands.cluster.link import Linker
from nearwise.commands.cluster.result import Clustered, Linked
from nearwise.commands.compare.candidates import Plan
from nearwise.commands.compare.trials import Comparison
from nearwise.commands.compare.validation import compare_models
from nearwise.commands.describe.result import Description
from nearwise.commands.explain.neighbourhood import Mistake, worst_mistakes
from nearwise.commands.rank.result import Ranked
from nearwise.models.knn.metric import mixed
from nearwise.models.knn.model import KnnModel
from nearwise.models.settings import Settings
from nearwise.models.shape.model import ShapeModel
from nearwise.models.splits import Validation
from nearwise.tables.dataset import Dataset
from nearwise.tables.features import Examples

# The most rows, and the most cells, that each part takes.
CLUSTERING = (10_000, 2_500_000)
LINKING = (70_000, 10_000_000)
COMPARING = (40_000, 8_000_000)
CONFIRMING = (100_000, 60_000_000)

MOST_GROUP_FOLDS = 30


@dataclass(frozen=True, eq=False)
class Evidence:
    description: Description
    ranked: Ranked
    clustered: Clustered
    scaled: bool
    """Whether numbers were scaled for finding groups."""
    linked: Linked | None
    """None where no natural groups were found."""
    test: Dataset | None
    plan: Plan
    comparison: Comparison
    final: Comparison
    """The chosen model alone on more rows, where it can afford them; otherwise `comparison`."""
    unseen: Comparison | None
    """The chosen model on linked groups that it has not seen."""
    mistakes: list[Mistake]
    mistaken: Comparison
    """Whose mistakes they are."""

    @property
    def dataset(self) -> Dataset:
        return self.description.dataset

    @property
    def samples(self) -> dict[str, int]:
        """The parts that ran on fewer than all rows."""
        rows = {"k-means": len(self.clustered.dataset), "comparing models": self.comparison.rows}
        rows |= {"linking": _size(self.dataset, LINKING), "validating the chosen model": self.final.rows}
        return {part: count for part, count in rows.items() if count < len(self.dataset)}


def gather(
    dataset: Dataset, test: Dataset | None, plan: Plan, ks: tuple[int, ...], radius: float | None
) -> Evidence:
    """`ks` are for k-means. Without a `radius`, one is looked for that gives natural groups."""
    seed, scored = plan.settings.seed, None if test is None else test.examples
    ranked = Ranked.of(dataset.examples, plan.method)
    scaled = plan.settings.scale or dominant_column(dataset.features) is not None
    clustered = Clustered.of(
        _sample(dataset, CLUSTERING, seed), ks, plan.tops, ranked.ranking, scale=scaled, seed=seed
    )

    rows = _sample(dataset, LINKING, seed)
    linker = Linker(rows.features, "auto", scaled)
    radius = linker.natural_radius() if radius is None else radius
    linked = None if radius is None else Linked.of(rows, linker, radius)

    rows = _sample(dataset, COMPARING, seed)
    final = comparison = compare_models(rows.examples, plan, scored, rows.groups, rows.times)
    alone = _alone(plan, comparison)
    if len(rows) < len(dataset) and comparison.chosen.model in ("knn", "shape", "linear"):
        rows = _sample(dataset, CONFIRMING, seed)
        final = compare_models(rows.examples, alone, scored, rows.groups, rows.times)

    unseen = None
    if linked and dataset.groups is None and dataset.times is None and linked.level.groups.can_be_held_out:
        validation = Validation(group_folds(linked, final), seed=seed)
        unseen = compare_models(
            linked.dataset.examples, replace(alone, validation=validation), None, linked.group
        )

    mistaken = final
    groups: NDArray[Any] | None = rows.groups
    if linked and unseen and not (final.chosen.error or final.chosen.test_error):
        mistaken, groups, rows = unseen, linked.group, linked.dataset
    mistakes = _mistakes(mistaken, rows, test, groups)
    described = Description.of(dataset)
    return Evidence(
        described,
        ranked,
        clustered,
        scaled,
        linked,
        test,
        plan,
        comparison,
        final,
        unseen,
        mistakes,
        mistaken,
    )


def group_folds(linked: Linked, comparison: Comparison) -> int | Literal["loo"]:
    """One group at a time, unless that means many slow fits."""
    quick = comparison.chosen.model == "knn" or len(linked.dataset) <= 10_000
    return "loo" if quick and linked.groups <= MOST_GROUP_FOLDS else 5


def _size(dataset: Dataset, most: tuple[int, int]) -> int:
    return min(len(dataset), most[0], max(most[1] // len(dataset.features.columns), 2000))


def _sample(dataset: Dataset, most: tuple[int, int], seed: int) -> Dataset:
    """Random rows, among which every class has a few."""
    size, labels = _size(dataset, most), dataset.examples.labels
    if size == len(dataset):
        return dataset
    order = np.random.default_rng(seed).permutation(len(dataset))
    by_class = np.argsort(labels[order], kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(labels[order[by_class]], labels[order[by_class]])
    early = np.zeros(len(order), np.bool_)
    early[by_class[turn < 5]] = True
    return dataset.take(np.sort(order[np.argsort(~early, kind="stable")[:size]]))


def _alone(plan: Plan, comparison: Comparison) -> Plan:
    chosen = comparison.chosen
    if chosen.settings is None:  # the user's own estimator
        return replace(plan, tops=[chosen.top])
    return replace(
        plan, models=[chosen.model], ks=[chosen.k or 1], tops=[chosen.top], settings=chosen.settings
    )


def _mistakes(
    comparison: Comparison, training: Dataset, test: Dataset | None, groups: NDArray[Any] | None
) -> list[Mistake]:
    """On the test rows if any are wrong, or else on held-out rows. Rows are numbered as in the files."""
    names = [column.name for column in training.features.columns]

    def cut(examples: Examples) -> Examples:
        return (
            examples.select([names.index(name) for name in comparison.columns])
            if comparison.columns
            else examples
        )

    examples, chosen = cut(training.examples), comparison.chosen
    settings = chosen.settings
    if settings is None or settings.model not in ("knn", "shape"):
        # Such a model takes gaps and ignores units, and so must the distance that shows its mistakes.
        gappy = test is not None and mixed(test.features)
        settings = Settings("knn", metric="gower" if gappy else "auto", scale=not examples.features.image)
    model = (ShapeModel if settings.model == "shape" else KnnModel).fit(examples, settings)
    count, places = 8 if examples.features.image else 4, training.row_names.positions
    if test is not None and comparison.test and chosen.test_error:
        assert test.labels is not None
        own = test.row_names.positions[test.labels >= 0]
        found = worst_mistakes(model, cut(test.examples), comparison.test, None, count)
    else:
        own, units = places, np.arange(len(examples)) if groups is None else groups
        found = worst_mistakes(model, examples, comparison.held_out, units, count)
    return [
        replace(each, row=own[each.row], neighbourhood=each.neighbourhood.renumbered(places))
        for each in found
    ]
