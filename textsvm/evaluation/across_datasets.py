"""Comparing methods over several data sets, after Demšar (2006).

`scores` has a row for each data set and a column for each method. Higher is better.
"""

import numpy as np
from scipy import stats

SHUFFLES = 9999
#: Measures that agree to this many decimals differ only by rounding, and are tied.
_DECIMALS = 10


def ranks(scores: np.ndarray) -> np.ndarray:
    """On each data set, 1 for the best method. Tied methods share their ranks."""
    return stats.rankdata(-scores.round(_DECIMALS), axis=1)


def friedman_test(scores: np.ndarray, seed: int = 0) -> float:
    """The p-value for the mean ranks lying this far apart, were all methods equally good.

    The ranks on each data set are shuffled, since the usual chi-squared approximation needs more
    data sets and methods than most studies have.
    """
    observed = ranks(scores)
    random, rank_sums = np.random.default_rng(seed), np.zeros((SHUFFLES, scores.shape[1]))
    for row in observed:
        rank_sums += random.permuted(np.tile(row, (SHUFFLES, 1)), axis=1)
    as_far = (rank_sums**2).sum(axis=1) >= (observed.sum(axis=0) ** 2).sum()
    return float((1 + as_far.sum()) / (1 + SHUFFLES))


def wilcoxon_test(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided signed-rank test of two methods' scores on the same data sets."""
    differences = (first - second).round(_DECIMALS)
    differences = differences[differences != 0]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
