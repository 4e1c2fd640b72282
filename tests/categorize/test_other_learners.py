import json
from dataclasses import asdict

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from textsvm.categorize.learners import baselines, kernel_learner, perceptron_learner
from textsvm.categorize.learners.kernel_learner import KernelScorer
from textsvm.categorize.learners.linear_learner import LinearScorer
from textsvm.config.model_settings import ModelSettings
from textsvm.errors import DataError
from textsvm.numerics.rows import as_rows, from_mask
from textsvm.svm.problem import Problem, View

_random = np.random.default_rng(0)
X = _random.random((60, 12)) * (_random.random((60, 12)) < 0.5)
Y = X[:, [0, 2, 4]] > 0.3
IDS, LABELS = [f"d{i}" for i in range(60)], ["a", "b", "c"]
EVEN = View(np.arange(0, 12, 2, dtype=np.uint32), np.linspace(1, 2, 6, dtype=np.float32))
views = pytest.mark.parametrize("view", [None, lambda _: EVEN])


def learn(module, view=None, **keys):
    return module.learn(Problem(as_rows(X), from_mask(Y.T), view), ModelSettings(**keys))


@views
def test_a_kernel_scorer_is_restored_from_its_arrays(view):
    scorer = learn(kernel_learner, view, kernel=[{"kernel": "rbf"}, {"kernel": "poly"}]).scorer
    restored = KernelScorer.from_arrays(scorer.arrays(), 12, 3)
    assert np.array_equal(restored.scores(as_rows(X)), scorer.scores(as_rows(X)))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("vectors.indices", lambda a: a + 12),
        ("machines.indices", lambda a: a + 60),
        ("machines.indptr", lambda a: a[1:] * [0, 1, 1]),
        ("views.indices", lambda a: a + 12),
        ("views.indptr", lambda a: a[[0, -1]]),
        ("alpha", lambda a: a[1:]),
        ("bias", lambda a: a * np.nan),
        ("kernel", lambda a: a * [1, 1, 1, 1e9, 1]),
        ("kernel", lambda a: a * [9, 1, 1, 1, 1]),
        ("kernel", lambda a: a[:0]),
    ],
)
def test_damaged_arrays_are_refused(name, damage):
    arrays = learn(kernel_learner, lambda _: EVEN, kernel="rbf").scorer.arrays()
    with pytest.raises(ValueError):
        KernelScorer.from_arrays({**arrays, name: damage(arrays[name])}, 12, 3)


@views
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_words_explain_the_gap_to_an_equally_long_document_that_shares_none(kernel, view):
    wide = np.hstack([X, np.zeros((60, 1))])  # The last column is in no support vector.
    seen = EVEN._replace(columns=np.append(EVEN.columns, 12).astype("u4"))
    seen = seen._replace(scale=np.append(EVEN.scale, 1).astype("f4"))
    problem = Problem(as_rows(wide), from_mask(Y.T), view and (lambda _: seen))
    scorer = kernel_learner.learn(problem, ModelSettings(kernel=kernel)).scorer
    row, stranger = as_rows(wide[:1]), np.zeros((1, 13))
    stranger[0, 12] = np.linalg.norm(X[0, ::2] * EVEN.scale if view else X[0])
    gap = scorer.scores(row)[0, 1] - scorer.scores(as_rows(stranger))[0, 1]
    assert scorer.contributions(row, 1).sum() == pytest.approx(gap, abs=1e-5)
    assert len(scorer.contributions(as_rows(np.zeros((1, 13))), 1)) == 0


@views
def test_a_linear_hard_margin_is_kept_as_weights(view):
    scorer = learn(kernel_learner, view, C=np.inf).scorer
    margins = scorer.scores(as_rows(X)) * np.where(Y, 1, -1)
    assert isinstance(scorer, LinearScorer)
    assert margins.min(axis=0) == pytest.approx([1, 1, 1], abs=0.002)


@views
def test_diagnostics_name_the_support_vectors(view):
    diagnostics = learn(kernel_learner, view, kernel="rbf", C=2).diagnose(IDS, LABELS)
    first = json.loads(json.dumps(asdict(diagnostics), allow_nan=False))["labels"][0]
    assert diagnostics.notices == [] and first["label"] == "a" and first["kkt_violation"] < 1e-3
    assert first["bounded"] + first["free"] == len(first["vectors"]) and first["bounded"] > 0
    for vector in first["vectors"]:
        assert vector["bounded"] == (vector["alpha"] == 2)
        assert (vector["sign"] > 0) == Y[IDS.index(vector["document"]), 0]


@views
def test_the_perceptron_reports_its_mistakes_and_their_bound(view):
    learned = learn(perceptron_learner, view, learner="perceptron", epochs=5000)
    diagnostics = learned.diagnose(IDS, LABELS)
    assert np.array_equal(learned.scorer.scores(as_rows(X)) > 0, Y) and not diagnostics.notices
    assert all(0 < label.mistakes <= label.bound for label in diagnostics.labels)
    hurried = learn(perceptron_learner, learner="perceptron", epochs=1).diagnose(IDS, LABELS)
    assert "did not separate 3 of 3" in hurried.notices[0]


@views
@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        ("naive_bayes", MultinomialNB(alpha=0.01)),
        ("logistic_regression", LogisticRegression(solver="liblinear")),
    ],
)
def test_a_baseline_scores_scikit_learns_log_odds(learner, peer, view):
    seen = X[:, ::2] * EVEN.scale if view else X
    expected = np.diff(peer.fit(seen, Y[:, 1]).predict_log_proba(seen))[:, 0]
    scores = learn(baselines, view, learner=learner).scorer.scores(as_rows(X))
    np.testing.assert_allclose(scores[:, 1], expected, atol=1e-3)


@pytest.mark.parametrize("learner", ["naive_bayes", "logistic_regression"])
def test_a_baseline_rejects_a_label_that_no_document_has(learner):
    problem = Problem(as_rows(X), from_mask(np.zeros((1, 60), bool)))
    scorer = baselines.learn(problem, ModelSettings(learner=learner)).scorer
    assert (scorer.scores(problem.rows) < 0).all()


def test_naive_bayes_refuses_negative_values():
    with pytest.raises(DataError, match="negative"):
        baselines.learn(Problem(as_rows(-X), from_mask(Y.T)), ModelSettings(learner="naive_bayes"))
