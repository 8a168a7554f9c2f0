"""What to compare, and the candidates that this comes to for some data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nearwise import progress
from nearwise.commands.compare.comparison import Candidate, Evaluation, Failure
from nearwise.errors import InputError
from nearwise.models.base import Effort, model_class
from nearwise.models.blend.folds import FOLDS
from nearwise.models.decision import Decision
from nearwise.models.plan import Plan
from nearwise.models.registry import MODELS
from nearwise.models.settings import Settings
from nearwise.models.splits import Split, Validation, fewest_training_rows
from nearwise.options.shared import Method, Top
from nearwise.options.validation import Score
from nearwise.selection.auto import KS, choose
from nearwise.tables.features import Examples
from nearwise.wording import counted

# Unless it was asked for by name, a model is fitted anew for at most so many rows left out, and a slow one
# for at most so many splits. Either takes about a minute.
MOST_REFITS, MOST_SLOW_FITS = 200, 30


@dataclass(frozen=True)
class Experiment:
    models: Sequence[Any] | Mapping[str, Any] = ()
    """Names of our models, and scikit-learn estimators; a mapping gives them titles. Empty: all that suit."""
    ks: Sequence[int] = ()
    tops: Sequence[Top] = ("all",)
    settings: Settings = field(default_factory=Settings)
    validation: Validation = field(default_factory=Validation)
    decision: Decision = field(default_factory=Decision)
    score: Score = "error"
    method: Method = "chi2"
    quick: bool = False
    """Whether a slow model is tried on all columns only, and only if the others leave room to do better."""
    lean: bool = False
    """Whether, for many rows, all but the cheapest models are treated so, and a slow one is fitted once."""

    @property
    def usual_validation(self) -> Validation:
        """The splits where the user has set none."""
        return Validation(FOLDS if self.lean else Validation.folds, seed=self.validation.seed)

    @property
    def reads_text(self) -> bool:
        """Whether any of its models learns from free text."""
        named = (model for _, model in _named(self.models or list(MODELS)) if isinstance(model, str))
        return any(model_class(name).reads_text for name in named)

    def models_of(self, results: Iterable[Evaluation]) -> dict[str, Any]:
        """The `models` that gave some results."""
        named = dict(_named(self.models))
        return {result.model: named.get(result.model, result.model) for result in results}

    def only(self, chosen: Evaluation) -> "Experiment":
        """The same experiment on one of its candidates."""
        ks, settings = [chosen.k] if chosen.k else [], chosen.settings or self.settings
        return replace(self, models=self.models_of([chosen]), ks=ks, tops=[chosen.top], settings=settings)


@dataclass(frozen=True, eq=False)
class CandidateSet:
    """The candidates that one pass over the splits serves: a model on some columns, at each of its `ks`."""

    name: str
    top: Top
    decision: Decision
    settings: Settings | None = None
    estimator: Any = None
    ks: Sequence[int] = ()
    slow: bool = False
    """Whether each fit runs folds of its own."""
    costly: bool = False
    """Whether it is spared once another model has made no mistake."""

    @property
    def candidates(self) -> list[Candidate]:
        return [Candidate(self.name, k, self.top) for k in self.ks] or [Candidate(self.name, None, self.top)]

    @property
    def excusable(self) -> tuple[type[Exception], ...]:
        """The errors after which the comparison goes on. In a model of ours, any other is our own fault."""
        return (InputError, MemoryError) if self.settings else (Exception,)

    @property
    def title(self) -> str:
        return Candidate(self.name, None, self.top).name


def candidate_sets(
    plan: Plan, experiment: Experiment, splits: Sequence[Split]
) -> tuple[list[CandidateSet], list[Failure]]:
    """List the candidates that can run, and the names of the others with the reason."""
    examples, width = plan.examples, len(plan.examples.features.columns)
    tops = [top for top in experiment.tops if top == "all" or top <= width]
    too_wide = f"there {'is' if width == 1 else 'are'} only {counted(width, 'column')}"
    failures = [(f"top {top}", too_wide) for top in experiment.tops if top not in tops]
    fewest, found = fewest_training_rows(splits), []
    for name, model in _named(experiment.models or _suitable(examples, experiment)):
        if not isinstance(model, str):
            found += [CandidateSet(name, top, experiment.decision, estimator=model) for top in tops]
            continue
        kind, ks = model_class(model), []
        if "k" in kind.options:
            too_large = f"a split has only {fewest:,} training rows"
            failures += [(Candidate(name, k).name, too_large) for k in experiment.ks if k > fewest]
            if not (ks := sorted(k for k in experiment.ks or KS if k <= fewest)):
                continue
        try:
            settings = _settings(plan, experiment, model, ks)
            effort = kind.for_task(examples.task).effort(examples, settings)
            _check_cost(effort, experiment, splits)
            if kind.reads_pictures and "all" not in tops:
                raise InputError(f"it needs whole pictures. Add all to {progress.option('top')}")
        except InputError as error:
            failures.append((name, str(error).removesuffix(".")))
        else:
            slow = effort == Effort.VALIDATED_FIT
            costly = (slow and experiment.quick) or (experiment.lean and effort > Effort.LITTLE)
            whole = CandidateSet(name, "all", experiment.decision, settings, ks=ks, slow=slow, costly=costly)
            found += [whole] if kind.reads_pictures or costly else [replace(whole, top=top) for top in tops]
    return _with_own_cuts(found, experiment.decision, examples.classes), failures


def _suitable(examples: Examples, experiment: Experiment) -> list[str]:
    return [
        name
        for name in MODELS
        if model_class(name).suits(examples.features)
        and (examples.classes or model_class(name).predicts_numbers)
        and ("all" in experiment.tops or not model_class(name).reads_pictures)
    ]


def _settings(plan: Plan, experiment: Experiment, model: str, ks: Sequence[int]) -> Settings:
    """Like k, the distance is chosen by validation on all rows. Its scales are learned inside each split."""
    own = {name: getattr(experiment.settings, name) for name in model_class(model).options}
    settings = Settings(
        model, class_weight=experiment.settings.class_weight, seed=experiment.settings.seed, **own
    )
    if not ks:
        return settings
    settings = replace(settings, k=ks[0] if len(ks) == 1 else "auto")
    if settings.metric != "auto":
        return settings
    features = plan.examples.features
    if features.image or features.categorical.all():  # there is one distance to choose from
        settings = replace(settings, k=1)
    with progress.listening(progress.Listener()):
        return choose(plan, settings, experiment.score).settings


def _check_cost(effort: Effort, experiment: Experiment, splits: Sequence[Split]) -> None:
    many = len(splits) > MOST_REFITS and experiment.validation.folds == "loo"
    costly = {Effort.FIT: many, Effort.VALIDATED_FIT: len(splits) > MOST_SLOW_FITS}.get(effort)
    if costly and not experiment.models:
        raise InputError(
            f"it would be fitted {len(splits):,} times. "
            f"Use {progress.option('folds', 10)}, or name it with {progress.option('models')}"
        )


def _named(models: Sequence[Any] | Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Pair each model with a title of its own."""
    if isinstance(models, Mapping):
        yield from models.items()
        return
    seen: Counter[str] = Counter()
    for model in models:
        name = model if isinstance(model, str) else type(model).__name__
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}", model


def _with_own_cuts(
    found: list[CandidateSet], decision: Decision, classes: tuple[str, ...]
) -> list[CandidateSet]:
    """Take a cutoff or band away from the models whose scores cannot reach it.

    Some models score by probability and others in the label's units, so one cut may not suit them all.
    """
    decision.check_classes(classes)
    cuts = [*(decision.band or ()), *([] if decision.cutoff is None else [decision.cutoff])]

    def reaches(each: CandidateSet) -> bool:
        low, high = model_class(each.settings.model).score_range(classes) if each.settings else (0, 1)
        return all(low <= cut <= high for cut in cuts)

    if not cuts or not found:
        return found
    in_units = [each for each in found if each.settings and model_class(each.settings.model).label_units]
    # Scores in the label's units can pass its two values, so such models take a cut that suits no other.
    if not (suited := [each for each in found if reaches(each)] or in_units):
        decision.check(Settings(), classes)
    if spared := dict.fromkeys(each.name for each in found if each not in suited):
        names = ", ".join(spared)
        progress.note(f"The cutoff or band is outside the scores of {names}, so it does not apply there.")
    plain = replace(decision, cutoff=None, band=None)
    return [each if each in suited else replace(each, decision=plain) for each in found]
