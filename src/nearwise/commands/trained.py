"""A model as a command's result: what it learned, and with which settings."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from nearwise.files import PathLike
from nearwise.models.base import model_class
from nearwise.models.importance import by_name, weightiest
from nearwise.models.predictor import Predictor
from nearwise.models.settings import Settings
from nearwise.models.trust.expectation import Expectation
from nearwise.report.blocks import Block
from nearwise.report.document import Result
from nearwise.wording import counted


def unused(settings: Settings) -> list[str]:
    """The names of the settings that the chosen model has no use for."""
    return [name for name in Settings.PER_MODEL if name not in model_class(settings.model).options]


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Result):
    """What a fitted model says about itself. Its subclass `Fitted` also predicts and explains."""

    predictor: Predictor

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predictor.recipe.classes

    @property
    def task(self) -> str:
        """Either "classify" or "regress"."""
        return self.predictor.recipe.task

    @property
    def settings(self) -> Settings:
        return self.predictor.model.settings

    @property
    def importance(self) -> list[dict[str, Any]]:
        """Each `column` and its `weight` on held-out rows, the weightiest first. Pictures have none."""
        return by_name(self.predictor.model.schema.names, self.predictor.importances)

    def save(self, path: PathLike) -> None:
        self.predictor.save(path)

    def blocks(self) -> Iterator[Block]:
        recipe = self.predictor.recipe
        taken = counted(self.predictor.rows, "picture" if recipe.image else "row")
        columns = {column.name for column in recipe.columns}
        columns.update(recipe.texts if self.predictor.model.reads_text else ())
        size = "{} x {}".format(*recipe.image) if recipe.image else counted(len(columns), "column")
        yield f"Model: {self.settings.in_words}."
        learned = counted(len(self.classes), "class", "classes") if self.classes else f'"{recipe.label}"'
        yield f"Learned {learned} from {taken} of {size}."
        if expectation := self.predictor.expectation:
            yield from filter(None, [expectation.in_words, expectation.advice])
        if drivers := weightiest(self.importance):
            yield f"What drives it most: {drivers}."

    def summary(self) -> dict[str, Any]:
        """The model and the options that made it, with None for those that it has no use for."""
        settings, decision = self.settings, self.predictor.decision
        rates = {label or "all": rate for label, rate in decision.max_error}
        cuts = {
            "cutoff": decision.cutoff,
            "band": decision.band,
            "max_error": rates or None,
            "f1_cut": decision.cut,
        }
        return {
            "task": self.task,
            "model": settings.model,
            "settings": asdict(settings) | dict.fromkeys(unused(settings)) | cuts,
            **Expectation.document(self.predictor.expectation, self.task),
        }

    def to_dict(self) -> dict[str, Any]:
        recipe = self.predictor.recipe
        return {
            "rows": self.predictor.rows,
            **self.summary(),
            "label": recipe.label,
            "classes": self.classes,
            "columns": [column.name for column in recipe.columns],
            "image": recipe.image,
            "importance": self.importance,
        }
