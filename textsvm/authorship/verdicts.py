"""From a method's finding, and the other opinions, to a verdict on each disputed text."""

import numpy as np

from textsvm.authorship.attribution_results import Attribution, DecidingWord, Verdict
from textsvm.authorship.case import Case, Finding, Opinion
from textsvm.authorship.likeness import unlikeness
from textsvm.authorship.study import Study, whole_words

SHORTEST = 500  # words
#: A text's strangeness is its unlikeness in standard deviations, plus this many for the whole of
#: the score that it lacks beside the leader's own works.
_FOR_LACK_OF_SCORE = 3.0
_DOUBTFUL, _UNUSUAL, _STRANGE, _FOREIGN = 1.0, 1.75, 3.5, 6.0
_FAINT = 0.6


def judge(case: Case, finding: Finding, opinions: list[Opinion]) -> list[Attribution]:
    study = case.study
    ranking = np.argsort(-finding.scores, axis=1, kind="stable")
    distances = unlikeness(study, case.samples, ranking[:, 0])
    deciding_words = _deciding_words(study, finding, ranking)
    votes = [vote for o in opinions for comparison in o.comparisons for vote in comparison.votes]
    first_votes = {vote.text: vote for vote in reversed(votes)}
    attributions = []
    for i, (first, second) in enumerate(ranking[:, :2]):
        methods = {o.method: o.authors[i] for o in opinions if i in o.authors}
        unlike = None if distances is None else float(distances[i])
        verdict, reasons = _verdict(study, finding, i, methods, unlike)
        probabilities = finding.probabilities
        attributions.append(
            Attribution(
                id=study.ids[study.known + i],
                author=study.authors[first],
                verdict=verdict,
                reasons=reasons,
                runner_up=study.authors[second],
                margin=float(finding.scores[i, first] - finding.scores[i, second]),
                probability=None if probabilities is None else float(probabilities[i]),
                unlikeness=unlike,
                length=whole_words(study.lengths[study.known + i]),
                scores=dict(zip(study.authors, finding.scores[i].tolist(), strict=True)),
                methods=methods,
                deciding_words=deciding_words[i],
                vote=first_votes.get(i),
            )
        )
    return attributions


def _verdict(
    study: Study, finding: Finding, i: int, methods: dict[str, str], unlike: float | None
) -> tuple[Verdict, list[str]]:
    """The verdict on disputed text `i`, and the reasons why it is not `supported`."""
    text, leader = study.known + i, finding.scores[i].argmax()
    author, reasons = study.authors[leader], []
    if study.lengths[text] < SHORTEST:
        reasons.append(f"it is short, at {study.lengths[text]:.0f} words")
    if text in study.excerpts:
        reasons.append(f"it is part of the known text {study.excerpts[text]}")
    if study.work_counts[leader] < 2:
        reasons.append("reliability cannot be measured for an author with one work")
    elif not finding.chance.beaten:
        reasons.append("the evidence is no better than chance")
    reasons += [f"{method} says {other}" for method, other in methods.items() if other != author]
    if finding.chance.beaten:
        reasons += finding.doubts[i]
    if unlike is not None and study.lengths[text] >= SHORTEST:
        level = None if finding.levels is None else float(finding.levels[i])
        strangeness = unlike + (0 if level is None else _FOR_LACK_OF_SCORE * (1 - level))
        # A low score alone may only mean that the text lies between two candidates.
        faint = level is None or level < _FAINT
        if unlike > _FOREIGN or (faint and unlike > _UNUSUAL and strangeness > _STRANGE):
            return "none_of_these", [f"it is unlike even the closest candidate, {author}"]
        if unlike > _UNUSUAL or (level is not None and strangeness > _DOUBTFUL):
            reasons.append(f"it is less like {author} than the known works are")
    return "weak" if reasons else "supported", reasons


def _deciding_words(
    study: Study, finding: Finding, ranking: np.ndarray
) -> list[list[DecidingWord]]:
    """For each disputed text, the words that pull hardest from the runner-up to the leader."""
    rates, values = study.author_means(study.rates), study.author_means(finding.word_values)
    found = []
    for text, (first, second) in zip(study.disputed, ranking[:, :2], strict=True):
        pulls = finding.word_weights[first] - finding.word_weights[second]
        pulls *= finding.word_values[text] - (values[first] + values[second]) / 2
        words = [
            DecidingWord(
                word=study.words[word],
                rate=float(study.rates[text, word]),
                author_rate=float(rates[first, word]),
                runner_up_rate=float(rates[second, word]),
            )
            for word in np.argsort(-pulls, kind="stable")[:5]
            if pulls[word] > 0
        ]
        found.append(words)
    return found
