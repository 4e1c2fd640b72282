"""Planes on a few words between two authors, their vote, and how they stand up to tests."""

from dataclasses import dataclass, replace

import numpy as np

from textsvm.authorship.evidence import Chance, Finding, shuffled
from textsvm.authorship.study import Study, published_words
from textsvm.config.attribution_settings import AttributionSettings
from textsvm.errors import ConfigError, suggest
from textsvm.runtime.parallel import threaded
from textsvm.svm.planes.hyperplane import RANDOM_STARTS, Plane
from textsvm.svm.planes.separation import separable
from textsvm.svm.planes.sparse_svm import SparseFit, fit_sparse, standardize

#: The least share of the planes for a verdict to be supported.
MAJORITY = 0.8
#: By the size of the sets searched. Larger ones, and linear programs, are slow to repeat.
_SHUFFLES, _FEWEST_SHUFFLES = {1: 99, 2: 39, 3: 39}, 19
#: After so many shuffles have done as well, more cannot change the conclusion.
_ENOUGH_MATCHES = 10


@dataclass(frozen=True)
class Contest:
    """Two authors, the first above the planes, and how to find planes between them."""

    study: Study
    pair: tuple[int, int]
    method: str
    settings: AttributionSettings
    seed: int
    #: Texts and words that play no part.
    held_out: tuple[int, ...] = ()
    banned: tuple[int, ...] = ()
    starts: int = RANDOM_STARTS

    @property
    def rows(self) -> np.ndarray:
        return np.setdiff1d(np.flatnonzero(np.isin(self.study.author_of, self.pair)), self.held_out)

    @property
    def signs(self) -> np.ndarray:
        return np.where(self.study.author_of[self.rows] == self.pair[0], 1.0, -1.0)

    @property
    def columns(self) -> np.ndarray:
        allowed = self.study.allowed
        if isinstance(allowed, int):
            allowed = self.study.most_frequent(self.rows, allowed)
        return np.setdiff1d(allowed, self.banned)

    def fit(self, signs: np.ndarray | None = None) -> SparseFit:
        """The planes, over the study's columns. `signs` stand in for the true authors."""
        rows, columns, settings = self.rows, self.columns, self.settings
        fit = fit_sparse(
            self.study.rates[np.ix_(rows, columns)],
            self.signs if signs is None else signs,
            self.method,
            nu=None if settings.nu == "auto" else settings.nu,
            largest=settings.max_words,
            standardized=settings.standardize,
            groups=self.study.work_of[rows],
            starts=self.starts,
            seed=self.seed,
        )
        return fit._replace(planes=[p._replace(columns=columns[p.columns]) for p in fit.planes])

    def errors(self, plane: Plane, signs: np.ndarray | None = None) -> int:
        signs = self.signs if signs is None else signs
        return int((signs * plane.scores(self.study.rates[self.rows]) <= 0).sum())

    def chance(self, fit: SparseFit) -> Chance:
        """How often shuffled authors get a plane with no more words and no more errors."""
        rows, best = self.rows, fit.planes[0]
        size, errors = len(best.columns), self.errors(best)
        Z = standardize(self.study.rates[np.ix_(rows, self.columns)])[0]
        fixed = self.settings.model_copy(update={"nu": fit.nu})
        same = replace(self, method=fit.method, settings=fixed)

        def as_well(signs: np.ndarray) -> bool:
            if fit.method == "exact":
                return separable(Z, signs, size)
            plane = same.fit(signs).planes[0]
            return len(plane.columns) <= size and self.errors(plane, signs) <= errors

        count = _SHUFFLES.get(size, _FEWEST_SHUFFLES) if fit.method == "exact" else _FEWEST_SHUFFLES
        chance = Chance(0, 0)
        shuffles = shuffled(self.signs, self.study.work_of[rows], count, self.seed)
        for match in threaded(as_well, shuffles):
            chance = Chance(chance.shuffles + 1, chance.as_well + match)
            if chance.as_well == _ENOUGH_MATCHES:
                break
        return chance

    def weights(self, fit: SparseFit) -> tuple[np.ndarray, np.ndarray]:
        """The planes as (words, planes) and biases, scaled to give standard deviations."""
        weights = np.zeros((len(self.study.words), len(fit.planes)))
        for column, plane in zip(weights.T, fit.planes, strict=True):
            column[plane.columns] = plane.weights
        norms = np.sqrt(self.study.rates[self.rows].var(axis=0) @ weights**2)
        norms[norms == 0] = 1
        return weights / norms, np.array([plane.bias for plane in fit.planes]) / norms

    def distances(self, fit: SparseFit, rates: np.ndarray) -> np.ndarray:
        """How far above each plane each text lies, in standard deviations: (texts, planes)."""
        weights, biases = self.weights(fit)
        used = np.flatnonzero(weights.any(axis=1))
        return rates[:, used] @ weights[used] + biases


