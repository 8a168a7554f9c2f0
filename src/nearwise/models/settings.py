"""What the user asks of a model."""

from dataclasses import dataclass
from typing import Literal

ModelName = Literal["knn", "shape", "linear", "logistic", "forest"]
MetricName = Literal["euclidean", "manhattan", "cosine", "hamming", "gower"]


@dataclass(frozen=True)
class Settings:
    """A fitted model's settings have no "auto" left in the fields that it uses."""

    model: ModelName | Literal["auto"] = "auto"
    k: int | Literal["auto"] = "auto"
    metric: MetricName | Literal["auto"] = "auto"
    scale: bool = False
    weights: Literal["uniform", "distance"] = "uniform"
    class_weight: Literal["balanced"] | None = None
    seed: int = 0

    @property
    def in_words(self) -> str:
        words = [str(self.model)]
        if self.model == "knn":
            words += [f"k = {self.k}", f"{'scaled ' * self.scale}{self.metric} distance"]
            words += ["votes weighted by distance"] * (self.weights == "distance")
        return ", ".join(words + ["balanced classes"] * bool(self.class_weight))
