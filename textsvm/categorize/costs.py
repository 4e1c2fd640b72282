"""The memory and work that training will take, estimated before any term is counted."""

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.splits import MOST_SCORES, ValidationPlan
from textsvm.config import Settings
from textsvm.runtime import memory
from textsvm.runtime.parallel import thread_count
from textsvm.svm.linear.linear_svm import MAX_WEIGHTS


def require_memory(dataset: Dataset, settings: Settings) -> None:
    """Refuse training that cannot fit."""
    labels, entries = len(dataset.labels), _entries(dataset, settings)
    # An entry has a column and a value, of four bytes each, once as a count and once weighted.
    matrices = 16 * entries
    if settings.weighting.scale != "none":  # Each label in training has its own scaled values.
        matrices += 4 * entries * min(thread_count(), labels)
    # Weights have eight bytes too: label by label, stacked, and turned round for scoring.
    weights = 24 * min(labels * _weights_per_label(dataset, settings), MAX_WEIGHTS)
    # Held-out scores are kept for the best trial and the current one, with their margins.
    scores = (
        0 if settings.validation.folds == "none" else 16 * min(len(dataset) * labels, MOST_SCORES)
    )
    memory.require(
        matrices + weights + scores,
        f"Training on {len(dataset):,} documents and {labels:,} labels",
        "Use shorter text.ngrams, no text.char_ngrams, no weighting.scale, a smaller select.k, "
        "or fewer documents.",
    )


def validation_cost(plan: ValidationPlan, settings: Settings, dense_columns: int = 0) -> float:
    """The work of validating one candidate, in billions of matrix entries times labels."""
    dataset = plan.dataset
    fits = sum(len(split.training) for split in plan.splits) / len(dataset) or 1
    # Counting and weighting cost about as much as ten labels, and a document as ten entries.
    entries = _entries(dataset, settings) + (10 + dense_columns) * len(dataset)
    return entries * (fits * len(dataset.labels) + 10) / 1e9


def _entries(dataset: Dataset, settings: Settings) -> float:
    if vectors := dataset.documents.vectors:
        return len(vectors.data)
    # A word starts a term of each length, and often repeats within its document.
    return 0.6 * len(dataset.documents.tokens(settings.text).stream) * _terms_per_word(settings)


def _weights_per_label(dataset: Dataset, settings: Settings) -> float:
    if vectors := dataset.documents.vectors:
        return min(vectors.width, len(vectors.data))
    terms = len(dataset.documents.tokens(settings.text).words) * _terms_per_word(settings)
    return terms if settings.select.k == "all" else min(terms, settings.select.k)


def _terms_per_word(settings: Settings) -> int:
    def lengths(sizes: tuple[int, int] | None) -> int:
        return sizes[1] - sizes[0] + 1 if sizes else 0

    return lengths(settings.text.ngrams) + 5 * lengths(settings.text.char_ngrams)
