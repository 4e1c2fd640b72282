"""From a method's finding, and the other opinions, to a verdict on each disputed text."""

from dataclasses import asdict

import numpy as np

from textsvm.authorship.comparisons import Record
from textsvm.authorship.evidence import Finding, balanced_accuracy
from textsvm.authorship.study import Study

SHORTEST = 500  # words
#: Planes give no probabilities, so the method as a whole must be at least this accurate.
_RELIABLE = 0.8
#: A text's strangeness is its unlikeness in standard deviations, plus this many for the whole of
#: the score that it lacks beside the leader's own works.
_FOR_LACK_OF_SCORE = 3.0
_DOUBTFUL, _UNUSUAL, _STRANGE, _FOREIGN = 1.0, 1.75, 3.5, 6.0
_FAINT = 0.6


def describe_record(study: Study, finding: Finding, folds: np.ndarray) -> Record:
    """How the method did on held-out works. An author's only work cannot count."""
    measurable, right = study.work_counts > 1, finding.held_out == study.author_of
    counted = measurable[study.author_of]
    balanced = balanced_accuracy(study.author_of, finding.held_out, measurable)
    return {
        "folds": len(np.unique(folds)),
        "texts": int(counted.sum()),
        "right": int(right[counted].sum()),
        "accuracy": float(right[counted].mean()) if counted.any() else None,
        "balanced_accuracy": balanced if counted.any() else None,
        "chance": asdict(finding.chance),
        "better_than_chance": finding.chance.beaten,
        "mistakes": [
            {
                "id": study.ids[text],
                "author": study.authors[study.author_of[text]],
                "taken_for": study.authors[finding.held_out[text]],
            }
            for text in np.flatnonzero(counted & ~right)
        ],
    }


def describe_authors(study: Study, finding: Finding) -> list[Record]:
    records = []
    for author, (name, works) in enumerate(zip(study.authors, study.work_counts, strict=True)):
        own = np.flatnonzero(study.author_of == author)
        records.append(
            {
                "author": name,
                "texts": len(own),
                "works": int(works),
                "words": _words(study.lengths[own].sum()),
                "recall": float((finding.held_out[own] == author).mean()) if works > 1 else None,
            }
        )
    return records


def _words(length: float) -> int | None:
    return int(length) if np.isfinite(length) else None


def judge(
    study: Study,
    finding: Finding,
    record: Record,
    opinions: list[dict[str, str]],
    unlikeness: np.ndarray | None,
) -> list[Record]:
    """An attribution for each disputed text. `opinions` has each text's author by method."""
    rates, values = study.author_means(study.rates), study.author_means(finding.word_values)
    works, attributions = study.work_counts, []
    for i, scores in enumerate(finding.scores):
        text, (first, second) = study.known + i, np.argsort(-scores, kind="stable")[:2]
        author = study.authors[first]
        unlike = None if unlikeness is None else float(unlikeness[i])
        level = None if finding.levels is None else float(finding.levels[i])
        reasons = _doubts(study, text, record, works[first])
        reasons += [f"{m} says {other}" for m, other in opinions[i].items() if other != author]
        if record["better_than_chance"] and finding.doubts[i]:
            reasons.append(str(finding.doubts[i]))
        strange = _strangeness(unlike, level) if study.lengths[text] >= SHORTEST else None
        if strange == "weak":
            reasons.append(f"it is less like {author} than the known works are")
        elif strange:
            reasons = [f"it is unlike even the closest candidate, {author}"]
        pulls = finding.word_weights[first] - finding.word_weights[second]
        pulls *= finding.word_values[text] - (values[first] + values[second]) / 2
        attributions.append(
            {
                "id": study.ids[text],
                "author": author,
                "verdict": strange or ("weak" if reasons else "supported"),
                "reasons": reasons,
                "runner_up": study.authors[second],
                "margin": float(scores[first] - scores[second]),
                "probability": None
                if finding.probabilities is None
                else float(finding.probabilities[i]),
                "unlikeness": unlike,
                "length": _words(study.lengths[text]),
                "scores": dict(zip(study.authors, scores.tolist(), strict=True)),
                "methods": opinions[i],
                "deciding_words": [
                    {
                        "word": study.words[word],
                        "rate": float(study.rates[text, word]),
                        "author_rate": float(rates[first, word]),
                        "runner_up_rate": float(rates[second, word]),
                    }
                    for word in np.argsort(-pulls, kind="stable")[:5]
                    if pulls[word] > 0
                ],
            }
        )
    return attributions


def _doubts(study: Study, text: int, record: Record, works: int) -> list[str]:
    """What weakens a verdict, however clear the lead. `works` are those of the leader."""
    doubts = []
    if study.lengths[text] < SHORTEST:
        doubts.append(f"it is short, at {study.lengths[text]:.0f} words")
    if text in study.excerpts:
        doubts.append(f"it is part of the known text {study.excerpts[text]}")
    if works < 2:
        doubts.append("reliability cannot be measured for an author with one work")
    elif not record["better_than_chance"]:
        doubts.append("the evidence is no better than chance")
    elif record["method"] != "svm" and record["balanced_accuracy"] < _RELIABLE:
        doubts.append("the method is often wrong about held-out works")
    return doubts


def _strangeness(unlikeness: float | None, level: float | None) -> str | None:
    """The verdict that a text's distance from its leader forces, if any."""
    if unlikeness is None:
        return None
    strangeness = unlikeness + (0 if level is None else _FOR_LACK_OF_SCORE * (1 - level))
    # A low score alone may only mean that the text lies between two candidates.
    faint = level is None or level < _FAINT
    if unlikeness > _FOREIGN or (faint and unlikeness > _UNUSUAL and strangeness > _STRANGE):
        return "none_of_these"
    doubtful = level is not None and strangeness > _DOUBTFUL
    return "weak" if doubtful or unlikeness > _UNUSUAL else None
