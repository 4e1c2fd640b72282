import pytest

from textsvm.output.reading_back import read_predictions


@pytest.mark.parametrize(("name", "ids"), [("queue", ["1", "2"]), ("ticket_id", ["a", "b"])])
def test_kept_columns_give_the_ids_that_the_input_gave(name, ids, tmp_path):
    path = tmp_path / "p.csv"
    path.write_text(f"{name},text,labels,needs_review\na,one,x,no\nb,two,x|y,no\n")
    assert read_predictions(path) == (ids, [("x",), ("x", "y")])
