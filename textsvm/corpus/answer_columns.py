"""Sharing out a worksheet's answer, such as `Billing > Refunds`, among several label columns."""

import re
from collections.abc import Sequence
from itertools import chain

from textsvm.corpus.labels import label_key
from textsvm.corpus.records import Labels

_BETWEEN_LEVELS = re.compile(r"\s*[>›»⟩]\s*")


class AnswerColumns:
    def __init__(self, cells: Sequence[Sequence[Labels]]) -> None:
        """`cells` has each label column's labels, row by row."""
        self.cells = [list(column) for column in cells]
        self._known = [
            set(map(label_key, chain.from_iterable(filter(None, set(column))))) for column in cells
        ]
        # A parent has fewer values than its children, and comes first in a path.
        self._order = sorted(range(len(cells)), key=lambda column: len(self._known[column]))
        if not all(self._known):
            self._order = list(range(len(cells)))

    def enter(self, row: int, answer: tuple[str, ...]) -> tuple[str, ...]:
        """Put each value in a column that has it already, or else in a free one. Returns them."""
        values = [value for label in answer for value in self._values(label)]
        for column in self.cells:
            column[row] = ()
        free, new = list(self._order), []
        for value in values:
            homes = [column for column in free if label_key(value) in self._known[column]]
            if homes:
                self.cells[homes[0]][row] = (value,)
                free.remove(homes[0])
            else:
                new.append(value)
        for value in new:
            column = self.cells[free.pop(0) if free else -1]
            column[row] = (*(column[row] or ()), value)
        return tuple(values)

    def _values(self, label: str) -> list[str]:
        if any(label_key(label) in known for known in self._known):
            return [label]
        return [part for part in _BETWEEN_LEVELS.split(label) if part] or [label]
