"""The three models for tables. They differ only in which parts may have weight."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.base import Effort, HeldOut, ModelOutput, Schema, class_weights, lead
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.effects import effects
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import FOLDS, shuffled
from nearwise.models.blend.importance import blend_importances
from nearwise.models.blend.kernel_fit import LONGEST, UNIT, Kernel, KernelFit, sposv
from nearwise.models.blend.mixing import Mixer, Part
from nearwise.models.blend.parts import Parts
from nearwise.models.blend.rates import Rates
from nearwise.models.blend.training import Blended, fit_parts
from nearwise.models.blend.trend import Trend
from nearwise.models.design import by_source
from nearwise.models.neighbour_model import NeighbourModel, example_arrays, restored_examples
from nearwise.models.plan import Draw, Plan
from nearwise.models.settings import Settings
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Labels, Numbers, softmax
from nearwise.models.trees import Trees
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.tables.calendar import calendar_sources
from nearwise.tables.features import Examples, Features

HELD = 20_000
"""The rows that are held out unless the plan wants more, which tells an error of 10% to within 0.4 points."""
VOTERS = 15
"""The nearest rows that `votes` counts. They are shown, and do not make the answer."""

_METRIC = Metric(divisor=UNIT)  # two training rows are typically 1 apart
_HELD_CELLS = 1 << 21  # rows times classes
_USUAL_ROWS = 600  # training rows that give the columns' mean effects, shared among the classes
_FEWEST_USUAL_ROWS = 30
_BATCH_CELLS = 1 << 24  # of the encoded rows that are answered together


@dataclass(frozen=True, eq=False)
class BlendModel(NeighbourModel):
    title = "a blend of neighbours and boosted trees"
    reads_text = True
    choices: ClassVar[tuple[Part, ...]] = (Part.TREES, Part.NEIGHBOURS, Part.NEIGHBOURS | Part.TREES)
    """The parts that it may use, the quickest to answer first."""

    training: Examples
    places: Int64s
    """For each training row, its position among the parts' points. Copies may share one."""
    parts: Parts

    @classmethod
    def suits(cls, features: Features) -> bool:
        """`compare` tries the parts by themselves only if they are named."""
        return features.image is None and len(cls.choices) > 1

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        return cls._fit(Plan.of(examples, settings.seed), settings)[0]

    @classmethod
    def fit_validated(
        cls, plan: Plan, settings: Settings, *, confidence: bool = False
    ) -> tuple[Self, HeldOut]:
        """The folds on which it makes its choices also give the held-out answers."""
        model, (parts, folds, asked, scores) = cls._fit(plan, settings)
        answer = np.full(len(parts.neighbours.points), -1)
        answer[asked] = np.arange(len(asked))
        rows = np.flatnonzero(answer[model.places] >= 0)
        features = plan.examples.features.take(rows)
        output = model._output(scores[answer[model.places[rows]]], features, confidence=True)
        held = HeldOut.of(Draw(rows, np.ones(len(rows)), learned_from=1 - 1 / FOLDS), [output])
        if features.image:
            return model, held
        with one_blas_thread():
            importances = blend_importances(parts, folds, model.sources, model._width)
        return model, replace(held, importances=importances)

    @classmethod
    def effort(cls, examples: Examples, settings: Settings) -> Effort:
        return Effort.VALIDATED_FIT

    @classmethod
    def _fit(cls, plan: Plan, settings: Settings) -> tuple[Self, Blended]:
        examples, places = shuffled(plan)
        needed = max(1000, min(HELD, _HELD_CELLS // (len(examples.classes) or 1)))
        plan = replace(plan, wanted=plan.wanted if plan.wanted > HELD else needed)
        sposv()  # loads SciPy's BLAS, which can only then be limited
        # The pool's threads do the work. BLAS's own would make the last bits depend on their number.
        with one_blas_thread():
            blended = fit_parts(examples, cls.choices, plan)
        schema = replace(Schema.of(plan.examples), target=blended.parts.neighbours.target)
        return cls(settings, schema, plan.examples, places, blended.parts), blended

    @property
    def examples(self) -> Examples:
        return self.training

    @property
    def summary(self) -> str:
        names = {Part.NEIGHBOURS: LearnedModel.title, Part.TREES: BoostingModel.title}
        return " blended with ".join(names[part] for part in self.parts.used) or "the mean"

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        scores = np.zeros((len(features), self.schema.target.width))
        with one_blas_thread():
            for span in pool.spans(len(features), _BATCH_CELLS, len(self.parts.stretch.centre)):
                scores[span] = self.parts.scores(self.parts.encoded(features.take(span)))
        return self._output(scores, features, confidence=confidence)

    def _output(self, scores: Floats, features: Features, *, confidence: bool) -> ModelOutput:
        if isinstance(target := self.schema.target, Numbers):
            values = scores * target.scales[0] + target.centres[0]
            return ModelOutput.of_numbers(target.bounded(values[:, 0]), scores=values[:, 1:])
        probabilities = softmax(scores + self._bonus)
        if not confidence:
            return ModelOutput(probabilities)
        # Rows that reach the same leaves have one lead. Of those, the more typical is the safer.
        novelty = self.parts.encoding.novelty(features)
        margins = lead(probabilities) + 1e-6 / (1 + novelty)
        return ModelOutput(probabilities, confidence=margins, novelty=novelty)

    @cached_property
    def _bonus(self) -> Floats:
        """Multiplies each class's odds by its weight, and rules out a class that had no rows."""
        weights = class_weights(self.training, self.settings)
        present = np.bincount(self.training.labels, minlength=len(self.schema.classes)) > 0
        return np.where(present, 0.0 if weights is None else np.log(weights), -np.inf)

    @cached_property
    def searched(self) -> tuple[Singles, Metric]:
        return self.parts.neighbours.points[self.places], _METRIC

    @cached_property
    def index(self) -> Index:
        return Index(*self.searched)

    def queries(self, features: Features) -> Singles:
        return self.parts.stretch.points(self.parts.encoded(features))

    def nearest(self, features: Features, count: int) -> tuple[Int64s, Floats]:
        """Equally far rows come in one order however the file was ordered. Copies may be listed once."""
        count = min(count, len(self._firsts))
        points, keys = self.parts.neighbours.index.nearest(self.queries(features), count)
        return self._firsts[points], _METRIC.distances(keys)

    @cached_property
    def _firsts(self) -> Int64s:
        """For each point, the first training row that it stands for."""
        return np.unique(self.places, return_index=True)[1]

    @cached_property
    def sources(self) -> Int64s:
        """For each encoded column, the table's column that it comes from. The texts count last."""
        columns = np.array(calendar_sources(self.schema.columns))
        return np.append(columns[self.parts.encoding.sources], self.parts.rates.sources)

    @property
    def _width(self) -> int:
        return len(self.schema.names)

    def differences(self, rows: Int64s, query: Features) -> Floats:
        apart = self.parts.encoded(self.training.features.take(rows)) - self.parts.encoded(query)
        squares = by_source(apart**2 * self.parts.stretch.weights, self.sources, self._width)
        return np.sqrt(squares[:, : len(self.schema.columns)]) / UNIT

    def contributions(self, features: Features, answers: Labels) -> Floats:
        """Each is measured from the column's mean effect on that answer, over the training rows."""
        kinds = answers if self.schema.classes else np.zeros(len(answers), np.int32)
        found = self._effects(features, kinds)
        for kind in np.unique(kinds).tolist():
            if kind not in self._mean_effects:
                rows = self._firsts[: max(_USUAL_ROWS // self.schema.target.width, _FEWEST_USUAL_ROWS)]
                usual = self._effects(self.training.features.take(rows), np.full(len(rows), kind, np.int32))
                self._mean_effects[kind] = usual.mean(axis=0)
            found[kinds == kind] -= self._mean_effects[kind]
        return found

    @cached_property
    def _mean_effects(self) -> dict[int, Floats]:
        return {}

    def _effects(self, features: Features, answers: Labels) -> Floats:
        with one_blas_thread():
            found = effects(self.parts, self.parts.encoded(features), answers)
        return by_source(found, self.sources, self._width)

    def telling_words(
        self, name: str, texts: NDArray[np.object_], answers: Labels, signs: Floats
    ) -> list[str]:
        return self.parts.rates.telling_words(name, texts, answers, signs)

    def voters(self, query: Features) -> tuple[Int64s, Floats, Floats]:
        rows, distances = self.nearest(query, VOTERS)
        return rows[0], distances[0], np.ones(rows.shape[1])

    def votes(self, features: Features) -> Floats:
        labels = self.training.labels[self.nearest(features, VOTERS)[0]]
        votes = np.zeros((len(features), len(self.schema.classes)))
        np.add.at(votes, (np.arange(len(features))[:, None], labels), 1)
        return votes

    def arrays(self) -> Arrays:
        parts, fit, whole = self.parts, self.parts.neighbours, self.parts.neighbours.coefficients
        return {
            **parts.encoding.arrays(),
            **parts.rates.arrays(),
            **parts.stretch.arrays(),
            **(parts.trend.arrays() if parts.trend else {}),
            **(parts.trees._asdict() if parts.trees else {}),
            "coefficients": np.empty((0, fit.target.width), np.float32) if whole is None else whole,
            "points": fit.points.astype(np.int16),
            "kernel": np.array(fit.kernel, np.float64),
            "mix": parts.weights,
            "places": self.places,
            **example_arrays(self.training),
        }

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        target, training = schema.target, restored_examples(schema, arrays)
        places = checked(arrays, "places", np.int64, (len(training),), 0, len(training) - 1)
        used, firsts = np.unique(places, return_index=True)
        if not (count := len(used)) or used[-1] >= count:
            raise InputError("its points do not match its rows")
        encoding, rates = Encoding.restore(schema, arrays), Rates.restore(schema, arrays)
        stretch = Stretch.restore(arrays, encoding.width + len(rates.sources))
        points = checked(arrays, "points", np.int16, (count, stretch.width), -LONGEST, LONGEST)
        kernel = Kernel(*checked(arrays, "kernel", np.float64, (2,), 1e-6, 1000).tolist())
        coefficients = checked(arrays, "coefficients", np.float32, (None, target.width), -1e9, 1e9)
        if len(coefficients) not in (0, count):
            raise InputError("its coefficients do not match its rows")
        mixer, trees, trend = Mixer.of(target), None, None
        weights = checked(arrays, "mix", np.float64, (len(mixer.SOURCES),), 0 if target.names else -1e6, 1e6)
        if Part.NEIGHBOURS in mixer.used(weights) and not target.names:
            trend = Trend.restore(arrays, len(stretch.centre), target.outputs)
        if Part.TREES in mixer.used(weights):
            shares = checked(arrays, "shares", np.float64, (None, schema.target.outputs), -1e6, 1e6)
            trees = Trees.restore(arrays, len(stretch.centre), shares)
            if "copy_vote" in arrays:  # format 2, whose trees saw the median in place of a gap
                blank = np.where(training.features.categorical, 0, np.nan)[None]
                medians = encoding.matrix(Features(blank, schema.columns))[0]
                trees = trees._replace(gaps_left=medians.take(trees.columns, mode="clip") <= trees.thresholds)
        own = training.select([]).take(firsts)
        whole = coefficients if len(coefficients) else None
        fit = KernelFit(points.astype(np.float32), own.labels, target, own.weights, kernel, whole)
        parts = Parts(encoding, rates, stretch, fit, trend, trees, weights)
        return cls(settings, schema, training, places, parts)


class LearnedModel(BlendModel):
    title = "neighbours in a learned distance"
    choices = (Part.NEIGHBOURS,)


class BoostingModel(BlendModel):
    title = "boosted trees"
    choices = (Part.TREES,)
