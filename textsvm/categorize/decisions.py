"""From scores to labels, and learning the thresholds that do it."""

from dataclasses import dataclass

import numpy as np

#: The thresholds that are tried, in units of a typical score.
_GRID = np.linspace(-1.2, 0.6, 91)
#: How far a label's own best threshold is expected to lie from the shared line, in those units.
_SPREAD = 0.05
#: The `Rule.rivalry` of relative thresholds.
RIVALRY = 0.1


@dataclass(frozen=True)
class Rule:
    """Single-label data takes the highest score; multi-label data, each one above its threshold."""

    multilabel: bool
    thresholds: np.ndarray  # float32
    at_least_one: bool = False
    #: How far all thresholds follow a document's best score. One that is plainly about one thing
    #: is seldom about a second, and one that matches nothing well deserves a lower bar.
    rivalry: float = 0.0

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """How far each score is above its threshold."""
        if self.rivalry:
            scores = scores - self.rivalry * (scores.max(axis=1, keepdims=True) - 1)
        return scores - self.thresholds

    def decide(self, scores: np.ndarray) -> np.ndarray:
        margins = self.margins(scores)
        chosen = margins > 0 if self.multilabel else np.zeros(scores.shape, bool)
        if self.at_least_one or not self.multilabel:
            chosen[np.arange(len(scores)), margins.argmax(axis=1)] = True
        return chosen


def tune_thresholds(
    scores: np.ndarray, truth: np.ndarray, sizes: np.ndarray, at_least_one: bool
) -> np.ndarray:
    """Thresholds for the best micro plus macro F1, from scores of documents that were held out.

    A rare label has too few documents to place its own threshold. So all labels share a line,
    over the logarithm of their sizes, and a label leaves it only as far as its evidence warrants.
    """
    unit = float(np.median(np.abs(scores[:: 1 + len(scores) // 500]))) or 1.0
    places = np.ceil((scores / unit - np.float32(_GRID[0])) / np.float32(_GRID[1] - _GRID[0]))
    places = places.clip(0, len(_GRID)).astype(np.int32)
    thresholds = unit * _fit(places, truth, sizes)
    if at_least_one:
        # A document's best label is given whatever the thresholds are.
        places[np.arange(len(scores)), (scores - thresholds).argmax(axis=1)] = len(_GRID)
        thresholds = unit * _fit(places, truth, sizes)
    return thresholds.astype(np.float32)


def _fit(places: np.ndarray, truth: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`places` holds, for each score, how many points of the grid lie below it."""
    labels, positives = np.arange(len(sizes)), np.count_nonzero(truth, axis=0)
    if not positives.any():
        return np.zeros(len(sizes))
    cells = places + labels.astype(np.int32) * (len(_GRID) + 1)
    hits, given = (_above(part, len(sizes)) for part in (cells[truth], cells[places > 0]))
    f1 = 2 * hits / np.maximum(given + positives[:, None], 1e-9)

    rank = np.log(np.maximum(sizes, 1)) / np.log(max(sizes.max(), 2))
    ends = np.arange(0, len(_GRID), 2)
    rarest, commonest = (each.reshape(-1, 1) for each in np.meshgrid(ends, ends))
    lines = np.rint(rarest + (commonest - rarest) * rank).astype(np.int64)
    micro = 2 * hits[labels, lines].sum(1) / (given[labels, lines].sum(1) + positives.sum())
    quality = micro + f1[labels, lines][:, positives > 0].mean(axis=1)
    # The mean of the nearly best lines is steadier than the best, and lies midway on a plateau.
    belief = np.exp((quality - quality.max()) / 0.003)
    shared = belief @ _GRID[lines] / belief.sum()

    evidence = positives[:, None] * (f1 - f1.max(axis=1, keepdims=True))
    log_belief = evidence - ((_GRID - shared[:, None]) / _SPREAD) ** 2 / 2
    belief = np.exp(log_belief - log_belief.max(axis=1, keepdims=True))
    return belief @ _GRID / belief.sum(axis=1)


def _above(cells: np.ndarray, labels: int) -> np.ndarray:
    """For each label and point of the grid, how many scores lie above it, slightly blurred."""
    counts = np.bincount(cells, minlength=labels * (len(_GRID) + 1)).reshape(labels, -1)
    above = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
    padded = np.pad(above, ((0, 0), (2, 2)), mode="edge")
    return (
        np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1) @ np.array([1, 2, 3, 2, 1]) / 9
    )
