import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from textsvm import SparseSVM, TextVectorizer


@pytest.mark.parametrize("method", ["l1", "sla", "exact"])
def test_scikit_learns_checks_pass(method):
    check_estimator(SparseSVM(method), on_skip=None)


def test_it_is_tuned_in_a_pipeline(tickets):
    pipeline = make_pipeline(TextVectorizer(), SparseSVM())
    search = GridSearchCV(pipeline, {"sparsesvm__nu": [1e-4, 1.0]}, cv=2).fit(*tickets)
    assert search.best_params_ == {"sparsesvm__nu": 1.0}
    assert search.best_score_ > 0.9


def test_the_exact_method_finds_the_features_that_made_the_classes():
    X = np.random.default_rng(0).normal(5, 3, size=(80, 20))
    y = np.where(X[:, 4] > X[:, 11], "one", "other")
    model = SparseSVM("exact").fit(X, y)
    assert model.methods_ == ["exact"]
    assert np.flatnonzero(model.coef_).tolist() == [4, 11]
    assert (model.predict(X) == y).all()
