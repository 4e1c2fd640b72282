import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from textsvm.evaluation.folds import assign_folds, hold_out, united
from textsvm.numerics.rows import from_classes, from_mask

classes = st.lists(st.integers(0, 4), min_size=6, max_size=80).map(np.array)


@given(classes, st.integers(2, 6), st.integers(0, 99))
def test_each_class_is_spread_evenly(labels, count, seed):
    folds = assign_folds(from_classes(labels, 5), count, seed)
    assert set(folds) == set(range(count))
    for label in set(labels):
        assert np.ptp(np.bincount(folds[labels == label], minlength=count)) <= 1


@given(classes, st.integers(0, 99))
def test_groups_stay_whole_and_the_seed_fixes_the_split(labels, seed):
    groups = np.random.default_rng(seed).integers(10, size=len(labels))
    folds = assign_folds(from_classes(labels, 5), 3, seed, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert np.array_equal(folds, assign_folds(from_classes(labels, 5), 3, seed, groups))


def test_a_hold_out_is_stratified_over_several_labels():
    mask = np.random.default_rng(0).random((2000, 6)) < [0.5, 0.2, 0.1, 0.02, 0.01, 0]
    mask[7, 5] = True
    held = hold_out(from_mask(mask), 0.25, 0)
    np.testing.assert_allclose(mask[held].sum(axis=0), mask.sum(axis=0) / 4, atol=1.5)
    assert abs(held.mean() - 0.25) < 0.01
    assert not held[7]
    assert not np.array_equal(held, hold_out(from_mask(mask), 0.25, 1))


def test_two_groupings_unite():
    groups = united(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2]))
    assert groups[0] == groups[1] == groups[2] != groups[3]
