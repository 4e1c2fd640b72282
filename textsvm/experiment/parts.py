"""An experiment's documents: read once, and split into the parts that it needs."""

import hashlib
from dataclasses import dataclass

import numpy as np
import orjson

from textsvm.categorize.dataset import Dataset, read_training
from textsvm.categorize.splits import split_off_test
from textsvm.config import Settings
from textsvm.errors import ConfigError


def digest(dataset: Dataset) -> str:
    """A hash of the documents' words and labels, whatever the form of their file."""
    hasher = hashlib.sha256(orjson.dumps(dataset.labels))
    for array in (dataset.fingerprints, dataset.targets.indptr, dataset.targets.indices):
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:32]


@dataclass(frozen=True)
class Parts:
    train: Dataset
    validation: Dataset | None
    #: None under cross-validation.
    test: Dataset | None
    #: How the test documents were chosen, in words.
    split: str

    def _present(self) -> dict[str, Dataset]:
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: part for name, part in parts.items() if part is not None}

    def digests(self) -> dict[str, str]:
        return {name: digest(part) for name, part in self._present().items()}

    def notices(self) -> list[str]:
        return [notice for part in self._present().values() for notice in part.notices]


def read_parts(settings: Settings, folds: int | None = None) -> Parts:
    """Read the config's data. Without `data.test`, hold some out, unless there are `folds`."""
    data = settings.data
    if data.train is None:
        raise ConfigError(
            f"{settings.name}: there are no documents to learn from. "
            "Set data.train in the config, or add --set data.train=FILE."
        )
    train, validation = read_training(data.train, settings)
    test = train.read_alike(data.test, settings) if data.test else None
    if test is not None:
        split = "the given test set"
    elif folds:
        split = f"{folds}-fold cross-validation"
    else:
        train, test = split_off_test(train, data.holdout, settings.seed)
        which = "a stratified" if train.dates is None else "the newest"
        split = f"{which} {len(test) / (len(train) + len(test)):.0%} of the data, held out"
    return Parts(train, validation, test, split)
