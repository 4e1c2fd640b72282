import unicodedata
from itertools import groupby, pairwise

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from textsvm.config.text_settings import TextSettings
from textsvm.errors import ConfigError, DataError
from textsvm.text import tokenize
from textsvm.text import tokens as tokens_module
from textsvm.text.copies import contained_pairs, find_copies, fingerprints

ALPHABET = "abcXYZ019 \n\t\0-_.,'’!éÉßİıΣςσЖж中文字かな한글กิ่हिन्दी\u0301\u0308\u3099ﬁＡ😀𠀀"
texts = st.text(ALPHABET, max_size=60) | st.text(st.characters(max_codepoint=0x52F), max_size=60)


def words(text, **settings):
    return tokenize([text], TextSettings(**settings)).words_of(0)


def reference(text):
    """Clusters of a character and its marks, grouped into words or into overlapping pairs."""

    def kind(cluster):
        if cluster[0] == "ʼ" or not regex.match(r"[\p{L}\p{Nd}\p{Nl}]", cluster):
            return None
        name = unicodedata.name(cluster[0], "")
        return "unspaced" if name.startswith(("CJK", "HIRAGANA", "THAI")) else "letter"

    found = []
    for run_kind, run in groupby(regex.findall(r"(?s).[\p{M}\xad]*", text), kind):
        run = list(run)
        if run_kind == "unspaced" and len(run) > 1:
            found += [a + b for a, b in pairwise(run)]
        elif run_kind:
            found.append("".join(run))
    folded = (unicodedata.normalize("NFKD", w.replace("\xad", "")).casefold() for w in found)
    return [unicodedata.normalize("NFKC", w.replace("i\u0307", "i")) for w in folded]


@given(st.lists(texts, max_size=6))
def test_words_match_a_plain_reference(documents):
    tokens = tokenize(documents, TextSettings(legacy_tokens=True))
    assert [tokens.words_of(i) for i in range(len(tokens))] == list(map(reference, documents))
    assert len(set(tokens.words)) == len(tokens.words)


@given(texts)
def test_composed_and_decomposed_text_give_the_same_words(text):
    assert words(unicodedata.normalize("NFC", text)) == words(unicodedata.normalize("NFD", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Straße STRASSE", ["strasse", "strasse"]),
        ("l’eau l'eau lʼeau", ["l", "eau"] * 3),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("北京大学 x 人", ["北京", "京大", "大学", "x", "人"]),
        ("İSTANBUL ﬁne soft\xadware", ["istanbul", "fine", "software"]),
        ("lone \ud800 surrogate", ["lone", "surrogate"]),
    ],
)
def test_known_cases(text, expected):
    assert words(text) == expected


def test_symbols_are_words_on_request():
    assert words("Wow :) “x” 😀", symbols=True) == ["wow", ":", ")", '"', "x", '"', "😀"]


def test_a_text_without_words_counts_its_symbols():
    assert words("😀🎉") == ["😀", "🎉"]
    assert words("fine 😀") == ["fine"]
    assert words("😀🎉", legacy_tokens=True) == []
    assert "+1:$" in words("the [[bank]].", context=1)


@given(st.lists(st.text("nt'’ x.", max_size=12), max_size=4), st.booleans())
def test_negations_are_joined_as_a_regular_expression_finds_them(documents, symbols):
    documents = [f"x {text}" for text in documents]
    pattern = r"\w*n't\b|\w+" + (r"|\S" if symbols else "")
    tokens = tokenize(documents, TextSettings(symbols=symbols))
    expected = [regex.findall(pattern, text.replace("’", "'")) for text in documents]
    assert [tokens.words_of(i) for i in range(len(tokens))] == expected


def test_long_words_with_a_common_beginning_stay_apart():
    many = [f"internationalization{i}" for i in range(50_000)] + ["internat", "interna"]
    tokens = tokenize([" ".join(many * 2)], TextSettings())
    assert tokens.words == many
    assert tokens.words_of(0) == many * 2


