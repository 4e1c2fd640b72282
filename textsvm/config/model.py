"""The learner and its parameters."""

from typing import Literal

from pydantic import Field

from textsvm.config.section import Positive, Section


class ModelSettings(Section):
    learner: Literal["svm", "perceptron", "naive_bayes", "logistic_regression"] = Field(
        "svm", description="The SVM, or one of the baselines."
    )
    kernel: Literal["linear"] = Field("linear", description="The kernel.")
    C: Positive = Field(1.0, description="The cost of a margin violation.")
    loss: Literal["hinge", "squared_hinge"] | None = Field(
        None, description="By default `squared_hinge` for the linear kernel, else `hinge`."
    )
    penalty: Literal["l2", "l1"] = Field(
        "l2", description="`l1` gives each category a short list of words. Linear kernel only."
    )
    class_weight: Literal["none", "balanced"] | dict[str, Positive] = Field(
        "none", description="`balanced`, or a factor on `C` for the documents of named labels."
    )
    tol: Positive | None = Field(None, description="The solver's tolerance, if not its own.")
