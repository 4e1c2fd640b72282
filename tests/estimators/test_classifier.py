import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from textsvm import TextClassifier, TextSVMError, load


def test_it_follows_scikit_learn_conventions(tickets):
    texts, labels = (pd.Series(column, index=range(200, 80, -1)) for column in tickets)
    assert cross_val_score(TextClassifier(), texts, labels, cv=3).min() > 0.9
    model = pickle.loads(pickle.dumps(clone(TextClassifier()).fit(texts, labels)))
    assert model.summary_["pipeline"] == "auto"
    assert model.predict(["refund my invoice"]).tolist() == ["billing"]
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(texts))
    assert model.decision_function([]).shape == (0, 3)
    with pytest.raises(NotFittedError):
        clone(model).predict(texts)


def test_two_classes_have_one_score(tickets):
    texts, labels = tickets[0], np.array(tickets[1]) == "login"
    assert cross_val_score(TextClassifier({}), texts, labels, scoring="roc_auc").min() > 0.95


@pytest.mark.parametrize(
    "form",
    [
        lambda labels: [{"billing": 10, "login": 2, "shipping": -1}[name] for name in labels],
        lambda labels: [[name] if name == "login" else ["money", name][::-1] for name in labels],
        lambda labels: pd.get_dummies(labels).astype(int),
    ],
)
def test_predictions_take_the_form_of_the_labels_even_after_loading(tickets, tmp_path, form):
    texts, labels = tickets[0], form(tickets[1])
    TextClassifier({}).fit(texts, labels).save(tmp_path / "m.tsvm")
    model = load(tmp_path / "m.tsvm")
    predicted = model.predict(texts)
    if isinstance(predicted, list):
        assert predicted == [sorted(row) for row in labels]
    else:
        assert predicted.tolist() == np.asarray(labels).tolist()
    assert model.score(texts, labels) == 1


@pytest.mark.parametrize(
    "config", [{"select": {"k": 5}}, "auto", {"text": {"stem": "english", "char_ngrams": [1, 4]}}]
)
def test_contributions_and_bias_add_up_to_the_score(tickets, config):
    model = TextClassifier(config).fit(*tickets)
    text = "Please refund the invoice, my parcel is late"
    [whole], [short] = model.explain([text], None), model.explain([text], 1, "billing")
    assert set(" ".join(dict(whole.terms)).split()) <= set(text.lower().replace(",", " , ").split())
    bias = model.decision_function([""])[0, list(model.classes_).index(whole.label)]
    total = sum(share for _, share in whole.terms) + bias
    assert total == pytest.approx(model.decision_function([text]).max(), abs=1e-5)
    assert short.terms[0][1] + short.rest + short.bias == pytest.approx(short.score)


def test_the_l1_penalty_gives_short_word_lists(tickets):
    model = TextClassifier({"model": {"penalty": "l1", "C": 0.3}}).fit(*tickets).model_
    assert len(model.pipeline.scorer.weights_of(0)[0]) <= 12
    assert "invoice" in dict(model.strongest(0))


def test_spellings_of_a_label_merge_with_a_warning(tickets):
    texts, labels = tickets
    with pytest.warns(UserWarning, match="(?i)billing"):
        model = TextClassifier({}).fit([*texts, "refund"], [*labels, "Billing"])
    assert len(model.classes_) == 3


def test_other_scripts_and_labels_with_one_example():
    texts = [
        "我要退款",
        "请给我退款吧",
        "退款还没到",
        "密码忘记了",
        "无法重置密码",
        "पार्सल नहीं आया",
    ]
    model = TextClassifier().fit(texts, ["refund"] * 3 + ["login"] * 2 + ["parcel"])
    predicted = model.predict(["什么时候退款", "密码错误", "मेरा पार्सल नहीं आया"])
    assert predicted.tolist() == ["refund", "login", "parcel"]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text("ab c.é", max_size=12), st.sets(st.sampled_from("xyz"))), max_size=9)
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_tiny_corpus_trains_or_is_refused_clearly(records):
    texts = [text for text, _ in records]
    for labels in (
        [sorted(row) for _, row in records],
        [max(row, default="w") for _, row in records],
    ):
        try:
            model = TextClassifier().fit(texts, labels)
        except TextSVMError:
            continue
        assert np.isfinite(model.decision_function(texts)).all()
