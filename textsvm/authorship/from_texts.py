"""A study of texts: cleaned, rid of reprints, and counted."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from textsvm.authorship.attribution_results import Removal
from textsvm.authorship.edition import even_out, merge_f_and_s, misread_texts, name_pattern
from textsvm.authorship.samples import WITH_PUNCTUATION, is_word, word_counts, words_only
from textsvm.authorship.study import (
    FREQUENT_WORDS,
    Study,
    listed_words,
    number_authors,
    number_works,
    published_words,
)
from textsvm.authorship.text_sources import Text
from textsvm.config.attribution_settings import AttributionSettings
from textsvm.corpus.labels import label_key
from textsvm.corpus.messages import some
from textsvm.errors import DataError
from textsvm.text.copies import contained_pairs
from textsvm.text.tokens import Tokens, tokenize

_NEARLY_ALL = 0.75


def study_texts(
    known: Sequence[Text],
    disputed: Sequence[Text],
    settings: AttributionSettings,
    notices: list[str],
    source: str = "known",
) -> Study:
    """Prepare the texts. What the user should know is added to `notices`."""
    offered, numbers = number_authors(
        [text.author for text in known], settings.candidates, source, notices
    )
    known = [text for text, number in zip(known, numbers, strict=True) if number >= 0]
    texts = [*known, *disputed]
    tokens, spellings, removed = _tokenize(texts, settings.even_editions, notices)
    words = words_only(tokens)
    usable, excerpts = _usable(texts, words, len(known), notices)
    if not len(usable):
        raise DataError(f"{source}: no known text can be used. {notices[-1]}")
    authors, author_of = number_authors(
        [known[i].author for i in usable], settings.candidates, source, notices
    )
    if lost := [a for a in offered if label_key(a) not in map(label_key, authors)]:
        notices.append(f"No candidates, as none of their texts can be used: {some(lost, 20)}.")
    rows = np.concatenate([usable, np.arange(len(known), len(texts))])
    tokens, lengths = tokens.take(rows), np.diff(words.starts)[rows]
    counts = word_counts(tokens)
    mean_rates = (1 / lengths[: len(usable)]) @ counts[: len(usable)] * is_word(tokens.words)
    columns, allowed = _choose_words(tokens.words, spellings, mean_rates, settings, notices)
    chosen_counts = counts[:, columns].toarray().astype(np.float64)
    return Study(
        ids=[texts[i].id for i in rows],
        authors=authors,
        author_of=author_of,
        work_of=number_works(author_of, [known[i].work for i in usable]),
        words=[spellings[i] for i in columns],
        rates=1000 * chosen_counts / np.maximum(lengths, 1)[:, None],
        allowed=allowed,
        lengths=lengths.astype(np.float64),
        tokens=tokens,
        word_numbers=columns,
        removed=removed,
        excerpts={i - len(known) + len(usable): name for i, name in excerpts.items()},
    )


def _choose_words(
    words: list[str],
    spellings: list[str],
    mean_rates: np.ndarray,
    settings: AttributionSettings,
    notices: list[str],
) -> tuple[np.ndarray, np.ndarray | int]:
    """A study's `word_numbers` and `allowed`: the words that the settings name, then the common."""
    wanted = max(2 * settings.words if isinstance(settings.words, int) else 0, FREQUENT_WORDS)
    frequent = np.argsort(-mean_rates, kind="stable")[: min(wanted, np.count_nonzero(mean_rates))]
    number_of = {word: i for names in (words, spellings) for i, word in enumerate(names)}
    listed = listed_words(settings)
    named = list(dict.fromkeys(listed + published_words(settings)))
    found = [number_of[word] for word in named if word in number_of and mean_rates[number_of[word]]]
    if absent := [word for word in named if number_of.get(word) not in found]:
        if set(listed) <= set(absent) and listed:
            raise DataError(f"attribution.words: no known text has any of these: {some(listed)}.")
        notices.append(f"No known text has these words: {some(absent, 20)}.")
    columns = np.array(list(dict.fromkeys([*found, *frequent.tolist()])))
    if isinstance(settings.words, int):
        return columns, settings.words
    return columns, np.flatnonzero(np.isin(columns, [number_of.get(word, -1) for word in listed]))


def _tokenize(
    texts: Sequence[Text], even: bool, notices: list[str]
) -> tuple[Tokens, list[str], list[Removal]]:
    """The tokens, how to spell each for a reader, and what was removed from which text."""
    if not even:
        tokens = tokenize([text.body for text in texts], WITH_PUNCTUATION)
        return tokens, tokens.words, []
    names = name_pattern({text.author for text in texts})
    evened = [even_out(text.body, names) for text in texts]
    removed = [Removal(t.id, cut) for t, (_, cut) in zip(texts, evened, strict=True) if cut]
    tokens = tokenize([body for body, _ in evened], WITH_PUNCTUATION)
    misread = misread_texts(tokens)
    if not misread.any():
        return tokens, tokens.words, removed
    notices.append(
        "The letters f and s count as one in every text, since long s seems to have been read as "
        f"f in {some([texts[i].id for i in np.flatnonzero(misread).tolist()], 3)}."
    )
    return *merge_f_and_s(tokens, misread), removed


def _usable(
    texts: Sequence[Text], words: Tokens, known: int, notices: list[str]
) -> tuple[np.ndarray, dict[int, str]]:
    """The known texts to learn from, and for each disputed excerpt the text that it is from."""
    lengths = np.diff(words.starts)
    kept = lengths > 0
    if empty := [texts[i].id for i in np.flatnonzero(~kept[:known]).tolist()]:
        notices.append(f"Left out, as they have no words: {some(empty, 20)}.")
    pairs = contained_pairs(words)
    causes: dict[str, list[str]] = {}
    for whole in _collections(texts, pairs, lengths, known):
        kept[whole] = False
        causes.setdefault("they collect other known works", []).append(texts[whole].id)
    # Of two copies the shorter goes, or else the later.
    for part, whole in sorted(pairs, key=lambda pair: (lengths[pair[0]], -pair[0])):
        if part >= known or not kept[part]:
            continue
        if whole >= known:
            cause = "they repeat a disputed text"
        elif texts[part].author.casefold() != texts[whole].author.casefold():
            cause = "they repeat a text by another author"
        elif kept[whole]:
            cause = "reprints count as one work"
        else:
            continue
        kept[part] = False
        causes.setdefault(cause, []).append(f"{texts[part].id} (as {texts[whole].id})")
    notices += [f"Not trained on, since {cause}: {some(ids, 20)}." for cause, ids in causes.items()]
    excerpts = {a: texts[b].id for a, b in pairs if a >= known > b and kept[b]}
    return np.flatnonzero(kept[:known]), excerpts


def _collections(
    texts: Sequence[Text], pairs: list[tuple[int, int]], lengths: np.ndarray, known: int
) -> list[int]:
    """Known texts made mostly of several others by their author, which are better kept apart."""
    repeats, parts = set(pairs), defaultdict[int, list[int]](list)
    for part, whole in pairs:
        if max(part, whole) < known and texts[part].author == texts[whole].author:
            copy = any((part, other) in repeats for other in parts[whole])
            if not copy and lengths[part] < _NEARLY_ALL * lengths[whole]:
                parts[whole].append(part)
    return [
        whole
        for whole, own in sorted(parts.items())
        if len(own) > 1 and lengths[own].sum() > _NEARLY_ALL * lengths[whole]
    ]
