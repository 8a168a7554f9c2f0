"""Cross-validate one set of candidates, and fit it to all the rows for its training and test errors."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.commands.compare.candidates import CandidateSet
from nearwise.commands.compare.comparison import Evaluation
from nearwise.commands.compare.estimator import FittedEstimator
from nearwise.commands.compare.scores import HeldOutRows, Scores
from nearwise.commands.rank.ranking import Ranking, rank_columns
from nearwise.kernels.arrays import Floats
from nearwise.models.base import HeldOut, Model, ModelOutput, fit_model, model_class, refitted
from nearwise.models.knn.metric import mixed
from nearwise.models.neighbour_model import IndexedModel
from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.models.splits import Split
from nearwise.models.trust.calibration import Calibration
from nearwise.models.trust.median import MedianFit
from nearwise.options.shared import Method, Top
from nearwise.options.validation import Score
from nearwise.runtime.pool import spans
from nearwise.selection.assessment import Assessor
from nearwise.tables.features import Examples

_CELLS_AT_ONCE = 1 << 24  # rows times candidates times classes, which bounds the memory of their votes


@dataclass(frozen=True, eq=False)
class FoldData:
    """The rows and splits that every candidate meets."""

    examples: Examples
    test: Examples | None
    splits: Sequence[Split]
    method: Method
    score: Score
    shared: bool = False
    """Whether a model that runs folds of its own may use these splits for them, and so be fitted once."""

    @cached_property
    def held(self) -> HeldOutRows:
        return HeldOutRows(self.examples, self.splits)

    @cached_property
    def ranking(self) -> Ranking:
        return rank_columns(self.examples, self.method)

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [rank_columns(self.examples.take(split.train), self.method) for split in self.splits]

    @cached_property
    def plain(self) -> bool:
        """Whether every value of the training rows is a number."""
        return not mixed(self.examples.features)

    def by_columns(self, top: Top) -> Iterator[tuple[Examples, Sequence[Split], Sequence[int]]]:
        """Columns are ranked in each split, and the splits that agree on the `top` ones are run together.

        Gives the rows cut to such a set of columns, its splits, and their positions among all the splits.
        """
        if top == "all":
            yield self.examples, self.splits, range(len(self.held.spans))
            return
        positions = defaultdict(list)
        for position, ranking in enumerate(self._rankings):
            positions[tuple(ranking.top(top))].append(position)
        for columns, some in positions.items():
            yield self.examples.select(columns), [self.splits[position] for position in some], some

    def cut(self, examples: Examples, top: Top) -> Examples:
        """Keep the columns that rank best on all the training rows."""
        return examples if top == "all" else examples.select(self.ranking.top(top))


class CrossValidation:
    """Validates a set of candidates, each of which gets its `scores` and its entry in `results`."""

    def __init__(self, data: FoldData, candidate_set: CandidateSet, advance: progress.Advance) -> None:
        self.data, self.candidate_set = data, candidate_set
        self.scores = [Scores(data.held, candidate_set.decision.sought) for _ in candidate_set.candidates]
        self.decisions = [candidate_set.decision for _ in self.scores]
        """For the F1 score, each candidate gets its own cut."""
        self._held_out: dict[int, ModelOutput] = {}
        self._tested: ModelOutput | None = None
        self.untested: Exception | None = None
        """Why the test rows could not be scored, if so. The candidates may still be chosen."""
        self.calibration: Calibration | MedianFit | None = None

        training, start = data.cut(data.examples, candidate_set.top), time.perf_counter()
        if data.shared and candidate_set.slow and candidate_set.settings:
            model: Model | FittedEstimator = self._fit_validated(training, candidate_set.settings)
            advance(1 + len(data.splits))
        else:
            # This comes first, so that importing and compiling are over before the clock starts.
            model = self._fit(training)
            model.predict(training.features.take(slice(1)))
            advance(1)
            start = time.perf_counter()
            self._validate(advance)
        seconds = (time.perf_counter() - start) / len(self.scores)
        self.model = model if candidate_set.slow and isinstance(model, Model) else None
        """Fitted to all the rows, and kept only if that is slow."""

        names = tuple(column.name for column in training.features.columns)
        columns = None if candidate_set.top == "all" else names
        errors = zip(self._errors(model, training), self._test_errors(model), strict=True)
        self.results = []
        for candidate, scores, own in zip(candidate_set.candidates, self.scores, errors, strict=True):
            settings = None if isinstance(model, FittedEstimator) else model.settings
            if settings and candidate.k:
                settings = replace(settings, k=candidate.k)
            result = scores.evaluation(candidate, data.score, *own)
            self.results.append(replace(result, settings=settings, seconds=seconds, columns=columns))

    def _fit_validated(self, examples: Examples, settings: Settings) -> Model:
        """Fit once and score the model's own folds. Making each split a group makes those the splits."""
        folds = np.empty(len(examples), np.int64)
        for position, split in enumerate(self.data.splits):
            folds[split.test] = position
        plan = Plan.of(replace(examples, groups=folds), settings.seed, math.inf)
        kind = model_class(settings.model, examples.task)
        model, held = kind.fit_validated(plan, settings, confidence=True)
        self._score(0, {at: held.output.take(split.test) for at, split in enumerate(self.data.splits)})
        return model

    def _validate(self, advance: progress.Advance) -> None:
        """Score each split's outputs at once, unless a calibration or a cut must first be fitted to all."""
        kept: list[dict[int, ModelOutput]] = [{} for _ in self.scores]
        for examples, splits, positions in self.data.by_columns(self.candidate_set.top):
            for position, outputs in zip(positions, self._split_outputs(examples, splits), strict=True):
                for at, output in enumerate(outputs):
                    if self.candidate_set.ks and self.data.score != "f1":
                        self.scores[at].add(position, self.decisions[at].answers(output), output, output)
                    else:
                        kept[at][position] = output
                advance(1)
        for at, raw in enumerate(filter(None, kept)):
            self._score(at, raw)

    def _score(self, at: int, raw: dict[int, ModelOutput]) -> None:
        """Calibrate and cut a candidate's held-out outputs as `fit` would the model, and score them."""
        self.calibration = self.assessor.calibration(self._answered(raw))
        self._held_out = {position: self._calibrated(output) for position, output in raw.items()}
        cut = self.assessor.cut_for(self._answered(self._held_out)).decision.cut
        decision = self.decisions[at] = replace(self.decisions[at], cut=cut)
        for position, output in self._held_out.items():
            self.scores[at].add(position, decision.answers(output), output, raw[position])

    @cached_property
    def assessor(self) -> Assessor:
        settings, decision = self.candidate_set.settings, replace(self.candidate_set.decision, max_error=())
        kind = model_class(settings.model) if settings and not self.candidate_set.ks else None
        return Assessor.of(self.data.examples, kind, settings or Settings(), decision, self.data.score)

    def assessor_of(self, result: Evaluation) -> Assessor:
        """The assessor with the cut that was found for one of the results."""
        cut = self.decisions[self.results.index(result)].cut
        return replace(self.assessor, decision=replace(self.assessor.decision, cut=cut))

    def _answered(self, outputs: dict[int, ModelOutput]) -> HeldOut:
        """Join the outputs of all the splits."""
        held, output = self.data.held, ModelOutput.joined([outputs[each] for each in sorted(outputs)])
        return HeldOut(held.rows, output, np.ones(len(held.rows)), held.learned_from)

    def _calibrated(self, output: ModelOutput) -> ModelOutput:
        return self.calibration.apply(output) if self.calibration else output

    def outputs(self, result: Evaluation) -> tuple[HeldOut, ModelOutput | None]:
        """Give a result's outputs on held-out and test rows. knn must search again for their confidence."""
        data = self.data
        if result.k and result.settings:
            for examples, splits, positions in data.by_columns(result.top):
                kind = model_class(result.settings.model, examples.task)
                outputs = kind.cross_predict(examples, result.settings, splits)
                self._held_out.update(zip(positions, outputs, strict=True))
            if data.test is not None and self.untested is None:
                model = fit_model(data.cut(data.examples, result.top), result.settings)
                self._tested = model.predict(data.cut(data.test, result.top).features, confidence=True)
        return self._answered(self._held_out), self._tested

    def _split_outputs(self, examples: Examples, splits: Sequence[Split]) -> Iterator[Iterator[ModelOutput]]:
        """For each split, each candidate's output."""
        settings, ks = self.candidate_set.settings, self.candidate_set.ks
        if settings:
            kind = model_class(settings.model, examples.task)
            if ks and issubclass(kind, IndexedModel):
                return kind.cross_predict_each_k(examples, settings, ks, splits)
            return (iter([output]) for output in kind.cross_predict(examples, settings, splits))

        def predict(split: Split) -> ModelOutput:
            held = examples.features.take(split.test)
            return self._fit(examples.take(split.train)).predict(held, confidence=True)

        return (iter([output]) for output in refitted(predict, splits))

    def _fit(self, examples: Examples) -> Model | FittedEstimator:
        if self.candidate_set.settings:
            return fit_model(examples, self.candidate_set.settings)
        return FittedEstimator.fit(self.candidate_set.estimator, examples, self.data.plain)

    def _test_errors(self, model: Model | FittedEstimator) -> Sequence[float | None]:
        if self.data.test is not None:
            test = self.data.cut(self.data.test, self.candidate_set.top)
            try:
                if self.candidate_set.ks:
                    return self._errors(model, test)
                self._tested = self._calibrated(model.predict(test.features, confidence=True))
                return [float(self.data.held.target.error(self._losses(0, self._tested, test).mean()))]
            except self.candidate_set.excusable as error:
                self.untested = error
        return [None] * len(self.scores)

    def _errors(self, model: Model | FittedEstimator, examples: Examples) -> list[float]:
        """Each candidate's error on some rows."""
        ks, target, wrong = self.candidate_set.ks, self.data.held.target, np.zeros(len(self.scores))
        for span in spans(len(examples), _CELLS_AT_ONCE, len(wrong) * target.width):
            part = examples.take(span)
            outputs = (
                model.predict_each_k(part.features, ks)
                if ks and isinstance(model, IndexedModel)
                else [self._calibrated(model.predict(part.features))]
            )
            wrong += [self._losses(at, output, part).sum() for at, output in enumerate(outputs)]
        return [float(target.error(total / len(examples))) for total in wrong]

    def _losses(self, candidate: int, output: ModelOutput, examples: Examples) -> Floats:
        return self.data.held.target.losses(self.decisions[candidate].answers(output), examples.labels)
