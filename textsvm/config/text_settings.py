"""From text to weighted, selected terms."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from textsvm.config.section import Count, Fraction, Section
from textsvm.errors import suggest

LONGEST_NGRAM = 8


def _rising(sizes: tuple[int, int]) -> tuple[int, int]:
    if not sizes[0] <= sizes[1] <= LONGEST_NGRAM:
        raise ValueError(f"should be [shortest, longest], at most {LONGEST_NGRAM}, such as [1, 2]")
    return sizes


def _known_stemmer(name: str) -> str:
    if name != "none":
        import Stemmer

        if name not in Stemmer.algorithms():
            raise ValueError(f"is not a stemmer. {suggest(name, ['none', *Stemmer.algorithms()])}")
    return name


def _known_tokenizer(tokenizer: Any) -> Any:
    if isinstance(tokenizer, str) and tokenizer != "builtin" and not tokenizer.startswith("nltk:"):
        raise ValueError("should be builtin or an NLTK class, such as nltk:TweetTokenizer")
    return tokenizer


Sizes = Annotated[tuple[Count, Count], AfterValidator(_rising)]
_NullIsNone = BeforeValidator(lambda value: "none" if value is None else value)
_NoneIsNull = BeforeValidator(lambda value: None if value == "none" else value)


class TextSettings(Section):
    stop_words: Annotated[str | tuple[str, ...], _NullIsNone] = Field(
        "english",
        description="`english` (function words), `none`, `nltk:LANGUAGE`, a file or a list.",
    )
    stem: Annotated[str, _NullIsNone, AfterValidator(_known_stemmer)] = Field(
        "none", description="`none`, or the language of a Snowball stemmer, such as `english`."
    )
    ngrams: Annotated[Sizes | None, _NoneIsNull] = Field(
        (1, 1), description="The shortest and longest run of words that is a term, or `none`."
    )
    char_ngrams: Annotated[Sizes | None, _NoneIsNull] = Field(
        None, description="The shortest and longest run of characters that is a term, or `none`."
    )
    symbols: bool = Field(False, description="Count punctuation marks and emoji as words.")
    min_df: Count | Fraction = Field(
        1, description="Drop terms in fewer training documents than this number, or share."
    )
    max_df: Annotated[float, Field(gt=0)] = Field(
        1.0, description="Drop terms in more training documents than this share (to 1), or number."
    )
    max_ngrams: Count = Field(
        4_000_000, description="About how many distinct n-grams to keep, the most frequent first."
    )
    tokenizer: Annotated[str | Callable[[str], Iterable[str]], AfterValidator(_known_tokenizer)] = (
        Field("builtin", description="`builtin`, `nltk:CLASS` or, from Python, any callable.")
    )
    strip: tuple[Literal["headers", "quotes", "signatures"], ...] = Field(
        (), description="Parts of posts and mail to remove: `headers`, `quotes`, `signatures`."
    )
    keep_label_headers: bool = Field(
        False, description="Keep the `Newsgroups:`, `Xref:` and `Followup-To:` of Usenet posts."
    )
    context: Count | None = Field(
        None, description="Classify the word marked `[[so]]`, by this many words on each side."
    )
    legacy_tokens: bool = Field(
        False,
        description="Split text exactly as 0.1 did. Models that it saved have this set.",
    )

    @property
    def joins_negations(self) -> bool:
        """Whether `won't` stays one word. A stop list needs that, to tell it from `won`."""
        return self.stop_words != "none" and not self.legacy_tokens

    @model_validator(mode="after")
    def _has_terms(self) -> Self:
        if not self.ngrams and not self.char_ngrams:
            raise ValueError("ngrams and char_ngrams are both none, so there are no terms. Set one")
        return self


class WeightingSettings(Section):
    tf: Literal["binary", "raw", "log"] = Field(
        "log", description="`binary` is 1, `raw` the count, and `log` is `1 + ln(count)`."
    )
    idf: Annotated[Literal["smooth", "textbook", "none"], _NullIsNone] = Field(
        "smooth",
        description="`smooth` is `1 + ln((1 + N) / (1 + df))`, `textbook` `ln(N / df)`, `none` 1.",
    )
    normalize: Annotated[Literal["l2", "none"], _NullIsNone] = Field(
        "l2", description="`l2` gives each document unit length; or `none`."
    )
    scale: Annotated[Literal["none", "log_ratio", "relevance"], _NullIsNone] = Field(
        "none",
        description="Scale terms for each label: `none`, `log_ratio` or `relevance`.",
    )


class SelectSettings(Section):
    method: Literal["mutual_information", "chi2"] = Field(
        "mutual_information", description="`mutual_information` or `chi2`, of a term's presence."
    )
    k: Count | Literal["all"] = Field(
        300, description="How many terms each category keeps, or `all`."
    )
