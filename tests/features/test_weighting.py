import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

from textsvm import TextVectorizer


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"sublinear_tf": True}),
        ({"tf": "raw", "normalize": None}, {"norm": None}),
        ({"tf": "binary", "idf": None}, {"binary": True, "use_idf": False}),
        (
            {"tf": "raw", "ngrams": (1, 3), "min_df": 2, "max_df": 0.3},
            {"ngram_range": (1, 3), "min_df": 2, "max_df": 0.3},
        ),
    ],
)
def test_vectors_match_scikit_learn(reuters, ours, theirs):
    train = [*reuters.train_texts[:300], "wheat " * 1000]
    vectorizer = clone(TextVectorizer(stop_words=None, **ours))
    reference = TfidfVectorizer(token_pattern=r"[^\W_]+", **theirs)
    matrices = [(vectorizer.fit_transform(train), reference.fit_transform(train))]
    vectorizer, new = pickle.loads(pickle.dumps(vectorizer)), reuters.test_texts[:100]
    matrices.append((vectorizer.transform(new), reference.transform(new)))
    assert vectorizer.vocabulary_.keys() == reference.vocabulary_.keys()
    order = [reference.vocabulary_[name] for name in vectorizer.get_feature_names_out()]
    for actual, expected in matrices:
        np.testing.assert_allclose(actual.toarray(), expected[:, order].toarray(), rtol=1e-5)


def test_the_textbook_idf():
    vectorizer = TextVectorizer(idf="textbook").fit(["oil gas", "oil tin", "gas gas", "zinc"])
    assert list(vectorizer.get_feature_names_out()) == ["oil", "gas", "tin", "zinc"]
    np.testing.assert_allclose(vectorizer.idf_, np.log([2, 2, 4, 4]), rtol=1e-6)
