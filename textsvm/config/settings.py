"""The whole config. Its defaults are the classic pipeline."""

from typing import Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from textsvm.config.attribution_settings import AttributionSettings
from textsvm.config.data_settings import DataSettings
from textsvm.config.model_settings import ModelSettings
from textsvm.config.reporting import CompareSettings, ReportSettings
from textsvm.config.section import Changes, Fraction, Positive, Section
from textsvm.config.text_settings import SelectSettings, TextSettings, WeightingSettings


class ValidationSettings(Section):
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["auto", "none"] = Field(
        "auto",
        description="Folds for searches, thresholds, probabilities and the quality to expect. "
        "`auto` scores as many as the data's size calls for; `none` skips all four.",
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
    metric: Literal["auto", "accuracy", "micro_f1", "macro_f1"] = Field(
        "auto",
        description="`accuracy`, `micro_f1`, `macro_f1`, or `auto`: accuracy or, on multi-label "
        "data, micro plus macro F1.",
    )

    @property
    def has_candidates(self) -> bool:
        """Whether a round of candidates, or of points of a grid, comes before the steps."""
        return bool(self.grid or self.candidates)


class Settings(Section):
    task: Literal["categorize", "attribute"] = Field(
        "categorize", description="`categorize` or `attribute`."
    )
    data: DataSettings = Field(default_factory=DataSettings)
    text: TextSettings = Field(default_factory=TextSettings)
    weighting: WeightingSettings = Field(default_factory=WeightingSettings)
    select: SelectSettings = Field(default_factory=SelectSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    thresholds: Literal["tuned", "relative", "zero"] = Field(
        "tuned",
        description="Multi-label data: learn thresholds from out-of-fold scores, or use 0. "
        "`relative` ones are learned too, and move by a tenth of the document's best score less 1.",
    )
    at_least_one: bool = Field(
        False,
        description="Multi-label data: give each document its best label at least, "
        "if every training document has one.",
    )
    precision: Fraction | None = Field(
        None, description="Abstain where unsure, so that this share of the other answers is right."
    )
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    attribution: AttributionSettings = Field(default_factory=AttributionSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(0, description="Fixes every random choice.")
    _name: str = PrivateAttr("classic")

    @property
    def name(self) -> str:
        """The config's file name without its suffix; for a dict, `classic` or `custom`."""
        return self._name
