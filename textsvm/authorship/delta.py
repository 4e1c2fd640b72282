"""Cosine Delta: the nearest author, by the angle between z-scores of word rates."""

import numpy as np

from textsvm.authorship.case import Case, Finding, Opinion, opinion_from_scores
from textsvm.authorship.study import FREQUENT_WORDS
from textsvm.svm.planes.sparse_svm import standardize


class CosineDelta:
    """Compares a text with each author's mean, as the nearest text would favour the prolific."""

    def opinion(self, case: Case, finding: Finding) -> Opinion:
        study = case.study
        rates = study.rates[:, study.most_frequent(np.arange(study.known), FREQUENT_WORDS)]
        known, mean, spread = standardize(rates[: study.known])
        profiles = study.author_means(known)
        norms = np.maximum(np.linalg.norm(profiles, axis=1), 1e-12)
        similarities = (rates[study.known :] - mean) / spread @ profiles.T / norms
        return opinion_from_scores("delta", study, similarities)
