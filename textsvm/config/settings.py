"""The config of a categorization. Its defaults are the classic pipeline."""

from typing import Annotated, Literal, Self

from pydantic import Field

from textsvm.config.data_settings import DataSettings
from textsvm.config.meaning_settings import MeaningSettings
from textsvm.config.model_settings import ModelSettings
from textsvm.config.reporting import CompareSettings, ReportSettings
from textsvm.config.search_settings import SearchSettings
from textsvm.config.section import Fraction, Section, TaskSettings
from textsvm.config.text_settings import SelectSettings, TextSettings, WeightingSettings


class _Parts(Section):
    train: str | tuple[str, ...] | None = Field(
        None, description="The labelled documents to learn from: one path, or a list."
    )
    test: str | None = Field(None, description="The labelled documents to measure on.")
    validation: str | None = Field(
        None, description="Labelled documents that stand in for folds in every choice."
    )
    holdout: Fraction = Field(
        0.25, description="The share of `train` to measure on when there is no `test`."
    )


class CategorizationData(DataSettings, _Parts):
    """Where the documents are, and how to read them."""

    def of_part(self, part: str) -> Self:
        """How to read `train`, `validation` or `test`. Each may have its own file of vectors."""
        if not isinstance(vectors := self.vectors, dict):
            return self
        return self.model_copy(update={"vectors": vectors.get(part)})


class ValidationSettings(Section):
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["auto", "none"] = Field(
        "auto",
        description="Folds for searches, thresholds, probabilities and the quality to expect. "
        "`auto` scores as many as the data's size calls for; `none` skips all four.",
    )


class Settings(TaskSettings):
    task: Literal["categorize"] = Field("categorize", description="What the config is for.")
    data: CategorizationData = Field(default_factory=CategorizationData)
    text: TextSettings = Field(default_factory=TextSettings)
    weighting: WeightingSettings = Field(default_factory=WeightingSettings)
    select: SelectSettings = Field(default_factory=SelectSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    meaning: MeaningSettings = Field(default_factory=MeaningSettings)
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
    label_names: bool = Field(
        False,
        description="A label with up to ten documents also learns from its own name, as one more.",
    )
    self_training: Literal["none", "auto"] = Field(
        "none",
        description="`auto` also learns from the rows without a label, by guessed labels, where "
        "that helps.",
    )
    precision: Fraction | None = Field(
        None, description="Abstain where unsure, so that this share of the other answers is right."
    )
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
