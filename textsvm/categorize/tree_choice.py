"""When label trees take the place of one SVM for each label."""

from textsvm.categorize.dataset import Dataset
from textsvm.config import Settings, override
from textsvm.errors import ConfigError

#: Under `model.trees: auto`, more labels than this get this many trees.
MANY_LABELS, USUAL_TREES = 1000, 4


def tree_count(dataset: Dataset, settings: Settings) -> int:
    """How many trees these settings mean for this dataset. 0 means an SVM for each label."""
    asked = settings.model.trees
    obstacle = _needs_every_score(dataset, settings)
    if asked == "auto":
        suits = settings.model.is_usual_svm and not obstacle
        return USUAL_TREES if suits and len(dataset.labels) > MANY_LABELS else 0
    if asked and obstacle:
        raise ConfigError(
            f"model.trees: trees score only each document's best labels, and {obstacle} needs a "
            "score for every label. Set model.trees to 0."
        )
    return asked


def with_trees(settings: Settings, trees: int) -> Settings:
    """The settings as they then apply. Trees see all terms, unscaled, and add no meaning."""
    if not trees:
        return settings
    changes = {"select.k": "all", "weighting.scale": "none", "meaning.encoder": "none"}
    return override(settings, {"model.trees": trees, **changes})


def _needs_every_score(dataset: Dataset, settings: Settings) -> str | None:
    meaning = settings.meaning
    asks_for_meaning = (
        meaning.encoder != "none" and (meaning.encoder, meaning.share) != ("auto",) * 2
    )
    if asks_for_meaning or dataset.documents.embeddings is not None:
        return "meaning"
    if dataset.levels and len(dataset.levels.chains) > 1:
        return "one answer for each label column"
    return None
