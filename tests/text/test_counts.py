from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textsvm.config.text_settings import TextSettings
from textsvm.errors import ConfigError
from textsvm.text import count_terms, tokenize
from textsvm.text.marking import locate

documents = st.lists(st.text("abé ", max_size=40), min_size=1, max_size=5)
sizes = st.tuples(st.integers(1, 4), st.integers(1, 4)).map(sorted)


def named(rows, vocabulary):
    pairs = map(rows.row, range(rows.height))
    return [dict(zip(vocabulary.names(columns), counts, strict=True)) for columns, counts in pairs]


def counted(texts, **keys):
    settings = TextSettings(**keys)
    return named(*count_terms(tokenize(texts, settings), settings))


def runs(units, shortest, longest):
    lengths = range(shortest, longest + 1)
    return [units[i : i + n] for n in lengths for i in range(len(units) - n + 1)]


def plain_count(text, word_sizes, character_sizes):
    line = "".join(f"{word}_" for word in text.split())
    words = [" ".join(run) for run in runs(text.split(), *word_sizes)]
    return Counter(words + [f"‹{run}›" for run in runs(line, *character_sizes)])


@given(documents, documents, sizes, sizes)
def test_ngrams_match_a_plain_count_in_training_and_new_texts(old, new, words, characters):
    settings = TextSettings(stop_words="none", ngrams=words, char_ngrams=characters)
    rows, vocabulary = count_terms(tokenize(old, settings), settings)
    assert named(rows, vocabulary) == [plain_count(text, words, characters) for text in old]
    known = set(vocabulary.names())
    assert named(vocabulary.count(tokenize(new, settings)), vocabulary) == [
        {term: n for term, n in plain_count(text, words, characters).items() if term in known}
        for text in new
    ]


def test_a_large_batch_is_counted_as_its_documents_are_alone(reuters):
    settings, texts = TextSettings(), reuters.test_texts[:200]
    _, vocabulary = count_terms(tokenize(reuters.train_texts[:200], settings), settings)
    alone = [named(vocabulary.count(tokenize([text], settings)), vocabulary)[0] for text in texts]
    assert named(vocabulary.count(tokenize(texts, settings)), vocabulary) == alone


def test_the_english_list_keeps_words_that_name_topics():
    text = "The bill isn’t of interest to the US system"
    assert counted([text]) == [{"bill": 1, "interest": 1, "us": 1, "system": 1}]


def test_a_users_list_is_folded_as_documents_are(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_text("# greetings\r\nHELLO, Grüße\r\n", "utf-16")
    assert counted(["hello GRÜSSE greetings"], stop_words=str(path)) == [{"greetings": 1}]
    with pytest.raises(ConfigError, match="cannot read"):
        counted(["x"], stop_words=str(tmp_path / "absent.txt"))


def test_stems_merge_and_pairs_reach_across_stop_words():
    found = counted(["rates of the rating"], stem="english", ngrams=(1, 2))
    assert found == [{"rate": 2, "rate rate": 1}]


def test_the_limit_on_ngrams_keeps_the_frequent_ones(reuters):
    settings = TextSettings(ngrams=(2, 2), max_ngrams=1000)
    _, vocabulary = count_terms(tokenize(reuters.train_texts[:1000], settings), settings)
    pairs = [name for name in vocabulary.names() if " " in name]
    assert 300 < len(pairs) < 2000
    assert "mln dlrs" in pairs


def test_terms_are_found_again_in_their_text():
    text = "Über RATES of the Bank, unrelated"
    settings = TextSettings(stem="english", ngrams=(1, 2), char_ngrams=(3, 3))
    _, vocabulary = count_terms(tokenize([text], settings), settings)
    marks = locate(text, ["rates bank", "rates", "unrelated"], vocabulary, settings)
    assert [text[start:end] for start, end, _ in marks] == ["RATES of the Bank", "unrelated"]


@pytest.mark.parametrize("apostrophe", "'’‘ʼ`´")
@pytest.mark.parametrize("symbols", [False, True])
def test_negations_leave_nothing_under_the_stop_list(apostrophe, symbols):
    text = "won't AIN'T shan't can't needn't don't haven't isn't".replace("'", apostrophe)
    assert counted([text], symbols=symbols) == [{}]


@pytest.mark.parametrize(
    "tokenizer", ["builtin", "nltk:TreebankWordTokenizer", "nltk:WordPunctTokenizer", str.split]
)
def test_the_words_that_negations_start_with_stay(tokenizer):
    texts = ["Don won a tax haven", "AI won", "t", "I won't and I ain't"]
    expected = [{"don": 1, "won": 1, "tax": 1, "haven": 1}, {"ai": 1, "won": 1}, {}, {}]
    assert counted(texts, tokenizer=tokenizer) == expected


def test_a_users_list_tells_a_negation_from_its_first_part():
    assert counted(["won't won don't"], stop_words=["won't"]) == [{"won": 1, "don't": 1}]
    assert counted(["won't won don't"], stop_words=["don", "t"]) == [{"won": 1, "won't": 1}]


def test_negations_are_split_without_a_list_and_for_old_models():
    assert counted(["won't"], stop_words="none") == [{"won": 1, "t": 1}]
    assert counted(["won't isn't"], legacy_tokens=True) == [{"won": 1}]


def test_a_word_is_not_marked_inside_a_negation():
    text, settings = "We won’t say who won T-shirts", TextSettings()
    _, vocabulary = count_terms(tokenize([text], settings), settings)
    assert locate(text, ["won"], vocabulary, settings) == [(17, 20, "won")]
