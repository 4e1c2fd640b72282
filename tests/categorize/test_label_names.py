import numpy as np
import pytest

from textsvm import TextClassifier

TEXTS = [
    "the refund for my parcel never came",
    "money back please, the courier broke it",
    "the parcel is late, no refund wanted",
    "where is the courier with my box",
]


def scores(labels, texts, names):
    config = {"label_names": names, "validation": {"folds": "none"}, "select": {"k": "all"}}
    return TextClassifier(config).fit(TEXTS, labels).decision_function(texts)


def test_a_name_counts_as_a_document_of_its_label():
    labels = ["RefundRequest"] * 2 + ["where_is_parcel"] * 2
    config = {"validation": {"folds": "none"}, "select": {"k": "all"}}
    spelled = TextClassifier(config).fit([*TEXTS, "refund", "parcel"], [*labels, *labels[1:3]])
    new = ["refund", "parcel", "courier"]
    np.testing.assert_allclose(scores(labels, new, True), spelled.decision_function(new), atol=0.01)
    assert np.abs(scores(labels, new, True) - scores(labels, new, False)).max() > 0.2


@pytest.mark.parametrize("names", [("C1", "C2"), ("unheard", "unseen")])
def test_codes_and_unknown_words_teach_nothing(names):
    labels = [names[0]] * 3 + [names[1]]
    assert np.array_equal(scores(labels, ["", "box"], True), scores(labels, ["", "box"], False))
