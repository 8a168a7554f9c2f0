"""A row whose label and answer differ, beside its nearest training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nearwise.commands.explain.charts import tile
from nearwise.commands.explain.neighbourhood import Label, Neighbourhood, difference_table, written
from nearwise.report.blocks import TableBlock
from nearwise.report.canvas import BLUE, GREY, INK, RED, Panel
from nearwise.report.names import short_names
from nearwise.report.plots import sheet


@dataclass(frozen=True, eq=False)
class Mistake:
    row: int
    truth: Label
    answer: Label
    neighbourhood: Neighbourhood

    def table(self) -> TableBlock:
        table = difference_table(self.neighbourhood, f"row {self.row + 1}", self.truth, brief=False)
        if isinstance(self.truth, str):
            return table.titled(f'Row {self.row + 1} is "{self.truth}", but was called "{self.answer}"')
        return table.titled(f"Row {self.row + 1} is {written(self.truth)}, but got {written(self.answer)}")


def mistakes_panel(title: str, mistakes: Sequence[Mistake], wording: str = "{}, read\nas {}") -> Panel:
    """Draw each mistaken picture in a frame, followed by its nearest examples with their labels."""
    shown = (
        written(name) for each in mistakes for name in (each.truth, each.answer, *each.neighbourhood.labels)
    )
    lines, short = [], short_names(shown, 8)
    for mistake in mistakes:
        truth, answer = written(mistake.truth), written(mistake.answer)
        near, colours = mistake.neighbourhood, {truth: BLUE, answer: RED}
        caption = wording.format(short[truth], short[answer])
        lines.append(
            [tile(near.query, 0, caption, INK, framed=True)]
            + [
                tile(near.features, place, short[name], colours.get(name, GREY))
                for place, name in enumerate(near.written)
            ]
        )
    return replace(sheet(title, lines, [f"row {mistake.row + 1}" for mistake in mistakes]), names=short)
