import numpy as np
import pytest

from textsvm.evaluation.scores import (
    BestScores,
    by_place,
    join_scores,
    labels_of,
    to_dense,
    to_labels,
    to_places,
    values_of,
)
from textsvm.numerics.rows import from_mask


def best_of(dense, k):
    labels = np.argsort(-dense, axis=1)[:, :k].astype(np.int32)
    return BestScores(labels, np.take_along_axis(dense, labels, axis=1), dense.shape[1])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_scores_agree_with_all_scores_in_their_places(seed):
    random = np.random.default_rng(seed)
    dense = random.normal(size=(30, 12)).astype(np.float32)
    truth = random.random((30, 14)) < 0.1 * seed  # Two labels are new to the model.
    best, thresholds = best_of(dense, 4), random.normal(size=12)
    kept = dense >= np.sort(dense)[:, -4:-3]

    assert np.array_equal(to_dense(best, values_of(best), -9), np.where(kept, dense, -9))
    for scores, placed in ((dense, True), (best, kept)):
        found = to_labels(scores, to_places(scores, from_mask(truth)))
        assert np.array_equal(found.to_mask(), truth[:, :12] & placed)
        above = to_labels(scores, values_of(scores) > by_place(scores, thresholds))
        assert np.array_equal(above.to_mask(), (dense > thresholds) & placed)
        joined = join_scores([scores[:7], scores[np.arange(7, 30)]])
        assert np.array_equal(labels_of(joined), labels_of(scores))
        assert np.array_equal(values_of(joined), values_of(scores))
