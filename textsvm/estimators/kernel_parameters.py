"""The kernel that an estimator's parameters describe."""

from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat

from textsvm.config import load_config
from textsvm.config.model_settings import HIGHEST_DEGREE, KernelName
from textsvm.estimators.checks import PositiveNumber
from textsvm.numerics.rows import Rows
from textsvm.svm.kernel.kernels import Kernel, make_kernel

KernelChoice = KernelName | list[Any] | tuple[Any, ...]
Gamma = PositiveNumber | Literal["scale", "auto"]
Degree = Annotated[int, Field(ge=1, le=HIGHEST_DEGREE)]
Coef0 = FiniteFloat | None


def kernel_of(estimator: Any, rows: Rows) -> Kernel:
    """From `kernel`, `gamma`, `degree` and `coef0`. The training rows decide gamma's scale."""
    if isinstance(estimator.kernel, str):
        gamma = 1 / rows.width if estimator.gamma == "auto" else estimator.gamma
        keys = {name: getattr(estimator, name) for name in ("kernel", "degree", "coef0")}
        return make_kernel([keys | {"gamma": gamma}], rows)
    settings = load_config({"model": {"kernel": list(estimator.kernel)}})
    return make_kernel(settings.model.kernel_parts(), rows)
