import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from textsvm.evaluation.confidence import calibration_error, rejection_curve, reliability


def test_reliability_matches_scikit_learn():
    random = np.random.default_rng(0)
    probability = np.append(random.random(500), [0, 1])
    right = random.random(502) < probability**2
    accuracy, promised = calibration_curve(right, probability, n_bins=15)
    bins = reliability(probability, right)
    assert [bin.accuracy for bin in bins] == pytest.approx(accuracy)
    assert [bin.probability for bin in bins] == pytest.approx(promised)
    sizes = np.histogram(probability, 15, (0, 1))[0]
    expected = np.average(abs(accuracy - promised), weights=sizes)
    assert calibration_error(probability, right) == pytest.approx(expected)


def test_rejection_drops_the_least_confident_first():
    curve = rejection_curve(np.array([0.9, 0.1, 0.5, 0.7]), np.array([True, False, False, True]))
    assert [point.rejected for point in curve] == [0, 0.25, 0.5, 0.75]
    assert [point.error for point in curve] == pytest.approx([1 / 2, 1 / 3, 0, 0])


def test_equal_confidence_gains_nothing_from_rejection():
    curve = rejection_curve(np.ones(100), np.arange(100) >= 30)
    assert [point.error for point in curve] == pytest.approx([0.3] * len(curve))


def test_rejection_goes_in_steps_of_two_percent():
    curve = rejection_curve(np.arange(100), np.ones(100, bool))
    assert [point.rejected for point in curve] == pytest.approx(np.linspace(0, 0.9, 46))
