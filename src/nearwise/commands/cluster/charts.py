"""Charts of k-means and of linked groups."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import numpy as np

from nearwise.commands.cluster.curve import Curve, Step
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.link import Level
from nearwise.commands.describe.charts import MOST_CLASSES_PICTURED, mean_sheet
from nearwise.commands.rank.kinds import Kinds
from nearwise.report.canvas import BLUE, COLOURS, FAINT, RED, Axes, Panel
from nearwise.report.names import short_names
from nearwise.report.plots import frame
from nearwise.tables.features import Features

MOST_GROUPS = 40  # narrower bars cannot be told apart on a phone


def curve_panels(curves: Mapping[str, Curve], kinds: Kinds) -> list[Panel]:
    """The SSE, silhouette and purity of each named subset of columns."""
    several = len(curves) > 1

    def panel(title: str, up: str, value: Callable[[Curve, Step], float | None], shares: bool) -> Panel:
        def draw(axes: Axes) -> None:
            # The last curve, usually that of all columns, keeps the first colour however many there are.
            for (name, curve), colour in zip(list(curves.items())[::-1], cycle(COLOURS), strict=False):
                points = {step.k: value(curve, step) for step in curve.steps}
                axes.plot(
                    list(points), np.array(list(points.values()), float), "o-", c=colour, ms=3, label=name
                )
                if (elbow := curve.elbow) and (height := points[elbow]) is not None:
                    axes.plot(elbow, height, "o", c=colour, ms=11, mfc="none")
                    axes.annotate("elbow", (elbow, height), (8, 6), textcoords="offset points", c=colour)
            frame(axes, "Clusters, k", up, shares=shares)

        return Panel(title, draw)

    def spread(curve: Curve, step: Step) -> float:
        return curve.share(step) if several else step.sse

    measure = "Share of the total SSE" if several else "SSE"
    panels = [
        panel("Spread left inside the clusters", measure, spread, several),
        panel("How distinct the clusters are", "Silhouette", lambda _, step: step.silhouette, False),
    ]
    if next(iter(curves.values())).steps[0].groups.purity is not None:
        title = f"How well clusters match the {kinds.plural}"
        panels.append(panel(title, "Purity", lambda _, step: step.groups.purity, True))
    return panels


def level_panel(levels: Sequence[Level], chosen: Level) -> Panel:
    """The number of groups at each linking distance, with a ring around the chosen one."""

    def draw(axes: Axes) -> None:
        axes.plot([level.radius for level in levels], [len(level.groups) for level in levels], "o-", c=BLUE)
        axes.plot(chosen.radius, len(chosen.groups), "o", c=RED, ms=11, mfc="none")
        for level in levels:
            point = (level.radius, len(level.groups))
            axes.annotate(f"{point[1]:,}", point, (6, 6), textcoords="offset points")
        axes.set_yscale("log")
        axes.margins(0.1, 0.15)
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:,.0f}")
        whole = all(float(level.radius).is_integer() for level in levels)
        frame(axes, "Linking distance, R", "Groups", whole=whole, shares=False)

    return Panel("Groups at each linking distance", draw, caption="Stray rows count as groups here.")


def group_panels(groups: Groups, features: Features, kinds: Kinds) -> list[Panel]:
    """The groups' sizes, coloured by their commonest class, and for pictures their means."""
    sizes = groups.sizes[:MOST_GROUPS]
    places = np.arange(1, len(sizes) + 1)
    commonest = places[:0] if groups.commonest is None else groups.commonest[:MOST_GROUPS]
    present = np.unique(commonest).tolist()
    short = short_names(kinds.names[label] for label in present) if len(present) <= len(COLOURS) else {}

    def draw(axes: Axes) -> None:
        agreeing = sizes if groups.agreeing is None else groups.agreeing[:MOST_GROUPS]
        if short:
            for label, colour in zip(present, COLOURS, strict=False):
                own, key = commonest == label, kinds.key(short[kinds.names[label]])
                axes.bar(places[own], agreeing[own], color=colour, label=key)
        else:  # there is no label, or there are too few colours
            axes.bar(places, agreeing, color=BLUE, label="its commonest class")
        if (sizes > agreeing).any():
            axes.bar(places, sizes - agreeing, bottom=agreeing, color=FAINT, label=f"other {kinds.plural}")
        axes.set_xlim(0.3, len(sizes) + 0.7)
        frame(axes, "Group", "Rows", shares=False)

    title = "Rows in each group" if len(sizes) == len(groups) else "Rows in the largest groups"
    panels = [Panel(title, draw, names=short)]
    if features.image:
        names = [f"group {place}" for place in places[:MOST_CLASSES_PICTURED]]
        panels.append(mean_sheet("Mean picture of each group", features, groups.of_row, names))
    return panels
