"""The audit of a pool's labels: doubtful rows, copies that disagree, and labels that blur."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from textsvm.corpus.messages import quoted, some
from textsvm.labelling.doubts import DOUBTFUL, LabelDoubts
from textsvm.labelling.pool import Pool

#: Two labels cannot be told apart if this share of their documents is taken for the other.
_CONFUSED_SHARE, _FEWEST_CONFUSED = 0.2, 4


@dataclass(frozen=True)
class Doubt:
    row: int
    id: str
    labels: tuple[str, ...]
    #: What the labels more likely are or, where they seem right, the runner-up.
    likelier: tuple[str, ...]
    #: That the labels are wrong.
    probability: float
    reason: str

    @property
    def doubtful(self) -> bool:
        return self.probability > DOUBTFUL


@dataclass(frozen=True)
class DisagreeingCopies:
    """Rows with the same text. The three lists run in step."""

    rows: list[int]
    ids: list[str]
    labels: list[tuple[str, ...]]


@dataclass(frozen=True)
class ConfusedPair:
    labels: tuple[str, str]
    #: How many documents have one of the two, and how many of those the model takes for the other.
    documents: int
    mistaken: int


@dataclass(frozen=True)
class Audit:
    #: Every labelled row, the most doubtful first.
    doubts: list[Doubt]
    #: The sum of their probabilities.
    estimated_wrong: int
    disagreeing_copies: list[DisagreeingCopies]
    confused_pairs: list[ConfusedPair]


@dataclass(frozen=True)
class AuditEvidence:
    """The arrays have an item, or a row, for each of the labelled `rows`."""

    rows: np.ndarray
    names: Sequence[str]
    truth: np.ndarray
    #: The labels that held-out scores give.
    chosen: np.ndarray
    doubts: LabelDoubts
    #: For some of the documents, the others that are most like them.
    neighbours: dict[int, np.ndarray]
    multilabel: bool

    def labels(self, marked: np.ndarray) -> tuple[str, ...]:
        return tuple(self.names[label] for label in np.flatnonzero(marked))


def compile_audit(pool: Pool, evidence: AuditEvidence) -> Audit:
    ids = [pool.ids[row] for row in evidence.rows.tolist()]
    labels = list(map(evidence.labels, evidence.truth))
    likelier = list(map(evidence.labels, evidence.doubts.likelier))
    probability, sizes = evidence.doubts.probability.copy(), evidence.truth.sum(axis=0)
    copies, reasons = [], {}
    for members in _disagreeing(pool.copies[evidence.rows], labels):
        rows = evidence.rows[members].tolist()
        copies.append(
            DisagreeingCopies(rows, [ids[i] for i in members], [labels[i] for i in members])
        )
        for i, (share, rival) in _settle(members, labels, probability).items():
            probability[i], likelier[i] = share, labels[rival]
            reasons[i] = f"The same text has {_named(labels[rival])} in id {ids[rival]}."
    doubts = [
        Doubt(
            row=int(evidence.rows[i]),
            id=ids[i],
            labels=labels[i],
            likelier=likelier[i],
            probability=float(probability[i]),
            reason=reasons.get(i) or _reason(evidence, i, ids, sizes),
        )
        for i in np.argsort(-probability, kind="stable").tolist()
    ]
    return Audit(doubts, round(float(probability.sum())), copies, _confused_pairs(evidence))


def _disagreeing(copies: np.ndarray, labels: Sequence[tuple[str, ...]]) -> list[list[int]]:
    families = defaultdict(list)
    for i, family in enumerate(copies.tolist()):
        families[family].append(i)
    return [members for members in families.values() if len({labels[i] for i in members}) > 1]


def _settle(
    members: list[int], labels: Sequence[tuple[str, ...]], probability: np.ndarray
) -> dict[int, tuple[float, int]]:
    """For copies that disagree: the probability that each is wrong, and its strongest rival.

    At most one answer is right. Each is weighed by its own odds, and by how many rows give it.
    """
    alike = defaultdict(list)
    for i in members:
        alike[labels[i]].append(i)
    wrong = {answer: np.clip(probability[rows[0]], 1e-3, 0.999) for answer, rows in alike.items()}
    odds = {answer: (1 - p) / p * len(alike[answer]) ** 3 for answer, p in wrong.items()}
    best, second, *_ = sorted(odds, key=lambda answer: -odds[answer])
    total = 1 + sum(odds.values())
    return {
        i: (1 - odds[labels[i]] / total, alike[second if labels[i] == best else best][0])
        for i in members
    }


def _named(labels: Sequence[str]) -> str:
    return quoted(labels, 5) or "no label"


def _reason(evidence: AuditEvidence, i: int, ids: Sequence[str], sizes: np.ndarray) -> str:
    truth, label = evidence.truth, int(evidence.doubts.disputed[i])
    if alone := evidence.labels(truth[i] & (sizes == 1)):
        return f"No other row has {_named(alone)}."
    if (truth[i] == evidence.chosen[i]).all() and evidence.doubts.probability[i] <= DOUBTFUL:
        return ""
    name = evidence.names[label]
    if not evidence.multilabel:
        reason = f"It reads more like '{name}'."
    else:
        reason = f"'{name}' may not apply." if truth[i, label] else f"'{name}' may be missing."
    near = evidence.neighbours.get(i, np.arange(0))
    agreeing = [ids[other] for other in near.tolist() if truth[other, label] != truth[i, label]]
    if agreeing:
        verb = ("has", "have", "lacks", "lack")[2 * int(truth[i, label]) + (len(agreeing) > 1)]
        reason += (
            f" Of the {len(near)} rows most like it, {len(agreeing)} {verb} that label "
            f"(id {some(agreeing)})."
        )
    return reason


def _confused_pairs(evidence: AuditEvidence) -> list[ConfusedPair]:
    """The worst first. A document counts if it lacks one label, and gets the other in its place."""
    truth, chosen = evidence.truth, evidence.chosen
    taken = (truth & ~chosen).T.astype(np.float32) @ (chosen & ~truth).astype(np.float32)
    mistaken, sizes = (taken + taken.T).astype(int), truth.sum(axis=0)
    involved = np.flatnonzero(mistaken.max(axis=1) >= _FEWEST_CONFUSED).tolist()
    pairs = [
        ConfusedPair(
            labels=(evidence.names[one], evidence.names[other]),
            documents=int(sizes[one] + sizes[other]),
            mistaken=int(mistaken[one, other]),
        )
        for one, other in combinations(involved, 2)
        if mistaken[one, other] >= _FEWEST_CONFUSED
        # A rare label may vanish into a common one, so it is the rarer that sets the scale.
        and mistaken[one, other] >= 2 * _CONFUSED_SHARE * min(sizes[one], sizes[other])
    ]
    return sorted(pairs, key=lambda pair: -pair.mistaken / pair.documents)
