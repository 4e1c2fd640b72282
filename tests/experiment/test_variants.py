import json
from pathlib import Path

import numpy as np
import pytest

from textsvm import TextSVMError
from textsvm.config import load_config
from textsvm.experiment import run, show, variants

SWEEP = {"compare.sweep": {"select.k": [1, "all"]}}


def test_each_variant_gives_the_answers_of_its_own_run(config):
    finished = run(config, SWEEP)
    assert [row["name"] for row in finished.results["variants"]] == ["k=1", "k=all"]
    for row in finished.results["variants"]:
        home = finished.folder / row["folder"]
        alone = run(home / "config.yaml")
        assert alone.results["metrics"]["macro_f1"] == row["metrics"]["macro_f1"]
        assert (alone.folder / "predictions.csv").read_text() == (
            home / "predictions.csv"
        ).read_text()


def test_the_winner_is_chosen_on_training_folds_alone(config, write, records):
    write("test.jsonl", [(id, text, "billing") for id, text, _ in records[90:]])
    biased = {"model.C": 0.0001, "model.class_weight": {"billing": 1000}}
    results = run(config, {"compare.variants": {"biased": biased, "sound": {}}}).results
    biased, sound = results["variants"]
    assert biased["metrics"]["accuracy"] > sound["metrics"]["accuracy"]
    assert results["comparison"]["winner"] == "sound"
    assert results["metrics"] == sound["metrics"]


def test_without_a_test_set_every_document_is_tested_once_for_each_seed(config):
    finished = run(
        config, {**SWEEP, "data.test": None, "compare.folds": 3, "compare.seeds": [1, 2]}
    )
    row = finished.results["variants"][0]
    repeats = json.loads((finished.folder / row["folder"] / "results.json").read_bytes())["repeats"]
    accuracies = [repeat["metrics"]["accuracy"] for repeat in repeats]
    assert (len(accuracies), finished.results["comparison"]["documents"]) == (6, 90)
    assert row["mean"]["accuracy"] == pytest.approx(np.mean(accuracies))
    assert row["spread"]["accuracy"] == pytest.approx(np.std(accuracies, ddof=1))
    assert "3-fold cross-validation" in (finished.folder / "comparison.tex").read_text()
    again = run(finished.folder / "config.yaml")
    assert again.results["metrics"] == finished.results["metrics"]


def test_finished_variants_survive_an_interruption_and_are_not_run_again(config, monkeypatch):
    real, tried = variants.assess, []

    def interrupt_the_second(name, settings, *others):
        tried.append(settings.select.k)
        if len(tried) == 2:
            raise KeyboardInterrupt
        return real(name, settings, *others)

    monkeypatch.setattr(variants, "assess", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        run(config, SWEEP, "out")
    assert {path.name for path in Path("out").iterdir()} == {"UNFINISHED.txt", "variants"}
    with pytest.raises(TextSVMError, match="other settings or data"):
        run(config, {**SWEEP, "model.C": 5}, "out")
    run(config, SWEEP, "out")
    assert tried == [1, "all", "all"]
    with pytest.raises(TextSVMError, match="already holds files"):
        run(config, SWEEP, "out")


def test_variant_names_cannot_leave_the_folder(config):
    finished = run(config, {"compare.variants": {"../../up": {}, "a/b": {}, "": {}}}, "out")
    assert len(list((finished.folder / "variants").glob("*/results.json"))) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"compare.variants": {"a": {}, "b": {"model.c": 1}}}, "variant 'b'"),
        ({"compare.variants": {"a": {"data.holdout": 0.5}}}, "share their documents"),
        ({**SWEEP, "compare.baseline": "k=al"}, "Did you mean 'k=all'"),
        ({"compare.sweep": {"select.k": [1], "model.C": [1], "model.tol": [0.1]}}, "or two"),
        ({"compare.variants": {"a": {}, "b": {"model.learner": "bayes"}}}, "'b'.*no 'bayes'"),
        ({"compare.variants": {"a": {"attribution.method": "l1"}}}, "does not use"),
        ({"compare.variants": {"a": {"search.grid": {"model.c": [1]}}}}, "unknown key 'model.c'"),
        ({"compare.folds": 3}, "Remove one of the two"),
        ({**SWEEP, "data.train": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_comparison_that_cannot_run_is_refused_and_leaves_nothing(config, changes, message):
    with pytest.raises(TextSVMError, match=message):
        run(config, changes, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("changes", [{}, SWEEP])
def test_seeds_that_agree_still_show_the_interval_for_the_test_set(config, changes, capsys):
    finished = run(config, {**changes, "compare.seeds": [1, 2], "report.page": True})
    variant = finished.results["variants"][-1]
    low, high = variant["intervals"]["accuracy"]
    assert variant["spread"]["accuracy"] == 0
    assert low < 0.85 < 28 / 30 < high
    show(finished)
    digits = 3 if changes else 4
    assert f"{low:.{digits}f}" in capsys.readouterr().out
    for file in ("comparison.md", "comparison.tex", "report.html"):
        assert f"{low:.3f}" in (finished.folder / file).read_text("utf-8")


def test_cross_validation_reports_on_the_answers_of_all_folds(config, write, records):
    write("train.jsonl", [*records[:45], ("odd", "Parcel courier late", "login"), *records[45:90]])
    finished = run(config, {"data.test": None, "compare.folds": 3, "report.page": True})
    results = finished.results
    assert results["confusions"] == [{"true": "login", "predicted": "shipping", "documents": 1}]
    [mistake] = results["mistakes"]
    assert mistake["id"] == "odd"
    assert ["Parcel", 1] in mistake["excerpt"]
    assert sum(bin["documents"] for bin in results["curves"]["calibration"]) == 91
    assert all(item["setting"] != "compare.folds: 5" for item in results["advice"])
    figures = {path.stem for path in finished.folder.glob("figures/*")}
    assert figures == {"precision_recall", "confusion_matrix", "calibration", "rejection"}
    assert "winner" not in (finished.folder / "report.html").read_text("utf-8")


def test_results_come_as_data_frames(config):
    finished = run(config, SWEEP)
    variants = finished.table("variants").set_index("name")
    assert variants.loc["k=all", "metrics.accuracy"] == pytest.approx(28 / 30)
    assert finished.table("per_label")["support"].sum() == 30
    with pytest.raises(TextSVMError, match="Did you mean 'per_label'"):
        finished.table("per-label")


def test_a_swept_key_is_not_searched_by_a_variant_that_extends_auto(config):
    compare = {"variants": {"tuned": {"extends": "auto"}}, "sweep": {"select.k": [2]}}
    [variant] = variants.variant_settings(load_config(config, {"compare": compare})).values()
    assert variant.select.k == 2
    assert variant.search == load_config("auto", {"select.k": 2}).search


def test_an_error_in_training_names_its_variant(config):
    compared = {"sound": {}, "odd": {"model.class_weight": {"biling": 2}}}
    with pytest.raises(TextSVMError, match=r"In the variant 'odd', .*no label 'biling'"):
        run(config, {"compare.variants": compared})
