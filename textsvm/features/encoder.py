"""A learned vocabulary with its weights."""

from dataclasses import dataclass

from textsvm.features.weighting import Weighting
from textsvm.numerics.rows import Rows
from textsvm.text import Tokens, Vocabulary


@dataclass(frozen=True)
class Encoder:
    """Tokens in, weighted vectors out."""

    vocabulary: Vocabulary
    weighting: Weighting

    def encode(self, tokens: Tokens) -> Rows:
        return self.weighting.apply(self.vocabulary.count(tokens))
