"""Each category's own terms: which it keeps, and how much it scales them.

Both rest on a term's 2 x 2 table against the category: of `total` documents, `size` have the
label, `df` have the term, and `both` have both.
"""

from dataclasses import dataclass

import numpy as np

from textsvm.config.text_settings import SelectSettings, WeightingSettings
from textsvm.features.weighting import document_frequencies
from textsvm.numerics.rows import Rows
from textsvm.svm.problem import View


def mutual_information(both: np.ndarray, df: np.ndarray, size: int, total: int) -> np.ndarray:
    """Between a term's presence and the label, in nats."""

    def x_log_x(*counts: np.ndarray | int) -> np.ndarray:
        return np.asarray(sum(count * np.log(np.maximum(count, 1)) for count in counts))

    cells = x_log_x(both, df - both, size - both, total - size - df + both)
    return (cells - x_log_x(df, total - df) - x_log_x(size, total - size) + x_log_x(total)) / total


def chi2(both: np.ndarray, df: np.ndarray, size: int, total: int) -> np.ndarray:
    """Pearson's statistic for the table."""
    df = df.astype(np.float64)
    spread = df * (total - df) * size * (total - size)
    return total * (both * float(total) - df * size) ** 2 / np.maximum(spread, 1)


def relevance(both: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Relevance frequency (Lan et al. 2009): high for a term that is mostly the label's."""
    inside = both.astype(np.float32)
    return np.log2(2 + inside / np.maximum(df.astype(np.float32) - inside, 1))


def log_ratio(both: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The size of the naive Bayes log ratio (Wang and Manning 2012), with add-one smoothing."""
    inside, outside = both.astype(np.float32), (df - both).astype(np.float32)
    terms = np.count_nonzero(df)
    balance = np.float32((terms + df.sum() - both.sum() + 1) / (terms + both.sum() + 1))
    return np.abs(np.log((inside + 1) / (outside + 1) * balance))


_SCORES = {"mutual_information": mutual_information, "chi2": chi2}
_SCALES = {"relevance": relevance, "log_ratio": log_ratio}


@dataclass(frozen=True)
class TermChooser:
    """Gives a label's view from counts alone."""

    total: int
    df: np.ndarray
    #: The columns in use, by falling frequency. Needed only where terms are selected.
    by_frequency: np.ndarray
    select: SelectSettings
    scale: str

    def view(self, both: np.ndarray, size: int) -> View:
        df = self.df
        if self.select.k == "all":
            columns = np.arange(len(df), dtype=np.uint32)
        else:
            columns = self._best(both, size, self.select.k)
        if self.scale == "none":
            return View(columns, np.ones(len(columns), np.float32))
        scale = _SCALES[self.scale](both, df)
        return View(columns, scale if self.select.k == "all" else scale[columns])

    def _best(self, both: np.ndarray, size: int, k: int) -> np.ndarray:
        """The k terms that score highest. A tie goes to the term that the corpus used first."""
        present = np.flatnonzero(both != 0)
        # Among terms that the label never has, the more frequent always scores higher. So only
        # the k most frequent of those need a score.
        frequent = self.by_frequency[: k + len(present)]
        terms = np.concatenate([present, frequent[both[frequent] == 0][:k]])
        score = _SCORES[self.select.method](both[terms], self.df[terms], size, self.total)
        if len(terms) > k:
            close = score >= np.partition(score, -k)[-k]
            terms = terms[close][np.lexsort((terms[close], -score[close]))[:k]]
        return np.sort(terms).astype(np.uint32)


@dataclass(frozen=True)
class Viewer:
    """Gives a label's view from the numbers of its documents."""

    rows: Rows
    chooser: TermChooser

    def __call__(self, positives: np.ndarray) -> View:
        return self.chooser.view(document_frequencies(self.rows, positives), len(positives))


def viewer(rows: Rows, select: SelectSettings, weighting: WeightingSettings) -> Viewer | None:
    """None where every label sees all the columns as they are."""
    df = document_frequencies(rows, np.arange(rows.height))
    chooser = term_chooser(df, rows.height, select, weighting)
    return Viewer(rows, chooser) if chooser else None


def term_chooser(
    df: np.ndarray, total: int, select: SelectSettings, weighting: WeightingSettings
) -> TermChooser | None:
    if select.k == "all" and weighting.scale == "none":
        return None
    used = np.flatnonzero(df) if select.k != "all" else np.arange(0)
    by_frequency = used[np.argsort(-df[used], kind="stable")]
    return TermChooser(total, df, by_frequency, select, weighting.scale)
