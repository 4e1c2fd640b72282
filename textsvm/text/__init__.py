"""Texts in, term counts out: `tokenize`, then `count_terms`."""

from textsvm.text.counts import Vocabulary, count_terms
from textsvm.text.tokens import Tokens, tokenize

__all__ = ["Tokens", "Vocabulary", "count_terms", "tokenize"]
