"""How disputed texts are attributed."""

from typing import Annotated, Literal

from pydantic import Field

from textsvm.config.section import Count, Positive, Section

Finite = Annotated[float, Field(allow_inf_nan=False)]


class PublishedPlane(Section):
    name: str = Field(description="What to call the plane.")
    weights: Annotated[dict[str, Finite], Field(min_length=1)] = Field(
        description="A factor for each word's rate per 1,000 words."
    )
    threshold: Finite = Field(description="The sum at which the author changes.")
    above: str = Field(description="The author of texts whose sum is above the threshold.")


class AttributionSettings(Section):
    method: Literal["svm", "exact", "l1", "sla"] = Field(
        "svm", description="What gives the verdict. All but `svm` are planes between two authors."
    )
    beside: tuple[Literal["svm", "delta", "exact", "l1", "sla"], ...] = Field(
        ("delta", "exact"), description="Other opinions. One that disagrees makes a verdict weak."
    )
    candidates: tuple[str, ...] = Field(
        (), description="The known authors to choose among. By default, all of them."
    )
    words: Annotated[Count, Field(le=2000)] | str | tuple[str, ...] = Field(
        100,
        description="The words that planes may use: this many of the most frequent, "
        "`mosteller_wallace` (their 70), a file or a list.",
    )
    max_words: Annotated[Count, Field(le=8)] = Field(
        3, description="The largest set of words that `exact` tries."
    )
    nu: Annotated[Positive, Field(le=1e6)] | Literal["auto"] = Field(
        1.0, description="The cost of an error in `l1` and `sla`. `auto` cross-validates it."
    )
    standardize: bool = Field(
        True, description="Fit `l1` and `sla` on rates in standard deviations, not raw ones."
    )
    published: PublishedPlane | None = Field(
        None, description="A plane from the literature, to apply unchanged beside the others."
    )
    even_editions: bool = Field(
        True, description="Even out typography, and remove boilerplate and bylines."
    )
    sample_words: Annotated[Count, Field(ge=100)] | Literal["auto"] = Field(
        "auto", description="The length of a sample, and of the rolling window."
    )
    folds: Annotated[Count, Field(ge=2)] | Literal["auto"] = Field(
        "auto", description="Folds of whole works. As many as there are works leaves one out."
    )
