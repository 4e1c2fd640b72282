"""Whether a text is like its leading candidate at all.

A classifier only looks along the lines on which the candidates differ, and an outsider must fall
somewhere on them. So this measures the distance in every direction of the commonest words, and
compares it with how far the candidates' own works lie from their other works.
"""

import numpy as np

from textsvm.authorship.samples import Samples, mean_by_text
from textsvm.authorship.study import Study

_WORDS = 70
#: The variance of the square root of a rate per 1,000, in a text of one word, by sampling alone.
_POISSON = 250.0
#: With few works, estimates lean on general values, as if those came from so many more works.
_PRIOR_WORKS, _PRIOR_SPREAD = 10, 0.08


def unlikeness(study: Study, samples: Samples | None, leaders: np.ndarray) -> np.ndarray | None:
    """How much further each disputed text is from its leader than known works are from their
    authors, in standard deviations. None if no author has two works."""
    known, usable = study.known, np.flatnonzero((study.work_counts > 1)[study.author_of])
    if not len(usable):
        return None
    columns = study.most_frequent(np.arange(known), _WORDS)
    rates, lengths = study.rates[:, columns], np.maximum(study.lengths, 1)
    sizes = lengths[:known] if samples else np.ones(known)
    counted = np.column_stack([rates[:known], np.ones(known)]) * sizes[:, None]
    by_author, by_work = (_totals(counted, groups) for groups in (study.author_of, study.work_of))
    others = by_author[study.author_of[usable]] - by_work[study.work_of[usable]]
    rest = np.vstack([others, by_author[leaders]])

    rows = np.concatenate([usable, np.arange(known, len(rates))])
    floor = 375 / lengths[rows, None]  # Anscombe's 3/8 of a count.
    squares = (np.sqrt(rates[rows] + floor) - np.sqrt(rest[:, :-1] / rest[:, -1:] + floor)) ** 2
    noise = np.zeros_like(squares)
    if samples:
        noise = np.outer(1 / lengths[rows] + 1 / rest[:, -1], _burstiness(study, samples, columns))

    # What sampling does not explain is each word's drift from work to work.
    count, excess = len(usable), (squares - noise)[: len(usable)]
    totals = np.maximum(excess.sum(axis=0), 0)
    totals += _PRIOR_WORKS * totals.mean() / count
    drift = np.vstack([np.maximum(totals - excess, 0), np.tile(totals, (len(leaders), 1))])
    variance = noise + drift / (count + _PRIOR_WORKS) + 1e-9
    distances = np.log(np.sqrt(squares / variance).mean(axis=1) + 1e-9)
    own = distances[:count]
    spread = np.sqrt((count * own.var() + 3 * _PRIOR_SPREAD**2) / (count + 3))
    return (distances[count:] - own.mean()) / spread


def _totals(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    totals = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(totals, groups, rows)
    return totals


def _burstiness(study: Study, samples: Samples, columns: np.ndarray) -> np.ndarray:
    """Each word's variance within a text, on the scale of `_POISSON`: `she` comes in chapters."""
    roots = np.sqrt(samples.rates(study.word_numbers[columns]))
    deviations = roots - mean_by_text(roots, samples.text_of)[samples.text_of]
    squares = samples.lengths @ deviations**2
    freedom = len(roots) - study.known
    return (squares + _PRIOR_WORKS * _POISSON) / (freedom + _PRIOR_WORKS)
