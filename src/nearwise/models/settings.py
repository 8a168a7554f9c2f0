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
