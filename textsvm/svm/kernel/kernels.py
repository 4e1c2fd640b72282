"""Kernels, and their sums with positive weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from textsvm.errors import DataError
from textsvm.numerics.rows import Rows
from textsvm.svm.kernel import kernel_loops as loops

KINDS = {"linear": loops.POLY, "poly": loops.POLY, "rbf": loops.RBF, "sigmoid": loops.SIGMOID}


@dataclass(frozen=True)
class Part:
    """`weight` times one of these.

    linear:  x.z
    poly:    (gamma * x.z + coef0) ^ degree
    rbf:     exp(-gamma * |x - z|^2)
    sigmoid: tanh(gamma * x.z + coef0)
    """

    name: str
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1
    weight: float = 1.0


#: The sum of its parts.
Kernel = tuple[Part, ...]
LINEAR: Kernel = (Part("linear"),)


def make_kernel(parts: Iterable[Mapping[str, Any]], rows: Rows) -> Kernel:
    """From the keys `kernel`, `gamma`, `degree`, `coef0` and `weight` of each part.

    Those that are None take values that suit unit-length documents.
    """
    kernel = []
    for keys in parts:
        name, weight = keys["kernel"], float(keys.get("weight", 1))
        if name == "linear":
            kernel.append(Part(name, weight=weight))
            continue
        gamma = scaled_gamma(rows) if keys["gamma"] in (None, "scale") else keys["gamma"]
        coef0 = keys["coef0"] if name != "rbf" else 0
        if coef0 is None:
            coef0 = 1 if name == "poly" else 0
        degree = (keys["degree"] or 2) if name == "poly" else 1
        kernel.append(Part(name, float(gamma), float(coef0), int(degree), weight))
    return tuple(kernel)


def as_table(kernel: Kernel) -> np.ndarray:
    """The kernel as compiled code reads it."""
    table = [(KINDS[p.name], p.weight, p.gamma, p.coef0, p.degree) for p in kernel]
    return np.array(table, np.float64)


def is_linear(kernel: Kernel) -> bool:
    return all(part.name == "linear" for part in kernel)


def always_semidefinite(kernel: Kernel) -> bool:
    """Whether every matrix of this kernel is positive semi-definite (Mercer's condition)."""
    return all(part.name != "sigmoid" and part.coef0 >= 0 for part in kernel)


def evaluate(kernel: Kernel, dots: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Kernel values of pairs, from their dot products and the sums of their squared lengths."""
    values = np.array(dots, np.float64)
    loops.apply_kernel(as_table(kernel), values, 0.0, lengths)
    return values


def diagonal(kernel: Kernel, norms: np.ndarray) -> np.ndarray:
    """`k(x, x)` for these squared lengths, rounded to float32 as the whole matrix is."""
    values = evaluate(kernel, norms, 2 * norms)
    if not np.abs(values).max(initial=0) < 1e30:
        raise DataError("Kernel values overflow. Scale the features, or lower gamma or degree.")
    return values.astype(np.float32).astype(np.float64)


def scaled_gamma(rows: Rows) -> float:
    """scikit-learn's `1 / (columns * variance)`, which is about 1 for unit-length documents."""
    values, cells = rows.data.astype(np.float64), max(rows.height * rows.width, 1)
    mean = values.sum() / cells
    spread = np.square(values - mean).sum() + (cells - len(values)) * mean**2
    return float(rows.height / spread) if spread > 0 else 1.0
