"""Probabilities from scores, by the softmax that makes held-out answers most likely."""

from collections.abc import Sequence

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def softened(counts: np.ndarray, observations: float) -> np.ndarray:
    """Platt's targets: a little of each case's weight is spread evenly over its choices.

    A few `observations` then cannot make a softmax certain, even if all of them were right.
    """
    doubt = 1 / (observations + 2)
    return counts + doubt * (counts.mean(axis=1, keepdims=True) - counts)


def fit_softmax(
    features: np.ndarray,
    counts: np.ndarray,
    start: Sequence[float],
    lowest: Sequence[float],
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """The coefficients `c >= lowest` under which `softmax(features @ c)` is most likely.

    `features` has the shape (cases, choices, coefficients). `counts`, of shape (cases, choices),
    says how often each choice was the true one. A `prior` adds `c' prior c / 2` to the loss.
    """
    from scipy.optimize import minimize

    size = features.shape[-1]
    flat, totals = features.reshape(-1, size), counts.sum(axis=1)
    penalty = np.zeros((size, size)) if prior is None else prior
    observed = counts.ravel() @ flat

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat @ coefficients).reshape(counts.shape)
        highest = logits.max(axis=1)
        odds = np.exp(logits - highest[:, None])
        sums = odds.sum(axis=1)
        expected = (odds * (totals / sums)[:, None]).ravel() @ flat
        pull = penalty @ coefficients
        loss = totals @ (highest + np.log(sums)) + (pull / 2 - observed) @ coefficients
        return loss, expected - observed + pull

    bounds = [(low, None) for low in lowest]
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-7).x
