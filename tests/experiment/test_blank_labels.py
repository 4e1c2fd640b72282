"""A blank label is unknown: such a row is neither right nor wrong."""

from pathlib import Path

import pytest

from textsvm import TextSVMError
from textsvm.experiment import compare, evaluate, run
from textsvm.output import write_csv


@pytest.fixture
def rows(config, records):
    """Thirty test rows in `partly.csv`, of which every third has no label."""
    rows = [(id, text, label if i % 3 else "") for i, (id, text, label) in enumerate(records[90:])]
    write_csv(Path("partly.csv"), ["id", "text", "label"], rows)
    return rows


def test_a_run_and_an_evaluation_measure_only_the_labelled_rows(config, rows):
    trained = run(config, {"data.test": "partly.csv"})
    for finished in (trained, evaluate(trained.folder / "model.tsvm", "partly.csv")):
        results = finished.results
        assert (results["counts"]["test_documents"], results["metrics"]["accuracy"]) == (20, 1)
        assert "10 rows without a label" in results["notices"][0]


def test_answers_to_unlabelled_rows_may_be_there_or_not(config, rows):
    answers = [(id, label or "login") for id, _, label in rows]
    write_csv(Path("all.csv"), ["id", "labels"], answers)
    ours = run(config, {"data.test": "partly.csv"})
    results = compare([ours, "all.csv"], truth="partly.csv").results
    assert results["comparison"]["documents"] == 20
    assert [variant["metrics"]["accuracy"] for variant in results["variants"]] == [1, 1]
    assert results["notices"] == ["partly.csv: 10 rows left out for want of a label."]
    with pytest.raises(TextSVMError, match="--truth"):
        compare([ours, "all.csv"])
