"""Learning from the rows that have no label yet."""

from dataclasses import dataclass

from textsvm.categorize.candidates import Validated
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.meaning_choice import MeaningChoice
from textsvm.categorize.splits import ValidationPlan
from textsvm.categorize.summary import SelfTrainingSummary
from textsvm.config import Settings


@dataclass(frozen=True)
class SelfTrained:
    #: What the words are to be fitted on: the labelled documents, then any with guessed labels.
    dataset: Dataset
    meaning: MeaningChoice
    #: Of labelled documents only.
    validated: Validated | None
    #: None if no unlabelled rows were looked at.
    summary: SelfTrainingSummary | None = None


def self_train(
    dataset: Dataset,
    settings: Settings,
    plan: ValidationPlan | None,
    meaning: MeaningChoice,
    validated: Validated | None,
) -> SelfTrained:
    return SelfTrained(dataset, meaning, validated)
