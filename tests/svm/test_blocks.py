"""Large problems: SMO in blocks, and kernel values in float32. Limits are lowered to be quick."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.preprocessing import normalize

from textsvm import KernelSVM, KernelSVR, OneClassSVM
from textsvm.numerics.rows import as_rows
from textsvm.svm.kernel import decomposition, kernel_svm
from textsvm.svm.kernel.gram import index_documents, precomputed
from textsvm.svm.kernel.kernels import Part

X, Y = make_classification(1500, 40, n_informative=4, class_sep=1.5, random_state=0)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(kernel_svm, "MOST_FOR_PLAIN_SMO", 100)
    monkeypatch.setattr(decomposition, "LARGEST_BLOCK", 300)
    monkeypatch.setattr(decomposition, "_FIRST_STAGE", 64)


@pytest.mark.parametrize("columns", [3, 40])
@pytest.mark.parametrize("y", [Y, X[:, 0] > 2.5, np.arange(1500) == 7], ids=["even", "rare", "one"])
def test_blocks_reach_the_optimum_of_svc(small_blocks, columns, y):
    seen, weights = X[:, :columns], np.arange(1500) % 3
    ours = KernelSVM(C=5).fit(seen, y, weights)
    theirs = svm.SVC(C=5, tol=1e-6).fit(seen, y, weights)
    assert ours.kkt_violation_ < 1.001e-4
    np.testing.assert_allclose(
        ours.decision_function(seen), theirs.decision_function(seen), 0, 0.005
    )


def test_classes_that_share_their_passes_reach_their_own_optima(small_blocks, monkeypatch):
    monkeypatch.setattr(kernel_svm, "_LABELS_TOGETHER", 3)
    y = np.digitize(X[:, 0], [-1, 0, 1, 2.5])
    ours = KernelSVM(cache_size=1).fit(X, y).decision_function(X)
    theirs = [svm.SVC(tol=1e-6).fit(X, y == label).decision_function(X) for label in range(5)]
    np.testing.assert_allclose(ours.T, theirs, atol=0.005)


def test_blocks_serve_regression_and_one_class(small_blocks):
    y = np.sin(X[:, 0]) + X[:, 1]
    ours, theirs = KernelSVR(epsilon=0.3).fit(X, y), svm.SVR(epsilon=0.3, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=0.005)
    ours, theirs = OneClassSVM(nu=0.1).fit(X), svm.OneClassSVM(nu=0.1, tol=1e-6).fit(X)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.005)


def test_blocks_serve_squared_slack_and_constant_labels(monkeypatch, small_blocks):
    labels, model = np.column_stack([Y, 0 * Y]), KernelSVM(loss="squared_hinge")
    in_blocks = model.fit(X, labels).decision_function(X)
    monkeypatch.undo()
    np.testing.assert_allclose(in_blocks, model.fit(X, labels).decision_function(X), atol=0.002)


def test_neither_cache_nor_threads_change_a_result_in_blocks(small_blocks, monkeypatch):
    results = []
    for megabytes, threads in (2000, "2"), (0.05, "3"), (1e-9, "1"):
        monkeypatch.setenv("TEXTSVM_THREADS", threads)
        results.append(KernelSVM(cache_size=megabytes).fit(X, Y).decision_function(X))
    assert np.array_equal(results[0], results[1]) and np.array_equal(results[0], results[2])


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(400, 500), st.booleans())
def test_float32_values_match_scikit_learn(seed, count, text_like):
    random = np.random.default_rng(seed)
    filled = 8 / np.arange(1, 2001) ** 0.7 if text_like else np.full(200, 0.5)
    cells = random.normal(size=(count, len(filled)))
    Z = normalize(cells * (random.random(cells.shape) < filled)).astype(np.float32)
    rows, Z = as_rows(sparse.csr_matrix(Z)), Z.astype(np.float64)
    for part, expected in [
        (Part("rbf", 3, weight=2), 2 * rbf_kernel(Z, gamma=3)),
        (Part("poly", 0.5, 0.5, 9), polynomial_kernel(Z, gamma=0.5, coef0=0.5, degree=9)),
    ]:
        gram = precomputed(rows, (part,))
        assert len(gram.index.panels)
        np.testing.assert_allclose(gram.cache.values, expected, rtol=1e-5)


def test_features_far_from_zero_are_not_summed_in_float32():
    assert not len(index_documents(as_rows(X + 100), (Part("rbf", 0.02),)).panels)
    near, far = (KernelSVM(gamma=0.02).fit(Z, Y).decision_function(Z) for Z in (X, X + 100))
    np.testing.assert_allclose(near, far, atol=0.002)


def test_a_dense_sample_scores_the_same_alone_and_in_a_batch():
    wide = np.hstack([X, X[::-1]])
    model = KernelSVM().fit(wide, Y)
    alone = [model.decision_function(row[None])[0] for row in wide[:13]]
    assert alone == model.decision_function(wide)[:13].tolist()
