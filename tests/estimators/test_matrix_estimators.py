from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_classification, make_multilabel_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from textsvm import KernelSVM, LinearSVM, SparseSVM, TextSVMError

_ITERATIVE = (
    "asks that weighted and repeated samples agree to 1e-7, far inside the solver's tolerance; "
    "SVC and LinearSVC are exempt too, and test_a_weight_of_two_is_a_copy holds the property"
)
_EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": _ITERATIVE,
    "check_sample_weight_equivalence_on_sparse_data": _ITERATIVE,
}
both = pytest.mark.parametrize("estimator", [LinearSVM, KernelSVM])


@parametrize_with_checks([LinearSVM(), KernelSVM()], expected_failed_checks=lambda _: _EXEMPT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [LinearSVM, partial(KernelSVM, gamma=0.2)])
def test_a_weight_of_two_is_a_copy(estimator):
    X, y = make_classification(60, 5, random_state=0)
    weights = np.arange(60) % 3
    weighted = estimator(tol=1e-6).fit(X, y, sample_weight=weights)
    repeated = estimator(tol=1e-6).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(
        weighted.decision_function(X), repeated.decision_function(X), atol=0.005
    )


@both
def test_a_grid_search_over_a_pipeline(estimator, tickets):
    texts, labels = tickets
    pipeline = make_pipeline(TfidfVectorizer(), estimator())
    grid = {f"{estimator.__name__.lower()}__C": [1e-4, 10]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, labels)
    assert search.best_score_ > 0.8
    assert set(search.predict(texts)) == set(labels)


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda Y: Y > 0])
def test_a_label_matrix_gives_a_machine_for_each_column(estimator, form):
    X, Y = make_multilabel_classification(60, random_state=0)
    model = estimator().fit(X, form(Y))
    alone = estimator().fit(X, Y[:, 2])
    np.testing.assert_allclose(
        model.decision_function(X)[:, 2], alone.decision_function(X), 0, 1e-6
    )
    assert np.array_equal(model.predict(X), model.decision_function(X) > 0)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 4}])
@pytest.mark.parametrize("classes", [2, 3])
def test_linear_weights_are_those_of_linear_svc(class_weight, classes):
    X, y = make_classification(
        150,
        8,
        n_informative=4,
        n_classes=classes,
        weights=[0.6, 0.3][: classes - 1],
        random_state=0,
    )
    ours = LinearSVM(C=0.1, class_weight=class_weight, tol=1e-6).fit(X, y)
    theirs = LinearSVC(C=0.1, class_weight=class_weight, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.005)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.005)


def test_a_linear_hard_margin_is_the_widest_plane():
    X, y = [[0, 0], [0, 1], [4, 0], [6, 1]], [0, 0, 1, 1]
    for model in LinearSVM(C=np.inf, tol=1e-6), KernelSVM(np.inf, kernel="linear", tol=1e-6):
        model.fit(X, y)
        np.testing.assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0, -1], atol=1e-4)


def test_attributes_are_those_of_svc():
    X, y = make_classification(80, 5, random_state=1)
    ours, theirs = KernelSVM(tol=1e-6).fit(X, y), SVC(tol=1e-6).fit(X, y)
    for name in "support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    beta = theirs.dual_coef_[0]
    K = rbf_kernel(theirs.support_vectors_, gamma=ours.kernel_[0].gamma)
    assert ours.margin_[0] == pytest.approx((beta @ K @ beta) ** -0.5, rel=1e-4)
    assert np.array_equal(ours.bounded_[0], np.abs(beta) == 1)
    assert not hasattr(ours, "coef_")


def test_a_sum_of_kernels_is_its_precomputed_matrix():
    X, y = make_classification(80, 5, random_state=1)
    parts = [{"kernel": "rbf", "gamma": 0.5, "weight": 2}, {"kernel": "linear", "weight": 0.1}]
    K = 2 * rbf_kernel(X, gamma=0.5) + 0.1 * X @ X.T
    expected = SVC(kernel="precomputed").fit(K, y).decision_function(K)
    scores = KernelSVM(kernel=parts).fit(X, y).decision_function(X)
    np.testing.assert_allclose(scores, expected, atol=0.005)


def test_errors_on_digits_are_those_of_svc():
    X, y = load_digits(return_X_y=True)
    models = KernelSVM(gamma=0.001, C=10), OneVsRestClassifier(SVC(gamma=0.001, C=10))
    ours, theirs = ((m.fit(X[:900], y[:900]).predict(X[900:]) != y[900:]).sum() for m in models)
    assert abs(ours - theirs) <= 1


@pytest.mark.parametrize(
    "kernel", [{"gamma": 0.8}, {"kernel": "poly", "gamma": 1, "degree": 2, "coef0": 1}]
)
def test_scores_on_reuters_are_those_of_svc(reuters, kernel):
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    X = vectorizer.fit_transform(reuters.train_texts[::6])
    unseen = vectorizer.transform(reuters.test_texts[::10])
    names = ["acq", "grain", "coffee"]
    Y = np.array([[name in labels for name in names] for labels in reuters.train_labels[::6]])
    ours = KernelSVM(C=10, **kernel).fit(X, Y)
    theirs = OneVsRestClassifier(SVC(C=10, **kernel)).fit(X, Y)
    np.testing.assert_allclose(
        ours.decision_function(unseen), theirs.decision_function(unseen), atol=0.005
    )


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (KernelSVM(kernel=[{"kernel": "rbf", "weight": -1}]), [0, 1], "weight"),
        (KernelSVM(kernel=[]), [0, 1], "empty"),
        (KernelSVM(class_weight={0: -1}), [0, 1], "positive"),
        (LinearSVM(penalty="l1", loss="hinge"), [0, 1], "squared_hinge"),
        (LinearSVM(), [[0, 2], [1, 0]], "only 0 and 1"),
        (LinearSVM(), [1, 1], "one class"),
        (LinearSVM(C=0), [0, 1], "C is 0, and should be greater than 0"),
        (LinearSVM(C=np.nan), [0, 1], "C is nan"),
        (LinearSVM(C="1"), [0, 1], "C is '1'"),
        (KernelSVM(gamma="wide"), [0, 1], "'scale' or 'auto'"),
        (SparseSVM(max_words=1.5), [0, 1], "max_words"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(TextSVMError, match=message):
        model.fit([[0], [1]], y)


def test_parameters_may_be_numpys_numbers():
    model = KernelSVM(C=np.float32(2), kernel=np.str_("poly"), degree=np.int64(3))
    assert model.fit([[0], [1]], [0, 1]).kernel_[0].degree == 3


def damaged(form):
    matrix = sparse.eye(4).asformat("csr" if form == "indptr" else form)
    if form == "indptr":
        matrix.indptr[1:] = [10**9, 0, 0, 0]
    elif form == "lil":
        matrix.rows[0][0] = 10**9
    else:
        (matrix.row if form == "coo" else matrix.indices)[0] = -(10**9) if form == "csc" else 10**9
    return matrix


@pytest.mark.parametrize("estimator", [LinearSVM, KernelSVM, SparseSVM])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "indptr"])
def test_a_damaged_matrix_is_refused_at_every_door(estimator, form):
    X, y, bad = np.eye(4), [0, 0, 1, 1], damaged(form)
    model = estimator().fit(X, y)
    doors = model.predict, model.decision_function, partial(model.fit, y=y), partial(model.fit, X)
    for door in doors:
        with pytest.raises(TextSVMError, match="damaged"):
            door(bad)
