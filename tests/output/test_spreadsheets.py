import csv
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textsvm.errors import TextSVMError
from textsvm.output import cell, join_labels, read_predictions, split_labels, write_csv
from textsvm.output.spreadsheets import write_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r1", "＝1", "-1\n=2"]


@pytest.mark.parametrize("text", FORMULAS)
def test_no_cell_starts_a_formula(text):
    assert cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "-1e-3", "a=b", "", "'tis"])
def test_numbers_and_words_stay_as_they_are(text):
    assert cell(text) == text


@given(st.lists(st.text("a|\\ ", min_size=1)))
def test_joined_labels_split_back(labels):
    assert split_labels(join_labels(labels)) == labels


def test_predictions_read_back_as_written(tmp_path):
    ids, labels = ["=1", "b", "'-c"], [("@home", "a|b"), (), ("-1", "Billing, refunds")]
    path = tmp_path / "a.csv"
    write_csv(path, ["id", "labels"], zip(ids, map(join_labels, labels), strict=True))
    assert list(csv.reader(path.read_text().splitlines()))[1] == ["'=1", "'@home|a\\|b"]
    assert read_predictions(path) == (ids, labels)


def test_another_tool_s_predictions_are_read(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"id": 1, "label": "true", "prediction": "x"}\n')
    assert read_predictions(path) == (["1"], [("x",)])
    path.write_text('{"guess": "x"}\n')
    with pytest.raises(TextSVMError, match="'id' and 'labels'"):
        read_predictions(path)


def test_a_sheet_keeps_types_and_holds_no_formula(tmp_path):
    row = [
        "=1+1",
        "{=A1}",
        "007",
        -1,
        2**60,
        float("inf"),
        date(2024, 1, 2),
        "<r>&</r>",
        "x" * 40_000,
    ]
    notices = write_xlsx(tmp_path / "a.xlsx", list("abcdefghi"), [row])
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    values = [each.value for each in cells]
    assert values[:7] == ["=1+1", "{=A1}", "007", -1, str(2**60), "inf", datetime(2024, 1, 2)]
    assert values[7].strip() == "<r>&</r>"
    assert "f" not in {each.data_type for each in cells}
    assert "cut" in notices[0]


def test_a_sheet_that_overflows_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr("textsvm.output.spreadsheets.SHEET_ROWS", 2)
    path = tmp_path / "a.xlsx"
    path.write_text("old")
    with pytest.raises(TextSVMError, match="at most 2 rows"):
        write_xlsx(path, ["a"], [[1], [2]])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
