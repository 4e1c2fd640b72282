import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from textsvm.evaluation.metrics import confusions, count, decision_metrics, label_rows

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 30), st.integers(2, 6))
def test_multilabel_measures_match_scikit_learn(seed, height, width):
    truth, predicted = np.random.default_rng(seed).random((2, height, width)) < 0.3
    truth[0, 0] = True
    found = decision_metrics(truth, predicted)
    occurring = np.flatnonzero(truth.any(axis=0))
    for ours, theirs, labels in [
        ("micro", "micro", None),
        ("macro", "macro", occurring),
        ("document", "samples", None),
    ]:
        expected = reference.precision_recall_fscore_support(
            truth, predicted, average=theirs, labels=labels, zero_division=0
        )[:3]
        names = (f"{ours}_{name}" for name in ("precision", "recall", "f1"))
        assert [found[name] for name in names] == pytest.approx(expected)
    assert found["hamming_loss"] == pytest.approx(reference.hamming_loss(truth, predicted))
    assert found["exact_match"] == pytest.approx(reference.accuracy_score(truth, predicted))


def test_single_label_measures_and_confusions_match_scikit_learn():
    true, given = np.random.default_rng(0).integers(5, size=(2, 200))
    truth, predicted = np.eye(5, dtype=bool)[[true, given]]
    assert decision_metrics(truth, predicted)["accuracy"] == reference.accuracy_score(true, given)
    by_label = count(truth, predicted)[1]
    assert by_label.f1 == pytest.approx(reference.f1_score(true, given, average=None))
    matrix = np.diag(by_label.hits)
    for missed, instead, documents in confusions(truth, predicted):
        matrix[missed, instead] = documents
    assert (matrix == reference.confusion_matrix(true, given)).all()


@given(seeds)
def test_confusions_pair_each_missed_label_with_each_wrong_one(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 20, 5)) < 0.3
    expected = (truth & ~predicted).T.astype(int) @ (predicted & ~truth)
    found = confusions(truth, predicted)
    assert sorted(found) == [(*pair, expected[*pair]) for pair in np.argwhere(expected)]
    assert [pair[2] for pair in found] == sorted(expected[expected > 0], reverse=True)


def test_nothing_true_and_nothing_given_is_accurate_but_has_no_f1():
    nothing = np.zeros((3, 2), bool)
    found = decision_metrics(nothing, nothing)
    assert (found["accuracy"], found["micro_f1"], found["macro_f1"]) == (1, 0, 0)


def test_sparse_labels_in_any_order_give_the_same_measures_and_stay_as_they_were():
    truth, predicted = np.random.default_rng(0).random((2, 20, 5)) < 0.4
    mirrored = label_rows(truth[:, ::-1])
    falling = mirrored._replace(indices=4 - mirrored.indices)
    before = falling.indices.copy()
    assert decision_metrics(falling, label_rows(predicted)) == decision_metrics(truth, predicted)
    assert confusions(falling, predicted) == confusions(truth, predicted)
    assert (falling.indices == before).all()
