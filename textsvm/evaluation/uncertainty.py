"""How far measures could move on other documents: bootstrap intervals and paired tests.

Every measure here is a function of counts that add up over documents, so a resample is one
sparse product. Beyond `UNITS` documents, random blocks of them are resampled instead. That
estimates the same spread, at a cost that does not grow with the test set.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

from textsvm.evaluation.metrics import Counts, averages, count, outcomes

UNITS = 4000
RESAMPLES = 1000
SWAPS = 9999
_AT_ONCE = 100


def _tally(truth: np.ndarray, predicted: np.ndarray, seed: int) -> csr_array:
    """A column of counts for each unit: true, given and hits by label, exact matches, documents."""
    height, width = truth.shape
    unit = np.random.default_rng(seed).permutation(height) % UNITS
    cells = outcomes(truth, predicted)
    exact = count(truth, predicted)[0].exact
    rows = [part * width + cell.labels for part, cell in enumerate(cells)]
    rows += [np.full(exact.sum(), 3 * width), np.full(height, 3 * width + 1)]
    columns = np.concatenate([*(unit[cell.documents] for cell in cells), unit[exact], unit])
    return coo_array((np.ones(len(columns)), (np.concatenate(rows), columns))).tocsr()


def _measures(totals: np.ndarray) -> dict[str, np.ndarray]:
    return {"accuracy": totals[-2] / totals[-1], **averages(Counts(*np.split(totals[:-2], 3)))}


def bootstrap_intervals(
    truth: np.ndarray, predicted: np.ndarray, seed: int = 0
) -> dict[str, tuple[float, float]]:
    """95% percentile intervals for accuracy, and micro and macro precision, recall and F1.

    Resamples lose rare labels, which shifts macro averages; each interval is shifted back.
    """
    tally = _tally(truth, predicted, seed)
    units = tally.shape[1]
    random = np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // _AT_ONCE):
        draws = random.integers(units, size=(_AT_ONCE, units))
        weights = np.column_stack([np.bincount(draw, minlength=units) for draw in draws])
        batches.append(_measures(tally @ weights))
    intervals = {}
    for name, estimate in _measures(tally.sum(axis=1)).items():
        values = np.concatenate([batch[name] for batch in batches])
        ends = np.quantile(values, [0.025, 0.975]) + (estimate - values.mean())
        intervals[name] = float(ends[0].clip(0, estimate)), float(ends[1].clip(estimate, 1))
    return intervals


def mcnemar_test(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The exact two-sided p-value for a difference in accuracy on the same documents."""
    from scipy.special import bdtr

    one, other = (count(truth, predicted)[0].exact for predicted in (first, second))
    wins, losses = np.count_nonzero(one & ~other), np.count_nonzero(other & ~one)
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def randomization_test(
    truth: np.ndarray, first: np.ndarray, second: np.ndarray, seed: int = 0
) -> dict[str, float]:
    """Two-sided p-values by measure, from swapping the two systems' answers at random."""
    one, other = _tally(truth, first, seed), _tally(truth, second, seed)
    change = other - one
    change = change[:, np.unique(change.indices)]
    totals = one.sum(axis=1)[:, None], other.sum(axis=1)[:, None]

    def gaps(moved: np.ndarray | int) -> dict[str, np.ndarray]:
        left, right = _measures(totals[0] + moved), _measures(totals[1] - moved)
        return {name: abs(left[name] - right[name]) for name in left}

    observed = gaps(0)
    as_large = dict.fromkeys(observed, 1)
    random = np.random.default_rng(seed)
    for done in range(0, SWAPS, _AT_ONCE):
        swaps = random.integers(2, size=(change.shape[1], min(_AT_ONCE, SWAPS - done)), dtype=bool)
        for name, gap in gaps(change @ swaps).items():
            as_large[name] += int(np.count_nonzero(gap >= observed[name] - 1e-12))
    return {name: times / (SWAPS + 1) for name, times in as_large.items()}


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction for making several tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.tolist()
