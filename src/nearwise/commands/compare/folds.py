"""Fit one entrant to all the rows, and take it through the splits."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.candidates import Entrant
from nearwise.commands.compare.estimator import FittedEstimator
from nearwise.commands.compare.scores import Examination, Marks
from nearwise.commands.compare.trials import Top, Trial
from nearwise.commands.rank.ranking import Method, Ranking, rank_columns
from nearwise.models.base import Model, ModelOutput, fit_model, model_class, refitted
from nearwise.models.knn.metric import mixed
from nearwise.models.knn.model import KnnModel
from nearwise.models.knn.sweep import sweep
from nearwise.models.knn.vote import Tally
from nearwise.models.settings import Settings
from nearwise.models.splits import Split
from nearwise.runtime.pool import spans
from nearwise.tables.features import Examples

_ROWS_AT_ONCE = 1 << 24  # divided by the numbers that a tally keeps for each


@dataclass(frozen=True, eq=False)
class Course:
    """The rows and splits that every entrant meets."""

    examples: Examples
    test: Examples | None
    splits: Sequence[Split]
    method: Method

    @cached_property
    def examination(self) -> Examination:
        return Examination(self.examples.labels, self.splits)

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
        """The rows cut to each set of columns that ranks best, the splits where it does, and their places."""
        if top == "all":
            yield self.examples, self.splits, range(len(self.examination.spans))
            return
        positions = defaultdict(list)
        for position, ranking in enumerate(self._rankings):
            positions[tuple(ranking.top(top))].append(position)
        for columns, some in positions.items():
            yield self.examples.select(columns), [self.splits[position] for position in some], some

    def cut(self, examples: Examples, top: Top) -> Examples:
        """To the columns that all the training rows rank best."""
        return examples if top == "all" else examples.select(self.ranking.top(top))


class Run:
    """An entrant's marks and trials, one of each for every candidate."""

    def __init__(self, course: Course, entrant: Entrant, advance: progress.Advance) -> None:
        self.course, self.entrant = course, entrant
        self.marks = [Marks(course.examination) for _ in entrant.candidates]
        self._held_out: dict[int, ModelOutput] = {}
        self._tested: ModelOutput | None = None
        self.untested: Exception | None = None
        """Why the test rows could not be scored. That must not put an entrant out of the choice."""

        # This comes first, so that importing and compiling are over before the clock starts.
        train_errors, test_errors, settings = self._fitted_errors()
        advance(1)
        start = time.perf_counter()
        for examples, splits, positions in course.by_columns(entrant.top):
            for position, views in zip(positions, self._views(examples, splits), strict=True):
                for marks, view in zip(self.marks, views, strict=True):
                    marks.add(position, self._answers(view), _evidence(view))
                if not entrant.ks:
                    self._held_out[position] = view
                advance(1)
        seconds = (time.perf_counter() - start) / len(self.marks)

        self.trials = [
            marks.trial(candidate, settings, train_error, test_error, seconds)
            for candidate, marks, train_error, test_error in zip(
                entrant.candidates, self.marks, train_errors, test_errors, strict=True
            )
        ]

    def assessments(self, trial: Trial) -> tuple[ModelOutput, ModelOutput | None]:
        """Of the held-out rows and the test rows, with confidence. For knn that takes a deeper search."""
        course = self.course
        if trial.k and trial.settings:
            for examples, splits, positions in course.by_columns(trial.top):
                self._held_out.update(
                    zip(
                        positions,
                        model_class(trial.settings.model).cross_predict(examples, trial.settings, splits),
                        strict=True,
                    )
                )
            if course.test is not None and self.untested is None:
                model = fit_model(course.cut(course.examples, trial.top), trial.settings)
                self._tested = model.predict(course.cut(course.test, trial.top).features, confidence=True)
        return ModelOutput.joined([self._held_out[each] for each in sorted(self._held_out)]), self._tested

    def _views(self, examples: Examples, splits: Sequence[Split]) -> Iterator[Iterator[ModelOutput]]:
        """For each split, each candidate's assessment."""
        settings, ks = self.entrant.settings, self.entrant.ks
        if settings and ks:
            return (_steps(tally) for _, tally in sweep(examples, settings, ks, splits, votes=True))

        def predict(split: Split) -> ModelOutput:
            held = examples.features.take(split.test)
            return self._fit(examples.take(split.train)).predict(held, confidence=True)

        views = (
            model_class(settings.model).cross_predict(examples, settings, splits)
            if settings
            else refitted(predict, splits)
        )
        return (iter([view]) for view in views)

    def _fit(self, examples: Examples) -> Model | FittedEstimator:
        if self.entrant.settings:
            return fit_model(examples, self.entrant.settings)
        return FittedEstimator.fit(self.entrant.estimator, examples, self.course.plain)

    def _fitted_errors(self) -> tuple[Sequence[float], Sequence[float | None], Settings | None]:
        """Each candidate's training and test error, and the settings as fitted."""
        course, top = self.course, self.entrant.top
        training = course.cut(course.examples, top)
        model = self._fit(training)
        settings = None if isinstance(model, FittedEstimator) else model.settings
        train_errors = self._errors(model, training)
        if course.test is not None:
            try:
                return train_errors, self._test_errors(model, course.cut(course.test, top)), settings
            except Exception as error:  # a user's estimator may raise anything
                self.untested = error
        return train_errors, [None] * len(train_errors), settings

    def _test_errors(self, model: Model | FittedEstimator, test: Examples) -> list[float]:
        if isinstance(model, KnnModel):
            return self._errors(model, test)
        self._tested = model.predict(test.features, confidence=True)
        return [float(np.mean(self._answers(self._tested) != test.labels))]

    def _errors(self, model: Model | FittedEstimator, examples: Examples) -> list[float]:
        ks, wrong = self.entrant.ks, np.zeros(len(self.marks))
        for span in spans(len(examples), _ROWS_AT_ONCE, len(wrong) * len(examples.classes)):
            part = examples.take(span)
            views = (
                _steps(model.tally(part.features, ks))
                if isinstance(model, KnnModel)
                else [model.predict(part.features)]
            )
            wrong += [np.count_nonzero(self._answers(view) != part.labels) for view in views]
        return [float(count) / len(examples) for count in wrong]

    def _answers(self, assessment: ModelOutput) -> NDArray[np.int32]:
        return self.entrant.decision.answers(assessment)


def _steps(tally: Tally) -> Iterator[ModelOutput]:
    return (ModelOutput(tally.probabilities(step)) for step in range(len(tally.rule.ks)))


def _evidence(assessment: ModelOutput) -> NDArray[np.float64]:
    """Rows by classes. Raw scores keep their order where probabilities are clipped."""
    scores = assessment.scores
    if scores is None:
        return assessment.probabilities
    return scores if scores.shape == assessment.probabilities.shape else np.hstack([-scores, scores])