def votes_above(distances: np.ndarray) -> np.ndarray:
    """For each text, whether most planes have it above them. The widest plane breaks a tie."""
    return np.sign(distances).sum(axis=1) + np.sign(distances[:, 0]) / 2 > 0


def shared_words(fit: SparseFit) -> tuple[int, ...]:
    return tuple(sorted(set.intersection(*(set(plane.columns.tolist()) for plane in fit.planes))))


def published_plane(study: Study, settings: AttributionSettings) -> tuple[int, SparseFit]:
    """The author above the plane in the settings, and that plane."""
    published = settings.published
    assert published is not None
    if published.above not in study.authors:
        hint = suggest(published.above, study.authors)
        raise ConfigError(f"attribution.published: '{published.above}' is no candidate. {hint}")
    words = published_words(settings)
    if missing := set(words) - set(study.words):
        raise ConfigError(f"attribution.published: no known text has '{min(missing)}'. Remove it.")
    columns = np.array([study.words.index(word) for word in words])
    plane = Plane(columns, np.array(list(published.weights.values())), -published.threshold)
    return study.authors.index(published.above), SparseFit([plane], "published", None)


def plane_finding(
    contest: Contest, fit: SparseFit, folds: np.ndarray, window_rates: np.ndarray
) -> Finding:
    """Attribute by the planes' vote, and measure it in `folds`, choosing words again in each."""
    study = contest.study

    def answers(fold: int) -> np.ndarray:
        held = np.flatnonzero(folds == fold)
        rest = replace(contest, held_out=tuple(held))
        return ~votes_above(rest.distances(rest.fit(), study.rates[held]))

    held_out = np.empty(study.known, np.int64)
    for fold, found in zip(np.unique(folds), threaded(answers, np.unique(folds)), strict=True):
        held_out[folds == fold] = found
    distances = contest.distances(fit, study.rates[study.known :])
    sides = np.where(votes_above(distances), 1, -1)
    # The median plane lies on the majority's side, as the mean need not.
    leads = sides * np.maximum(np.abs(np.median(distances, axis=1)), 1e-12)
    window_leads = np.median(contest.distances(fit, window_rates), axis=1)
    scores = np.abs(fit.planes[0].scores(study.rates[study.known :]))
    doubts: list[str | None] = []
    for votes, score in zip((sides[:, None] * distances > 0).sum(axis=1), scores, strict=True):
        if len(fit.planes) == 1:
            doubts.append("it lies in the gap between the authors" if score < 1 else None)
        else:
            clear = votes >= MAJORITY * len(fit.planes)
            doubts.append(None if clear else f"only {votes} of {len(fit.planes)} planes agree")
    return Finding(
        scores=np.outer(leads, [0.5, -0.5]),
        window_scores=np.outer(window_leads, [1, -1]),
        held_out=held_out,
        chance=contest.chance(fit),
        doubts=doubts,
        word_values=study.rates,
        word_weights=np.outer([1, -1], contest.weights(fit)[0].mean(axis=1)),
    )
