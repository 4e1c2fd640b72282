"""Training sets of growing size, for learning curves."""

import numpy as np

from textsvm.numerics.rows import Rows


def stratified_order(targets: Rows, seed: int) -> np.ndarray:
    """The documents' numbers in a random order of which every beginning is a stratified sample.

    So a smaller sample lies within each larger one. A document with several labels counts for
    its rarest, and those with none make a stratum of their own.
    """
    random = np.random.default_rng(seed)
    by_rarity = np.argsort(np.bincount(targets.indices, minlength=targets.width), kind="stable")
    owners = np.repeat(np.arange(targets.height), np.diff(targets.indptr))
    stratum = np.full(targets.height, targets.width)
    np.minimum.at(stratum, owners, np.argsort(by_rarity)[targets.indices])

    # The n documents of a stratum are shuffled, and laid at steps of 1 / n from a random start.
    shuffled = np.lexsort((random.random(targets.height), stratum))
    strata, sizes = stratum[shuffled], np.bincount(stratum)
    rank_in_stratum = np.arange(targets.height) - np.searchsorted(strata, strata)
    position = (rank_in_stratum + random.random(len(sizes))[strata]) / sizes[strata]
    return shuffled[np.argsort(position)]
