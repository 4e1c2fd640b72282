"""What every section of a config shares."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Count = Annotated[int, Field(ge=1, le=2**31 - 1), BeforeValidator(_not_a_switch)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_switch)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Metric = Literal["auto", "accuracy", "micro_f1", "macro_f1"]
#: Changes to settings by dotted key, such as `{"model.C": 10}`.
Changes = dict[str, Any]


class Section(BaseModel):
    """Strict and immutable. A field's description is its entry in the config reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        ser_json_inf_nan="strings",
        coerce_numbers_to_str=True,
    )


class TaskSettings(Section):
    """A whole config. Each task has a subclass with the keys that it uses, and no others."""

    task: str
    seed: Seed = Field(0, description="Fixes every random choice.")
    _name: str = PrivateAttr("classic")

    @property
    def name(self) -> str:
        """The config's file name without its suffix; for a dict, `classic` or `custom`."""
        return self._name

    def named(self, name: str) -> Self:
        copy = self.model_copy()
        copy._name = name
        return copy
