"""The RBF SVM on the block of meaning.

It is trained as any kernel SVM is. Its vectors are short and dense, so it is kept in a form that
is a quarter of the size, and scores by one matrix product.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from textsvm.categorize.learners.scorer import Learned
from textsvm.config.model_settings import ModelSettings
from textsvm.features.meaning import packed, unpacked
from textsvm.numerics.rows import Rows, checked, rows_from_arrays
from textsvm.svm.kernel.kernel_svm import fit_kernel
from textsvm.svm.kernel.kernels import Part
from textsvm.svm.problem import Problem

#: For unit vectors. `python -m benchmarks.meaning_constants` shows how little they matter.
GAMMA, C = 1.0, 10.0
#: These scores are averaged with those of the words, so they need not be exact.
_TOLERANCE = 0.02
_ROWS_AT_ONCE = 256


def learn(problem: Problem, settings: ModelSettings) -> Learned:
    fit = fit_kernel(problem, (Part("rbf", GAMMA),), C, "hinge", _TOLERANCE)
    expansion = fit.expansion
    scorer = DenseRbfScorer(
        vectors=_dense(expansion.vectors),
        coefficients=expansion.machines._replace(data=expansion.beta.astype(np.float32)),
        bias=expansion.bias.astype(np.float32),
        gamma=GAMMA,
    )
    return Learned(scorer, unconverged=fit.unconverged)


@dataclass(frozen=True)
class DenseRbfScorer:
    """`f(x) = sum(alpha * y * exp(-gamma * |x - z|^2)) + bias` over support vectors z."""

    vectors: np.ndarray
    #: A row for each label: the numbers of its support vectors, with their `alpha * y`.
    coefficients: Rows
    bias: np.ndarray
    gamma: float

    def scores(self, rows: Rows) -> np.ndarray:
        dense, scores = _dense(rows), np.empty((rows.height, len(self.bias)), np.float32)
        for start in range(0, rows.height, _ROWS_AT_ONCE):
            some = dense[start : start + _ROWS_AT_ONCE]
            values = self.vectors @ (2 * some.T)
            values -= self._squared_lengths[:, None]
            values -= np.square(some).sum(axis=1)
            values *= np.float32(self.gamma)
            np.exp(values, out=values)
            scores[start : start + _ROWS_AT_ONCE] = (self._coefficients @ values).T + self.bias
        return scores

    def contributions(self, row: Rows, label: int) -> np.ndarray:
        """A single entry means nothing, so all get an equal part."""
        return np.full(row.width, (self.scores(row)[0, label] - self.bias[label]) / row.width)

    def weights_of(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        return np.empty(0, np.int64), np.empty(0, np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"vectors": packed(self.vectors), "bias": self.bias, "gamma": np.array([self.gamma])}
        return own | self.coefficients.arrays("coefficients")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], width: int, labels: int) -> Self:
        vectors = unpacked(arrays["vectors"], width)
        coefficients = rows_from_arrays(arrays, "coefficients", len(vectors))
        checked(coefficients.indptr, np.int64, labels + 1)
        [gamma] = checked(arrays["gamma"], np.float64, 1).tolist()
        return cls(vectors, coefficients, checked(arrays["bias"], np.float32, labels), gamma)

    @cached_property
    def _squared_lengths(self) -> np.ndarray:
        return np.square(self.vectors).sum(axis=1)

    @cached_property
    def _coefficients(self) -> Any:
        return self.coefficients.to_scipy()


def _dense(rows: Rows) -> np.ndarray:
    return rows.data.reshape(rows.height, rows.width)
