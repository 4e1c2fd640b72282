"""Which settings a search tries."""

from collections.abc import Collection, Iterator
from itertools import chain, product
from math import prod
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from textsvm.config.changes import dotted, without
from textsvm.config.section import Changes, Metric, Positive, Section

MAX_CANDIDATES = 10_000
#: All trials share their documents and folds. The rest is settled only after the search.
NOT_SEARCHABLE = (
    *("task", "data", "seed", "validation", "search"),
    *("meaning", "self_training", "precision", "compare", "report"),
)


class SearchSettings(Section):
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="Values to try for dotted keys, in every combination."
    )
    candidates: list[Changes] = Field([], description="Sets of changes to try, each on the grid.")
    steps: list[list[Changes]] = Field(
        [], description="Rounds of changes, each tried on the best settings so far."
    )
    budget: Positive | None = Field(
        None,
        description="Skip the `steps` that would take the search past this much work: billions "
        "of matrix entries times labels, each about ten seconds on two cores.",
    )
    metric: Metric = Field(
        "auto",
        description="`accuracy`, `micro_f1`, `macro_f1`, or `auto`: accuracy or, on multi-label "
        "data, micro plus macro F1.",
    )

    @property
    def has_candidates(self) -> bool:
        """Whether a round of candidates, or of points of a grid, comes before the steps."""
        return bool(self.grid or self.candidates)

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if max(len(self.candidates), 1) * prod(map(len, self.grid.values())) > MAX_CANDIDATES:
            raise ValueError(f"has over {MAX_CANDIDATES:,} candidates. Use fewer values")
        for key in chain(self.grid, *map(dotted, chain(self.candidates, *self.steps))):
            if key.partition(".")[0] in NOT_SEARCHABLE:
                raise ValueError(
                    f"cannot vary '{key}', since all trials are scored alike, on the same "
                    "documents and folds. Set it outside the search, or use `compare`"
                )
        return self


def search_steps(search: SearchSettings) -> Iterator[list[Changes]]:
    """The rounds of a search: first every candidate at every point of the grid, then the steps."""
    if search.has_candidates:
        yield [
            {**candidate, **dict(zip(search.grid, values, strict=True))}
            for candidate, *values in product(search.candidates or [{}], *search.grid.values())
        ]
    yield from ([{}, *step] for step in search.steps)


def search_without(search: SearchSettings, fixed: Collection[str]) -> SearchSettings:
    """The search that leaves these keys alone. Trials that become alike are kept once."""

    def free(trials: list[Changes]) -> list[Changes]:
        kept = (without(trial, fixed) for trial in trials)
        return list({repr(trial): trial for trial in kept}.values())

    grid: dict[str, list[Any]] = {}
    for key, values in search.grid.items():
        if all(isinstance(value, dict) for value in values) and "." not in key:
            # The values are whole sections, of which only some keys may be fixed.
            trials = free([{key: value} for value in values])
            grid[key] = [{k.partition(".")[2]: v for k, v in trial.items()} for trial in trials]
        elif without({key: None}, fixed):
            grid[key] = values
    steps = ([trial for trial in free(step) if trial] for step in search.steps)
    return search.model_copy(
        update={
            "grid": grid,
            "candidates": free(search.candidates),
            "steps": list(filter(None, steps)),
        }
    )
