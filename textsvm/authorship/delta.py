"""Cosine Delta: the nearest author, by the angle between z-scores of word rates.

A text is compared with each author's mean. The nearest single text would too often belong to
whoever has the most.
"""

import numpy as np

from textsvm.authorship.study import FREQUENT_WORDS, Study
from textsvm.svm.planes.sparse_svm import standardize


def cosine_delta(study: Study) -> np.ndarray:
    """The author that Cosine Delta names for each disputed text."""
    rates = study.rates[:, study.most_frequent(np.arange(study.known), FREQUENT_WORDS)]
    known, mean, spread = standardize(rates[: study.known])
    profiles = study.author_means(known)
    norms = np.maximum(np.linalg.norm(profiles, axis=1), 1e-12)
    return ((rates[study.known :] - mean) / spread @ profiles.T / norms).argmax(axis=1)
