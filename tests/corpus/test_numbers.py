import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textsvm.corpus import read_numbers


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.234,50 €", 1234.5),
        ("$1,200.75", 1200.75),
        ("-$5", -5),
        ("(35)", -35),
        ("7%", 0.07),
        ("12,5 %", 0.125),
        ("1\u202f234,5", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("0,123", 0.123),
        ("−1e3", -1000),
        (".5", 0.5),
        (3, 3),
    ],
)
def test_numbers_are_read_as_people_write_them(cell, value):
    assert read_numbers([cell]).values == [value]


def test_the_column_settles_a_cell_with_two_readings():
    assert read_numbers(["1,234", "2,5"]).values == [1.234, 2.5]
    assert read_numbers(["1,234", "2.5"]).values == [1234, 2.5]
    assert read_numbers(["1.234", "2,5"]).decimal_mark == ","
    assert read_numbers(["1,234", "7"]).ambiguous == "1,234"
    assert read_numbers(["1.234", "2.5"], ",").values == [1234, 2.5]


def test_blanks_are_missing_and_codes_are_no_numbers():
    found = read_numbers([None, " ", "n/a", math.nan, "00501", "A12", "1.2.3", True, "1e999"])
    assert all(map(math.isnan, found.values))
    assert found.unread == [4, 5, 6, 7, 8]


@given(st.lists(st.integers(-(10**11), 10**11)), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_read_back_in_every_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read_numbers(cells).values == [amount / 100 for amount in cents]
