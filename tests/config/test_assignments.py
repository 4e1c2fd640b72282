import math
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textsvm.config import dump_config, load_any, load_config

ODD = ["%d/%m/%Y", "|", ",", "01", "1.10", "1e3", "0x1F", "1_000", "true", "~", "#", "a #1", "*"]
ODD += ["a: b", "- a", "2024-01-31", "[%d]", "{x}", "@a", "!a", "&a", ">", "?", "'", "=", "---"]


@pytest.mark.parametrize("text", ODD)
def test_text_stays_as_typed_and_survives_a_dump(text, written):
    keys = ("date_format", "sheet", "id_column", "label_separator")
    loaded = load_config({}, [f"data.{key}={text}" for key in keys])
    for config in (loaded, load_config(written(dump_config(loaded)))):
        assert [getattr(config.data, key) for key in keys] == [text] * len(keys)


@given(st.text(string.punctuation + "01 aeé", min_size=1).map(str.strip))
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_unquoted_text_stays_as_typed(text):
    if text and text[0] not in "'\"":
        assert load_config({}, [f"data.sheet={text}"]).data.sheet == text


@pytest.mark.parametrize(
    ("config", "assignment", "expected"),
    [
        ("classic", "data.separator=|", "|"),
        ("classic", "data.separator=';'", ";"),
        ("classic", "data.separator=\t", "\t"),
        ("classic", "data.label_separator=, ", ", "),
        ("classic", "data.label_separator = ;", ";"),
        ("classic", "data.sheet=null", None),
        ("classic", "data.sheet='null'", "null"),
        ("classic", "data.text_columns=01", ("01",)),
        ("classic", "data.text_columns=[01, 1.10, true]", ("01", "1.10", "true")),
        ("classic", "text.stop_words=[007, no]", ("007", "no")),
        ("classic", "text.ngrams=[1, 2]", (1, 2)),
        ("classic", "text.symbols=true", True),
        ("classic", "model.C = .inf", math.inf),
        ("classic", "model.class_weight={01: 2, true: 3}", {"01": 2, "true": 3}),
        ("classic", "model.class_weight=balanced", "balanced"),
        ("classic", "search.grid={text.stem: [none, english]}", {"text.stem": ["none", "english"]}),
        ("authorship", "attribution.words=50", 50),
        ("authorship", "attribution.words=[01, to]", ("01", "to")),
    ],
)
def test_a_value_is_read_in_the_form_that_its_key_takes(config, assignment, expected):
    section, key = assignment.partition("=")[0].strip().split(".")
    assert load_any(config, [assignment]).model_dump()[section][key] == expected


def test_a_label_may_hold_a_dot():
    assert load_config({}, ["model.class_weight.sci.med=2"]).model.class_weight == {"sci.med": 2}


def test_text_in_a_file_stays_as_written(written):
    text = (
        "data: {sheet: 01, id_column: 2024-01-31}\ncompare: {variants: {1.10: {}}, baseline: 1.10}"
    )
    loaded = load_config(written(text))
    assert (loaded.data.sheet, loaded.data.id_column) == ("01", "2024-01-31")
    assert list(loaded.compare.variants) == [loaded.compare.baseline] == ["1.10"]
