from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.svm import SVC

from textsvm.svm.planes.separation import searchable_size, separable, smallest_planes


def by_linprog(X, signs, size):
    def separates(columns):
        rows = -signs[:, None] * np.column_stack([X[:, columns], np.ones(len(X))])
        return linprog(np.zeros(size + 1), rows, -np.ones(len(X)), bounds=(None, None)).success

    return set(filter(separates, combinations(range(X.shape[1]), size)))


@given(st.integers(0, 10**6), st.integers(3, 22), st.sampled_from([0, 2, 3, 6]))
def test_the_search_agrees_with_a_linear_program_for_each_set(seed, height, levels):
    random = np.random.default_rng(seed)
    # Few levels give ties, equal rows and hulls that only touch.
    X = random.integers(levels, size=(height, 5)) if levels else random.normal(size=(height, 5))
    X, signs = X.astype(float), np.resize([1.0, -1.0, -1.0], height)
    expected = next(filter(None, (by_linprog(X, signs, size) for size in (1, 2, 3, 4))), set())
    planes = smallest_planes(X, signs, 4)
    assert {tuple(plane.columns) for plane in planes} == expected
    assert separable(X, signs, 4) == bool(expected)
    for plane in planes:
        assert (signs * plane.scores(X)).min() == pytest.approx(1, abs=1e-4)


def test_each_plane_is_the_widest_on_its_columns_and_the_widest_comes_first():
    X = np.random.default_rng(1).normal(size=(12, 12))
    signs = np.resize([1.0, -1.0], 12)
    planes = smallest_planes(X, signs, 3)
    norms = [np.linalg.norm(plane.weights) for plane in planes]
    assert len(planes) > 1 and norms == sorted(norms)
    reference = SVC(kernel="linear", C=1e6, tol=1e-8).fit(X[:, planes[0].columns], signs)
    assert planes[0].weights == pytest.approx(reference.coef_[0], rel=1e-3)
    assert planes[0].bias == pytest.approx(reference.intercept_[0], rel=1e-3)


def test_a_search_stops_at_the_size_that_would_be_too_large():
    assert [searchable_size(width, 4) for width in (2, 70, 300, 2000)] == [2, 4, 3, 2]
