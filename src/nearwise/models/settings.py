"""What the user asks of a model."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args

from nearwise.models.registry import MODELS
from nearwise.options.declaration import Option, Options
from nearwise.options.parsers import choice, switch, whole
from nearwise.options.shared import Seed

MetricName = Literal["euclidean", "manhattan", "cosine", "hamming", "gower"]
METRICS = get_args(MetricName)

MetricOption = Annotated[
    MetricName | Literal["auto"],
    Option(choice("auto", *METRICS), "NAME", f"The distance: auto (default), {', '.join(METRICS)}."),
]
Scale = Annotated[bool, Option(switch, "", "Give each column of numbers the same spread.")]


@dataclass(frozen=True)
class Settings(Options):
    """A fitted model's settings have no "auto" left in the fields that it uses."""

    section = "The model"
    PER_MODEL: ClassVar = ("k", "metric", "scale", "weights")
    """Each model lists in `Model.options` those of these that it takes. All take the other fields."""

    model: Annotated[
        str, Option(choice("auto", *MODELS), "NAME", f"auto (default), {', '.join(MODELS)}.")
    ] = "auto"
    k: Annotated[
        int | Literal["auto"],
        Option(whole(words=["auto"]), "N|auto", "The number of neighbours. Giving it or `metric` means knn."),
    ] = "auto"
    metric: MetricOption = "auto"
    scale: Scale = False
    weights: Annotated[
        Literal["uniform", "distance"],
        Option(
            choice("uniform", "distance"), "uniform|distance", "Whether nearer neighbours count for more."
        ),
    ] = "uniform"
    class_weight: Annotated[
        Literal["balanced"] | None,
        Option(choice("balanced"), "balanced", "Let rare classes count as much as common ones."),
    ] = None
    seed: Seed = 0

    @property
    def open(self) -> bool:
        """Whether the model is left to choose: none is named, and no option points to one."""
        return self == Settings(seed=self.seed, class_weight=self.class_weight)

    @property
    def in_words(self) -> str:
        words = [self.model]
        if self.metric != "auto":
            distance = f"scaled {self.metric}" if self.scale else self.metric
            words += [f"k = {self.k}", f"{distance} distance"]
        if self.weights == "distance":
            words.append("votes weighted by distance")
        if self.class_weight:
            words.append("balanced classes")
        return ", ".join(words)
