"""The one loop that chooses among candidates by their held-out quality."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textsvm.config import Settings, override, search_steps
from textsvm.config.section import Changes
from textsvm.progress import stage

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Trial(Generic[Outcome]):
    changes: Changes
    settings: Settings
    score: float
    outcome: Outcome


def search(
    settings: Settings, attempt: Callable[[Settings], tuple[float, Outcome]]
) -> tuple[Trial[Outcome], list[dict[str, Any]]]:
    """Try what `settings.search` lists. Returns the winner, and a record of every trial.

    Of equal scores the earlier wins. With nothing to search, the settings themselves are tried.
    """
    steps: Iterable[list[Changes]] = list(search_steps(settings.search)) or [[{}]]
    base = override(settings, {"search": {"grid": {}, "candidates": [], "steps": []}})
    best: Trial[Outcome] | None = None
    tried: list[Settings] = []
    records: list[dict[str, Any]] = []
    with stage("Validating", sum(map(len, steps))) as advance:
        for step in steps:
            so_far = best.changes if best else {}
            for changes in ({**so_far, **candidate} for candidate in step):
                if (candidate := override(base, changes)) not in tried:
                    trial = Trial(changes, candidate, *attempt(candidate))
                    tried.append(candidate)
                    records.append({"changes": changes, "score": trial.score})
                    if best is None or trial.score > best.score:
                        best = trial
                advance(1)
    assert best is not None
    return best, [record | {"chosen": record["changes"] == best.changes} for record in records]
