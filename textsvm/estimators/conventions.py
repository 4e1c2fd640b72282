"""Where the estimators meet scikit-learn's names and habits."""

import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from textsvm.config import Settings
from textsvm.errors import ConfigError, suggest

Result = TypeVar("Result")


def texts_and_labels(method: Callable[..., Result]) -> Callable[..., Result]:
    """Let a method's `X` and `y` also be passed as `texts` and `labels`."""

    @wraps(method)
    def renaming(*args: Any, **named: Any) -> Result:
        for ours, theirs in (("texts", "X"), ("labels", "y")):
            if ours in named and theirs not in named:
                named[theirs] = named.pop(ours)
        return method(*args, **named)

    return renaming


def setting_key(parameter: str) -> str:
    """`model.C` from `model__C`, or from `config__model__C` or `settings__model__C`."""
    key = parameter.removeprefix("config__").removeprefix("settings__").replace("__", ".")
    if (section := key.partition(".")[0]) not in Settings.model_fields:
        raise ConfigError(
            f"Invalid parameter '{parameter}': a setting is named with its section, as in "
            f"model__C. {suggest(section, list(Settings.model_fields))}"
        )
    return key


def plain_value(value: Any) -> Any:
    """Grids of parameters often hold NumPy's numbers."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """A `RandomState` gives another seed at each fit, as it does in scikit-learn."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return plain_value(random_state or 0)


def scoring() -> bool:
    """Whether the caller is one of scikit-learn's scorers, such as `scoring="f1_macro"`.

    They fail on an answer of None, and cross-validation then reports NaN in place of the error.
    """
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(("textsvm.", "sklearn.")) or module.startswith("sklearn.metrics"):
            return module.startswith("sklearn.metrics")
    return False
