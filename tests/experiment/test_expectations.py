"""`evaluate` sets its result beside the model's own estimate."""

import pandas as pd
import pytest

from textsvm import TextClassifier
from textsvm.experiment import evaluate


@pytest.fixture
def notices_on(tmp_path, tickets):
    TextClassifier({}).fit(*tickets).save(tmp_path / "m.tsvm")

    def measure(names, more=()):
        texts, labels = tickets
        table = pd.DataFrame({"text": texts, "label": [names.get(name, name) for name in labels]})
        table = pd.concat([table, pd.DataFrame(more, columns=table.columns)])
        table.to_csv(tmp_path / "new.csv", index=False)
        run = evaluate(tmp_path / "m.tsvm", tmp_path / "new.csv", tmp_path / "run")
        return " ".join(run.results["notices"])

    return measure


def test_the_result_stands_beside_the_estimate(notices_on):
    notices = notices_on({})
    assert "Accuracy is 1.000; the model expected 1.000" in notices
    assert "renamed" not in notices


@pytest.mark.parametrize(
    "names", [{"billing": "payments"}, {"billing": "login", "login": "billing"}]
)
def test_renamed_and_swapped_labels_are_pointed_out(notices_on, names):
    notices = notices_on(names)
    assert "worse than expected" in notices
    assert all(f"'{new}' for '{old}'" in notices for old, new in names.items())


def test_strangers_are_drift_and_no_renamed_label(notices_on):
    names = {"billing": "payments", "login": "access", "shipping": "delivery"}
    notices = notices_on(names, [(f"Wo bleibt meine Karte {n}", "cards") for n in range(30)])
    assert "'payments' for 'billing'" in notices and "'cards' for" not in notices
    assert "differ from the training data" in notices
