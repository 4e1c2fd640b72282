"""Looking up many words at once, several times as fast as a dict does."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textsvm.numerics.jit import compiled, inlined
from textsvm.text.tokens import encode_words

#: The number of a word that is not in the table.
ABSENT = -1
#: The constants of the hash function FNV-1a.
_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@dataclass(frozen=True)
class WordTable:
    """A hash table with linear probing, over the bytes of distinct words."""

    #: The words in UTF-8, each followed by a NUL.
    spelling: np.ndarray
    #: A row for each slot: a word's number or `ABSENT`, and where its spelling starts.
    slots: np.ndarray

    @classmethod
    def of(cls, spelling: bytes) -> Self:
        size = 1 << (2 * spelling.count(0)).bit_length()  # Over half of the slots stay free.
        table = cls(np.frombuffer(spelling, np.uint8), np.full((size, 2), ABSENT, np.int64))
        _fill(table.spelling, table.slots)
        return table

    def numbers(self, words: list[str]) -> np.ndarray:
        """Each word's place among the table's words, or `ABSENT`."""
        numbers = np.empty(len(words), np.int32)
        _find(self.spelling, self.slots, np.frombuffer(encode_words(words), np.uint8), numbers)
        return numbers


@inlined
def _first_slot(spelling: np.ndarray, start: int, size: int) -> tuple[np.int64, int]:
    """For the word that starts here: the slot to try first, and where the next word starts."""
    digest, at = _BASIS, start
    while spelling[at]:
        digest = (digest ^ np.uint64(spelling[at])) * _PRIME
        at += 1
    return np.int64((digest ^ digest >> np.uint64(32)) & np.uint64(size - 1)), at + 1


@compiled
def _fill(spelling: np.ndarray, slots: np.ndarray) -> None:
    start = number = 0
    while start < len(spelling):
        slot, end = _first_slot(spelling, start, len(slots))
        while slots[slot, 0] != ABSENT:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, 0], slots[slot, 1] = number, start
        start, number = end, number + 1


@compiled
def _find(spelling: np.ndarray, slots: np.ndarray, words: np.ndarray, numbers: np.ndarray) -> None:
    start = 0
    for i in range(len(numbers)):
        slot, end = _first_slot(words, start, len(slots))
        while slots[slot, 0] != ABSENT:
            # The NULs are compared too, so this stops at the end of the shorter word.
            at, shift = start, slots[slot, 1] - start
            while at < end and words[at] == spelling[at + shift]:
                at += 1
            if at == end:
                break
            slot = (slot + 1) & (len(slots) - 1)
        numbers[i], start = slots[slot, 0], end