def test_pieces_and_threads_do_not_change_the_result(reuters, monkeypatch):
    documents = [*reuters.train_texts[:300], "Ünïcode ünïcode"]
    whole = tokenize(documents, TextSettings())
    monkeypatch.setattr(tokens_module, "_PIECE_SIZE", 5000)
    pieces = tokenize(documents, TextSettings())
    assert pieces.words == whole.words
    assert np.array_equal(pieces.stream, whole.stream)
    assert np.array_equal(pieces.starts, whole.starts)


POST = """From: ann@example.org
NEWSGROUPS: rec.boats,
\trec.sails
Xref: host rec.boats:12
Subject: hull
Followup-To: rec.boats

Someone wrote:
> quoted
varnish
--
signed"""


@pytest.mark.parametrize("post", [POST, POST.replace("\n", "\r\n")])
def test_headers_that_name_the_label_are_removed(post):
    assert {"rec", "boats", "sails", "host"}.isdisjoint(words(post))
    assert {"hull", "quoted", "varnish", "signed"} <= set(words(post))
    assert "boats" in words(post, keep_label_headers=True)
    assert words(post, strip=["headers", "quotes", "signatures"]) == ["varnish"]


def test_a_post_on_one_line_loses_those_headers_and_nothing_else():
    post = "Xref: host rec.boats:12 misc:7 Newsgroups: rec.boats, rec.sails Subject: hull paint"
    assert words(post) == ["subject", "hull", "paint"]


@pytest.mark.parametrize(
    "line",
    [
        "Xref: refund the broken parcel",
        "Xref: INV.2024 and 12345",
        "Followup-To: Anna in billing",
        "Followup-To: ann.lee@example.org",
    ],
)
@pytest.mark.parametrize("text", ["{}", "Hello\n{}\nThanks", "From: Bo\nSubject: late\n\n{}"])
def test_a_line_that_only_looks_like_such_a_header_stays(line, text):
    text = text.format(line)
    assert words(text) == words(text, keep_label_headers=True)
    assert words(text) != words(text, legacy_tokens=True)


def test_a_doubtful_header_goes_only_from_a_post():
    assert "boats" in words("Newsgroups: boats are my hobby\nFollowup-To: rec.boats")
    assert words("Subject: hull\nNewsgroups: boats\nFollowup-To: rec.boats") == ["subject", "hull"]
    assert words("Newsgroups: rec.boats\n\nhull") == ["hull"]


def test_an_opening_remark_is_not_a_header():
    assert words("Note: late\n\nagain", strip=["headers"]) == ["note", "late", "again"]


def test_other_tokenizers():
    assert words("A-b c", tokenizer=str.split) == ["a-b", "c"]
    assert words("Hi @you :-)", tokenizer="nltk:TweetTokenizer") == ["hi", "@you", ":-)"]
    with pytest.raises(ConfigError, match="TweetTokenizer"):
        words("x", tokenizer="nltk:TweetTokeniser")


def test_a_marked_word_is_described_by_its_neighbours():
    terms = words("they raised the [[interest]] rate", context=2)
    assert {"-2:raised", "-1:the", "+0:interest", "+1:rate", "+2:$", "raised"} <= set(terms)
    assert "they" not in terms
    with pytest.raises(DataError, match="exactly one word"):
        words("no mark", context=2)


def test_copies_and_templates_are_grouped():
    template = "Your order {} has not arrived yet and we would like to know where it is now, {}"
    documents = [template.format(17, "Ann"), template.format(940, "Bo"), "Reset it!", "reset  it"]
    tokens = tokenize([*documents, "Something else altogether happened"], TextSettings())
    exact, near = find_copies(tokens)
    assert len(set(exact)) == 4
    assert near.tolist() == [0, 0, 2, 2, 4]
    assert fingerprints(tokens)[2] == fingerprints(tokenize(["RESET it"], TextSettings()))[0]


def test_an_excerpt_is_found_in_the_text_that_it_is_from():
    random = np.random.default_rng(0)
    book, other = (random.integers(500, size=3000).astype(str).tolist() for _ in range(2))
    texts = [book, other, book[1000:1400], book[:100] + other[:50] + book[::-1][:400], []]
    assert contained_pairs(tokenize(list(map(" ".join, texts)), TextSettings())) == [(2, 0)]
