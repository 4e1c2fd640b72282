"""What training will take, estimated before any term is counted."""

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.validation import Plan
from textsvm.config import Settings
from textsvm.runtime import memory
from textsvm.runtime.parallel import thread_count


def require_memory(dataset: Dataset, settings: Settings) -> None:
    """Refuse training that cannot fit."""
    # Counts and vectors, and the scaled values of each label that is in training.
    copies = 2 + (thread_count() / 2 if settings.weighting.scale != "none" else 0)
    memory.require(
        8 * _entries(dataset, settings) * copies,
        f"Training on {len(dataset):,} documents",
        "Use shorter text.ngrams, no text.char_ngrams, no weighting.scale, or fewer documents.",
    )


def work(plan: Plan, settings: Settings) -> float:
    """Validating one candidate, in billions of matrix entries times labels."""
    dataset = plan.dataset
    fits = sum(len(training) for training, _ in plan.splits) / len(dataset) or 1
    # Counting and weighting cost about as much as ten labels, and a document as ten entries.
    entries = _entries(dataset, settings) + 10 * len(dataset)
    return entries * (fits * len(dataset.labels) + 10) / 1e9


def _entries(dataset: Dataset, settings: Settings) -> float:
    if dataset.numeric:
        return len(dataset.numeric.data)
    text = settings.text
    words, characters = (s[1] - s[0] + 1 if s else 0 for s in (text.ngrams, text.char_ngrams))
    # A word starts a term of each length, has about five characters, and often repeats.
    return 0.6 * len(dataset.tokens(text).stream) * (words + 5 * characters)
