"""What an experiment compares, and what it writes."""

from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from textsvm.config.section import Changes, Count, Fraction, Metric, Section, Seed
from textsvm.errors import suggest

MOST_VARIANTS = 200
SHARED_BY_VARIANTS = ("task", "data", "seed", "compare", "report")


class CompareSettings(Section):
    variants: dict[str, Changes] = Field(
        {},
        description="Named sets of changes by dotted key, each run on the same documents. "
        "With `extends`, a variant starts from another config.",
    )
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="One or two dotted keys, and the values to run each variant with."
    )
    sizes: tuple[Count | Fraction | Literal["all"], ...] = Field(
        (),
        max_length=50,
        description="A learning curve: numbers, or shares, of the training documents to try.",
    )
    datasets: dict[str, Changes] = Field(
        {},
        max_length=100,
        description="Named changes to `data`, and to any setting. All variants run on each.",
    )
    baseline: str | None = Field(
        None, description="The variant that the others are tested against. By default the first."
    )
    metric: Metric = Field(
        "auto",
        description="The measure that picks the winner and is tested. "
        "`auto` is accuracy or, on multi-label data, micro F1.",
    )
    seeds: tuple[Seed, ...] = Field(
        (), max_length=100, description="Repeat each variant with these seeds."
    )
    folds: Annotated[int, Field(ge=2, le=100)] | None = Field(
        None, description="Without `data.test`, cross-validate in this many folds. By default 5."
    )

    @property
    def wanted(self) -> bool:
        return bool(self.variants or self.sweep or self.sizes or self.seeds or self.folds)

    def plan(self) -> dict[str, tuple[str, Changes]]:
        """For each name to run: the variant that it belongs to, and its changes."""
        variants = self.variants or {"": {}}
        if not self.sweep:
            return {name or "default": (name, changes) for name, changes in variants.items()}
        planned = {}
        for name, *values in product(variants, *self.sweep.values()):
            point = dict(zip(self.sweep, values, strict=True))
            words = (f"{key.rpartition('.')[2]}={value}" for key, value in point.items())
            planned[" ".join([name, *words]).strip()] = name, {**variants[name], **point}
        return planned

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if len(self.sweep) > 2:
            raise ValueError("should sweep one key or two. Use `variants` for the others")
        if len(self.datasets) == 1:
            raise ValueError("should have two data sets or more. For one, use `data`")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("should name each seed once")
        count = max(len(self.variants), 1) * prod(map(len, self.sweep.values()))
        if count > MOST_VARIANTS:
            raise ValueError(f"should have at most {MOST_VARIANTS} variants")
        plan = self.plan()
        if len(plan) < count:
            raise ValueError("should sweep each value once")
        if self.baseline is not None and self.baseline not in plan:
            raise ValueError(f"has no variant '{self.baseline}'. {suggest(self.baseline, plan)}")
        for key in (key for _, changes in plan.values() for key in changes):
            if key.partition(".")[0] in SHARED_BY_VARIANTS:
                raise ValueError(
                    f"cannot vary '{key}', since variants share their documents and splits. "
                    "Use `compare.seeds` or `compare.datasets`"
                )
        for key in (key for changes in self.datasets.values() for key in changes):
            if key.partition(".")[0] in ("task", "compare", "report"):
                raise ValueError(f"cannot change '{key}' for one data set. Set it for all")
        return self


class PageSettings(Section):
    page: bool = Field(
        True, description="Write `report.html`, figures and tables. `false` is quicker."
    )


class ReportSettings(PageSettings):
    examples: Annotated[int, Field(ge=0, le=200)] = Field(
        10, description="How many mistakes, and doubtful training documents, the report quotes."
    )
