"""The one loop that chooses among candidates by their held-out quality."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, Generic, TypeVar

from textsvm.config import Settings, override, search_steps
from textsvm.config.section import Changes
from textsvm.errors import ConfigError
from textsvm.runtime.progress import stage

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Trial(Generic[Outcome]):
    changes: Changes
    settings: Settings
    score: float
    outcome: Outcome


def search(
    settings: Settings,
    attempt: Callable[[Settings], tuple[float, Outcome]],
    work: Callable[[Settings], float],
    noise: Callable[[Outcome, Outcome], float],
) -> tuple[Trial[Outcome], list[dict[str, Any]]]:
    """Try what `settings.search` lists. Returns the winner, and a record of every trial.

    A trial takes the lead if it gains more than the `noise` between its outcome and the leader's.
    With nothing to search, the settings themselves are tried.
    The budget counts `work` and not seconds, so that every machine makes the same choice.
    """
    steps = list(search_steps(settings.search)) or [[{}]]
    base = override(settings, {"search": {"grid": {}, "candidates": [], "steps": []}})
    left = settings.search.budget or inf
    best: Trial[Outcome] | None = None
    tried: list[Settings] = []
    records: list[dict[str, Any]] = []
    with stage("Validating", sum(map(len, steps))) as advance:
        for step in steps:
            so_far = best.changes if best else {}
            required = settings.search.has_candidates and not best
            for changes in ({**so_far, **candidate} for candidate in step):
                advance(1)
                try:
                    candidate = override(base, changes)
                except ConfigError:  # This step does not go with what has won so far.
                    continue
                if candidate not in tried and (required or not best or work(candidate) <= left):
                    left -= work(candidate)
                    trial = Trial(changes, candidate, *attempt(candidate))
                    tried.append(candidate)
                    records.append({"changes": changes, "score": trial.score})
                    if not best or trial.score - best.score > noise(trial.outcome, best.outcome):
                        best = trial
    assert best is not None
    return best, [record | {"chosen": record["changes"] == best.changes} for record in records]
