from itertools import pairwise

import pytest

from textsvm.experiment import repeats, run, show


@pytest.fixture
def trained_on(monkeypatch):
    """The ids of each training set, in the order of training."""
    real, seen = repeats.train, []

    def train(dataset, *others):
        seen.append(set(dataset.ids))
        return real(dataset, *others)

    monkeypatch.setattr(repeats, "train", train)
    return seen


def test_all_variants_learn_from_the_same_nested_samples(config, trained_on):
    variants = {"bayes": {"model.learner": "naive_bayes"}, "svm": {}}
    finished = run(config, {"compare": {"sizes": [30, 0.1, "all"], "variants": variants}})
    points = finished.table("learning_curves")
    assert points["variant"].tolist() == ["bayes"] * 3 + ["svm"] * 3
    assert points["size"].tolist() == [9, 30, 90] * 2
    assert trained_on[:3] == trained_on[3:]
    samples = sorted(trained_on[:3], key=len)
    assert list(map(len, samples)) == [9, 30, 90]
    assert all(smaller < larger for smaller, larger in pairwise(samples))


def test_a_point_has_the_measures_of_a_run_on_its_sample(config, trained_on, write, records):
    small, whole = run(config, {"compare.sizes": [4]}).results["learning_curves"]
    sample = [record for record in records if record[0] in trained_on[-1]]
    alone = run(config, {"data.train": write("sample.jsonl", sample)}).results
    assert small["metrics"]["accuracy"] == alone["metrics"]["accuracy"] < 28 / 30
    assert small["intervals"] == alone["intervals"]
    assert whole["metrics"]["accuracy"] == pytest.approx(28 / 30)


def test_without_a_test_set_samples_come_from_each_folds_training_part(config, trained_on):
    changes = {"data.test": None, "compare": {"sizes": [12, 80], "folds": 3, "seeds": [1, 2]}}
    results = run(config, changes).results
    assert [point["size"] for point in results["learning_curves"]] == [12, 60]
    wholes, samples = trained_on[:6], trained_on[6:]
    assert all(sample < whole for sample, whole in zip(samples, wholes, strict=True))
    assert results["learning_curves"][0]["spread"]["accuracy"] > 0
    assert "only 60 documents to train on" in results["notices"][0]


def test_curves_reach_the_page_and_the_terminal(config, capsys):
    finished = run(config, {"compare.sizes": [6], "report.page": True})
    assert (finished.folder / "figures" / "learning_curves_accuracy.pdf").exists()
    assert 'id="figure-learning_curves_accuracy"' in (finished.folder / "report.html").read_text()
    show(finished)
    low, _ = finished.results["learning_curves"][0]["intervals"]["accuracy"]
    assert f"{low:.3f}" in capsys.readouterr().out.partition("Learning curves")[2]
