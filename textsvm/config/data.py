"""Where the documents are, and how to read them."""

from pydantic import Field

from textsvm.config.section import Fraction, Section


class DataSettings(Section):
    train: str | None = Field(None, description="The labelled documents to learn from.")
    test: str | None = Field(None, description="The labelled documents to measure on.")
    validation: str | None = Field(
        None, description="Labelled documents that stand in for folds in every choice."
    )
    holdout: Fraction = Field(
        0.25, description="The share of `train` to measure on when there is no `test`."
    )
    known: str | None = Field(None, description="Attribution: texts of known authorship.")
    disputed: str | None = Field(None, description="Attribution: the texts to attribute.")
