"""What to compare, and the entrants that this comes to for some data."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.trials import Candidate, Failure, Top
from nearwise.commands.rank.ranking import Method
from nearwise.errors import InputError
from nearwise.models.base import model_class
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split, Validation
from nearwise.options.validation import Score
from nearwise.selection.auto import KS, choose
from nearwise.tables.features import Examples
from nearwise.wording import counted

MOST_REFITS = 200
"""Leave-one-out fits a model anew for more rows than this only if the model was asked for by name."""


@dataclass(frozen=True)
class Plan:
    models: Sequence[Any] | Mapping[str, Any] = ()
    """Names of our models and scikit-learn classifiers; a mapping names the latter. None: all that suit."""
    ks: Sequence[int] = ()
    tops: Sequence[Top] = ("all",)
    settings: Settings = field(default_factory=Settings)
    validation: Validation = field(default_factory=Validation)
    decision: Decision = field(default_factory=Decision)
    score: Score = "error"
    method: Method = "chi2"


@dataclass(frozen=True, eq=False)
class Entrant:
    """The candidates that one pass over the splits serves: a model on some columns, at each of its `ks`."""

    name: str
    top: Top
    decision: Decision
    settings: Settings | None = None
    estimator: Any = None
    ks: Sequence[int] = ()

    @property
    def candidates(self) -> list[Candidate]:
        return [Candidate(self.name, k, self.top) for k in self.ks] or [Candidate(self.name, None, self.top)]

    @property
    def title(self) -> str:
        return Candidate(self.name, None, self.top).name


def entrants(
    examples: Examples,
    plan: Plan,
    splits: Sequence[Split],
    groups: NDArray[Any] | None,
    times: NDArray[Any] | None,
) -> tuple[list[Entrant], list[Failure]]:
    """Those that can run, and the names of the others with the reason."""
    one_by_one, width = isinstance(splits, LeaveOneOut), len(examples.features.columns)
    fewest = len(examples) - 1 if one_by_one else min(len(split.train) for split in splits)
    failures = [
        (f"top {top}", f"there {'is' if width == 1 else 'are'} only {counted(width, 'column')}")
        for top in plan.tops
        if _above(top, width)
    ]
    tops = [top for top in plan.tops if not _above(top, width)]
    found = []
    for name, model in _named(plan.models or _suitable(examples, plan)):
        if not isinstance(model, str):
            found += [Entrant(name, top, plan.decision, estimator=model) for top in tops]
            continue
        settings = Settings(model, class_weight=plan.settings.class_weight, seed=plan.settings.seed)
        ks = []
        if model == "knn":
            too_large = f"a split has only {fewest:,} training rows"
            failures += [(Candidate(name, k).name, too_large) for k in plan.ks if k > fewest]
            ks = sorted(k for k in plan.ks or KS if k <= fewest)
            if not ks:
                continue
            # Like k, the distance is a choice among candidates. Its scales are learned inside each split.
            asked = replace(plan.settings, model="knn", k=ks[0] if len(ks) == 1 else "auto")
            try:
                settings = _distance(examples, asked, plan.score, groups, times)
            except InputError as error:
                failures.append((name, str(error).removesuffix(".")))
                continue
        elif not plan.models and len(splits) > MOST_REFITS and one_by_one and _refits(examples, settings):
            reason = f"it would be fitted {len(splits):,} times. Use --folds 10, or name it with --models"
            failures.append((name, reason))
            continue
        if model == "shape" and "all" not in tops:
            failures.append((name, "it needs whole pictures. Add all to --top"))
        own = [top for top in tops if model != "shape" or top == "all"]
        found += [Entrant(name, top, plan.decision, settings, ks=ks) for top in own]
    return _with_own_cuts(found, plan.decision, examples.classes), failures


def _distance(
    examples: Examples, asked: Settings, score: Score, groups: NDArray[Any] | None, times: NDArray[Any] | None
) -> Settings:
    features = examples.features
    if asked.metric != "auto":
        return asked
    if features.image or features.categorical.all():  # there is one distance to choose from
        asked = replace(asked, k=1)
    with progress.listening(progress.Listener()):
        return choose(examples, asked, score).settings


def _above(top: Top, width: int) -> bool:
    return top != "all" and top > width


def _refits(examples: Examples, settings: Settings) -> bool:
    return model_class(settings.model).refits(examples, settings)


def _suitable(examples: Examples, plan: Plan) -> list[str]:
    shape = examples.features.image is not None and "all" in plan.tops
    return ["knn", *["shape"] * shape, "linear", "logistic", "forest"]


def _named(models: Sequence[Any] | Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(models, Mapping):
        yield from models.items()
        return
    seen: Counter[str] = Counter()
    for model in models:
        name = model if isinstance(model, str) else type(model).__name__
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}", model


def _with_own_cuts(found: list[Entrant], decision: Decision, classes: tuple[str, ...]) -> list[Entrant]:
    """A cut is in the label's units for `linear` and a probability for the rest, so it may suit only some."""
    decision.check(Settings("linear"), classes)
    cuts = [*(decision.band or ()), *([] if decision.cutoff is None else [decision.cutoff])]
    if not cuts or not found:
        return found
    linear = [entrant for entrant in found if entrant.settings and entrant.settings.model == "linear"]
    low, high = model_class("linear").score_range(classes)
    if not all(0 <= cut <= 1 for cut in cuts):
        if not linear:
            decision.check(Settings(), classes)
        spared = [entrant for entrant in found if entrant not in linear]
    else:
        spared = [] if len(linear) == len(found) or all(low <= cut <= high for cut in cuts) else linear
    if spared:
        names = ", ".join(dict.fromkeys(entrant.name for entrant in spared))
        progress.note(f"The cutoff or band is outside the scores of {names}, so it does not apply there.")
    plain = replace(decision, cutoff=None, band=None)
    return [replace(entrant, decision=plain) if entrant in spared else entrant for entrant in found]
