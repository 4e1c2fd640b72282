"""What the estimators of matrices check at their doors: parameters, matrices and weights."""

import warnings
from functools import cache
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import Field, InstanceOf, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from textsvm.errors import ConfigError, DataError
from textsvm.numerics.rows import require_sound

Cost = Annotated[float, Field(gt=0)]  # It may be infinite.
PositiveNumber = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegativeNumber = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Tolerance = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | InstanceOf[np.random.RandomState]

_MATRIX = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def check_parameters(estimator: BaseEstimator) -> None:
    """Raise unless each parameter fits its annotation in the constructor."""
    kind: type = type(estimator)
    for name, adapter in _parameter_types(kind).items():
        value = getattr(estimator, name)
        value = value.item() if isinstance(value, np.generic) else value
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError as error:
            wanted = "; or ".join(e["msg"].removeprefix("Input should ") for e in error.errors())
            raise ConfigError(
                f"{kind.__name__}: {name} is {value!r}, and should {wanted}."
            ) from None


@cache
def _parameter_types(kind: type) -> dict[str, TypeAdapter[Any]]:
    # A user's subclass may have a constructor of its own, without annotations.
    ours: Any = next(base for base in kind.__mro__ if base.__module__.startswith("textsvm."))
    hints = get_type_hints(ours.__init__, include_extras=True)
    return {name: TypeAdapter(hint) for name, hint in hints.items() if name != "return"}


def training_data(estimator: BaseEstimator, X: Any, y: Any, **options: Any) -> tuple[Any, Any]:
    """X as a dense or CSR matrix of floats, and y. The estimator remembers X's columns."""
    require_sound(X)
    require_sound(y)
    return validate_data(estimator, X, y, **_MATRIX, **options)


def regression_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[Any, np.ndarray]:
    """As `training_data`, with one finite float64 for each sample."""
    X, y = training_data(estimator, X, y)
    return X, check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def samples(estimator: BaseEstimator, X: Any, *, reset: bool = False) -> Any:
    """X as a dense or CSR matrix of floats, if it has the columns that the estimator learned."""
    require_sound(X)
    return validate_data(estimator, X, reset=reset, **_MATRIX)


def sample_weights(weights: Any, count: int) -> np.ndarray | None:
    """A float64 weight for each of `count` samples, from that many numbers or from one."""
    if weights is None:
        return None
    if np.isscalar(weights):
        weights = np.full(count, weights)
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise DataError(f"sample_weight has the shape {weights.shape}, and should have ({count},).")
    if (weights < 0).any() or not weights.any():
        raise DataError("sample_weight should have no weight below zero, and some above.")
    return weights


def weights_or_ones(weights: Any, count: int) -> np.ndarray:
    checked = sample_weights(weights, count)
    return np.ones(count) if checked is None else checked


def warn_unconverged(which: str = "") -> None:
    warnings.warn(
        f"The solver stopped before it converged{which}. Scale the features, lower C or raise tol.",
        ConvergenceWarning,
        stacklevel=4,
    )
