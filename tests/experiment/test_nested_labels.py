"""Labels in two columns are measured as the paths that a model of them gives."""

import pytest

from textsvm import run
from textsvm.config.data_settings import DataSettings
from textsvm.experiment.categorization_run import evaluate
from textsvm.experiment.comparison import compare

COLUMNS = ("Team", "Kind")
KINDS = {"refund": "Billing", "invoice": "Billing", "late": "Shipping", "lost": "Shipping"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested")
    rows = [f"{kind} {word},{team},{kind}" for kind, team in KINDS.items() for word in "uvwxyz"]
    (path := folder / "a.csv").write_text("\n".join(["text,Team,Kind", *rows]))
    data = {"train": str(path), "test": str(path), "label_columns": COLUMNS}
    return path, run({"data": data, "report": {"page": False}}, out=folder / "run")


def test_evaluate_reads_the_columns_as_training_did(trained, tmp_path):
    path, first = trained
    measured = evaluate(first.folder / "model.tsvm", path, tmp_path / "out").results
    assert measured["metrics"]["accuracy"] == 1
    assert [level["name"] for level in measured["levels"]] == list(COLUMNS)


def test_the_truth_of_a_comparison_has_the_same_paths(trained, tmp_path):
    path, first = trained
    files = [first.folder / "predictions.csv", first.folder / "truth.csv"]
    data = DataSettings(label_columns=COLUMNS)
    results = compare(files, tmp_path / "out", truth=path, data_settings=data).results
    assert [variant["metrics"]["accuracy"] for variant in results["variants"]] == [1, 1]
