"""The lists that the other screens show. Nothing here changes a label."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from textsvm.labelling.guide import LearningCurve
from textsvm.web.label_page.cards import RowLine, line
from textsvm.web.label_page.coach import FEWEST_CHECKS
from textsvm.web.label_page.desk import Desk

_PAGE = 30
#: As many sure guesses as can be checked without scrolling, out of this many of the surest.
_SCREENFUL, _SUREST = 8, 300
_SURE = 0.85
_LISTED = 5


@dataclass(frozen=True)
class SureGuesses:
    labels: tuple[str, ...]
    lines: list[RowLine]
    #: The probability of the least sure of them.
    probability: float


@dataclass(frozen=True)
class ShownDoubt:
    line: RowLine
    likelier: list[str]
    reason: str


@dataclass(frozen=True)
class Doubts:
    doubts: list[ShownDoubt]
    #: How many there are, counting those that are not on this screen.
    total: int
    estimated_wrong: int
    confused: list[tuple[str, str]]


@dataclass(frozen=True)
class History:
    lines: list[RowLine]
    total: int
    page_size: int = _PAGE


class Screens:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._curve: tuple[int, LearningCurve] | None = None

    def search(self, query: str) -> list[RowLine]:
        self._desk.coach.caught_up(0)
        guide = self._desk.coach.guide
        rows = guide.search(query, _PAGE) if guide and query.strip() else []
        return [self._line(row, around=query.split()[0]) for row in rows]

    def sure(self) -> list[SureGuesses]:
        """A screenful for each answer, as rows that share one are the quickest to check."""
        desk = self._desk
        refit = desk.coach.caught_up(desk.revision)
        surest = refit.model.surest(_SUREST, skip={*refit.lesson.skipped, *desk.rejected})
        sure = {row: guess.probability for row, guess in surest if guess.probability >= _SURE}
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, guesses in zip(sure, refit.model.guesses(list(sure), top=_PAGE), strict=True):
            if labels := tuple(sorted(guess.label for guess in guesses if guess.chosen)):
                groups[labels].append(row)
        return [
            SureGuesses(
                labels=labels,
                lines=[self._line(row) for row in rows[:_SCREENFUL]],
                probability=float(min(sure[row] for row in rows[:_SCREENFUL])),
            )
            for labels, rows in sorted(groups.items(), key=lambda group: -len(group[1]))
        ]

    def doubts(self) -> Doubts:
        """The labels that the model disagrees with, less those that have had a second look."""
        desk = self._desk
        audit = desk.coach.caught_up(desk.revision).model.audit()
        lines = ((self._line(doubt.row), doubt) for doubt in audit.doubts if doubt.reason)
        doubts = [
            ShownDoubt(shown, list(doubt.likelier), doubt.reason)
            for shown, doubt in lines
            if shown.entry and shown.entry.source != "review"
        ]
        return Doubts(
            doubts=doubts[:_PAGE],
            total=len(doubts),
            estimated_wrong=audit.estimated_wrong,
            confused=[pair.labels for pair in audit.confused_pairs[:_LISTED]],
        )

    def history(
        self,
        show: Literal["answers", "skipped", "file"] = "answers",
        label: str = "",
        containing: str = "",
        start: int = 0,
    ) -> History:
        """The latest first."""
        with self._desk.lock:
            entries = sorted(self._desk.ledger.entries.items(), key=lambda item: -item[1].step)
        texts, ids, words = (
            self._desk.pool.texts,
            self._desk.pool.ids,
            containing.casefold().strip(),
        )
        rows = [
            row
            for row, entry in entries
            if (entry.source == "file") == (show == "file")
            if show != "skipped" or entry.labels is None
            if not label or label in (entry.labels or ())
            if not words or words in texts[row].casefold() or words == ids[row].casefold()
        ]
        return History([self._line(row, words) for row in rows[start : start + _PAGE]], len(rows))

    def curve(self) -> LearningCurve | None:
        """It takes several refits, so it is made only when someone looks."""
        coach = self._desk.coach
        refit = coach.caught_up(self._desk.revision)
        lesson = refit.lesson
        if coach.guide is None or len(lesson.sample) < FEWEST_CHECKS or refit.quality is None:
            return None
        if self._curve is None or self._curve[0] != refit.number:
            curve = coach.guide.learning_curve(lesson.answers, lesson.sample, lesson.multilabel)
            self._curve = refit.number, curve
        return self._curve[1]

    def _line(self, row: int, around: str = "") -> RowLine:
        return line(self._desk.pool, self._desk.ledger, row, around)
