from hypothesis import given
from hypothesis import strategies as st

from textsvm.text.tokens import encode_words
from textsvm.text.word_table import ABSENT, WordTable

WORDS = st.lists(st.text("abß字", max_size=3), unique=True, max_size=40)


@given(WORDS, WORDS)
def test_words_are_found_as_in_a_list(known, asked):
    expected = [known.index(word) if word in known else ABSENT for word in asked]
    assert WordTable.of(encode_words(known)).numbers(asked).tolist() == expected
