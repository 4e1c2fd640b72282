import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from textsvm.numerics.rows import as_rows, from_mask
from textsvm.svm.linear.perceptron import fit_perceptrons, novikoff_bound, widest_margins
from textsvm.svm.problem import Problem


def problem_of(X, y):
    return Problem(as_rows(X), from_mask(np.array([y], bool)))


@given(st.integers(0, 999))
def test_mistakes_on_separable_data_keep_within_novikoffs_bound(seed):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (80, 4))
    X = X[np.abs(X[:, 0] - 0.2) > 0.15]
    y = X[:, 0] > 0.2
    problem = problem_of(X, y)
    (fit,) = fit_perceptrons(problem, epochs=1000)
    (margin,) = widest_margins(problem, [fit])
    assert fit.separated
    assert np.array_equal(X @ fit.weights.to_scipy().toarray()[0] + fit.bias > 0, y)
    assert fit.radius == pytest.approx(np.linalg.norm(X, axis=1).max())
    widest = 1 / np.linalg.norm(SVC(kernel="linear", C=1e9, tol=1e-6).fit(X, y).coef_)
    assert margin == pytest.approx(widest, rel=0.005)
    assert 0 < fit.mistakes <= novikoff_bound(fit.radius, margin)


def test_two_opposite_points_take_two_mistakes():
    (fit,) = fit_perceptrons(problem_of([[2], [-2]], [1, 0]))
    assert (fit.mistakes, fit.epochs, fit.bias, fit.margin) == (2, 2, 0, 2)
    assert novikoff_bound(fit.radius, fit.margin) == 4


def test_xor_is_given_up_on_and_has_no_bound():
    problem = problem_of([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    (fit,) = fit_perceptrons(problem, epochs=7)
    assert (fit.separated, fit.epochs) == (False, 7)
    assert widest_margins(problem, [fit]) == [None]
