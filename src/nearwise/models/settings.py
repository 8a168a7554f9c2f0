"""What the user asks of a model."""

from dataclasses import dataclass
from typing import Literal

MetricName = Literal["euclidean", "manhattan", "cosine", "hamming", "gower"]


@dataclass(frozen=True)
class Settings:
    """A fitted model's settings have no "auto" left in the fields that it uses."""

    model: str = "auto"
    k: int | Literal["auto"] = "auto"
    metric: MetricName | Literal["auto"] = "auto"
    scale: bool = False
    weights: Literal["uniform", "distance"] = "uniform"
    class_weight: Literal["balanced"] | None = None
    seed: int = 0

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
