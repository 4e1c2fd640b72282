"""The one loop that chooses among candidates by their held-out quality."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Generic, Protocol, TypeVar

from textsvm.config import Settings, override, search_steps
from textsvm.config.section import Changes
from textsvm.errors import ConfigError
from textsvm.runtime.progress import stage


class HasScore(Protocol):
    @property
    def score(self) -> float: ...


Outcome = TypeVar("Outcome", bound=HasScore)


@dataclass(frozen=True)
class Trial:
    changes: Changes
    score: float
    chosen: bool


@dataclass(frozen=True)
class SearchResult(Generic[Outcome]):
    """The winner's changes, whole settings and outcome, and a record of every trial."""

    changes: Changes
    settings: Settings
    outcome: Outcome
    trials: list[Trial]


def search(
    settings: Settings,
    validate: Callable[[Settings], Outcome],
    cost: Callable[[Settings], float],
    noise: Callable[[Outcome, Outcome], float],
) -> SearchResult[Outcome]:
    """Try what `settings.search` lists or, with nothing listed, the settings themselves.

    A trial takes the lead if it gains more than the `noise` between its outcome and the leader's.
    The budget counts `cost` and not seconds, so that every machine makes the same choice.
    """
    steps = list(search_steps(settings.search)) or [[{}]]
    base = override(
        settings, {"search": {"grid": {}, "candidates": [], "steps": []}, "compare": {}}
    )
    budget = settings.search.budget or inf
    best: SearchResult[Outcome] | None = None
    tried: dict[str, tuple[Changes, float]] = {}
    with stage("Validating", sum(map(len, steps))) as advance:
        for number, step in enumerate(steps):
            so_far = best.changes if best else {}
            always_tried = settings.search.has_candidates and number == 0
            for changes in ({**so_far, **candidate} for candidate in step):
                advance(1)
                try:
                    candidate = override(base, changes)
                except ConfigError:  # This step does not go with what has won so far.
                    continue
                key = repr(candidate)
                if key in tried or (best and not always_tried and cost(candidate) > budget):
                    continue
                budget -= cost(candidate)
                outcome = validate(candidate)
                tried[key] = changes, outcome.score
                if not best or outcome.score - best.outcome.score > noise(outcome, best.outcome):
                    best = SearchResult(changes, candidate, outcome, [])
    assert best is not None
    trials = [Trial(changes, score, changes == best.changes) for changes, score in tried.values()]
    return SearchResult(best.changes, best.settings, best.outcome, trials)
