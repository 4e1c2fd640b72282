"""The published results on Bosch and Smith's table."""

import numpy as np
import pandas as pd
import pytest

from textsvm.svm.planes.hyperplane import NU_GRID
from textsvm.svm.planes.sparse_svm import fit_sparse


@pytest.fixture(scope="module")
def table(shared_data):
    known = pd.read_csv(shared_data / "bosch-smith" / "known.csv", index_col="id")
    return known.drop(columns="author"), np.where(known.author == "Hamilton", 1.0, -1.0)


def test_exactly_29_triples_separate_and_nothing_smaller(table):
    rates, signs = table
    planes = fit_sparse(rates.to_numpy(), signs, "exact").planes
    assert [len(plane.columns) for plane in planes] == [3] * 29
    assert all("upon" in rates.columns[plane.columns] for plane in planes)
    assert all((signs * plane.scores(rates.to_numpy()) > 0).all() for plane in planes)


def test_fungs_plane_is_the_one_of_least_norm_on_his_words(table):
    rates, signs = table
    X = rates[["to", "upon", "would"]].to_numpy()
    [plane] = fit_sparse(X, signs, "l1", nu=1000, standardized=False).planes
    assert [*plane.weights, -plane.bias] == pytest.approx(
        [0.5368, 24.6634, 2.9532, 66.6159], abs=5e-5
    )


def test_the_1_norm_svm_reaches_the_known_optimum(table):
    X, signs = table[0].to_numpy(), table[1]
    [plane] = fit_sparse(X, signs, "l1", standardized=False).planes
    assert abs(plane.weights).sum() + plane.slack(X, signs).sum() == pytest.approx(
        1.42512, abs=1e-5
    )


@pytest.mark.parametrize("seed", range(3))
def test_successive_linearization_reaches_three_words_without_error(table, seed):
    X, signs = table[0].to_numpy(), table[1]
    [plane] = fit_sparse(X, signs, "sla", seed=seed).planes
    assert len(plane.columns) == 3
    assert (signs * plane.scores(X) > 0).all()


def test_where_nothing_separates_the_search_gives_way_to_linearization():
    X = np.random.default_rng(0).normal(size=(80, 6))
    signs = np.sign(X[:, 2])
    signs[np.argsort(X[:, 2])[[20, 60]]] *= -1
    fit = fit_sparse(X, signs, "exact", nu=None, largest=2)
    assert fit.method == "sla" and fit.nu in NU_GRID
    assert 2 in fit.planes[0].columns
    assert (signs * fit.planes[0].scores(X) > 0).mean() > 0.9
