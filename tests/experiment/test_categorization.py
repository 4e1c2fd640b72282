import json
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from textsvm import TextSVMError
from textsvm.experiment import categorization_run as categorization
from textsvm.experiment import evaluate, run
from textsvm.output import read_predictions

PAGE = {"report.page": True}


def test_the_folder_holds_the_answers_that_were_measured(config):
    finished = run(config, PAGE, "out")
    assert {path.name for path in finished.folder.iterdir()} == {
        *("report.html", "results.json", "predictions.csv", "truth.csv"),
        *("config.yaml", "model.tsvm", "figures", "tables"),
    }
    assert json.loads(Path("out/results.json").read_bytes()) == finished.results
    ids, predicted = read_predictions("out/predictions.csv")
    assert ids == [f"t{i}" for i in range(90, 120)]
    expected = f1_score(read_predictions("out/truth.csv")[1], predicted, average="macro")
    assert finished.results["metrics"]["macro_f1"] == pytest.approx(expected)
    assert finished.results["metrics"]["accuracy"] == pytest.approx(28 / 30)


def test_skipping_the_page_keeps_the_numbers(config):
    quick, full = run(config), run(config, PAGE)
    assert not (quick.folder / "report.html").exists()
    assert quick.results["metrics"] == full.results["metrics"]


def test_the_saved_config_repeats_a_hold_out_from_another_folder(config, monkeypatch):
    first = run(config, ["data.test=null", "seed=7"], "first")
    assert "held out" in first.results["split"]
    assert first.results["counts"]["test_documents"] == pytest.approx(90 / 4, abs=1)
    monkeypatch.chdir("first")
    again = run("config.yaml", out="again")
    assert Path("again/predictions.csv").read_bytes() == Path("predictions.csv").read_bytes()
    assert again.results["provenance"]["data"] == first.results["provenance"]["data"]


def test_odd_test_documents_are_counted_and_kept(config, write, records):
    odd = [("new", "invoice", "legal"), ("bare", "refund", []), ("alien", "zzz", "login")]
    write("test.jsonl", [*records[90:], *odd, ("copy", *records[0][1:])])
    results = run(config, PAGE).results
    counts = results["counts"]
    assert counts["test_documents"] == 34
    assert counts["documents_without_label"] == counts["documents_without_known_word"] == 1
    assert results["unseen_labels"] == ["legal"]
    assert results["metrics"]["macro_recall"] <= 3 / 4
    assert [(p["id"], p["training_id"]) for p in results["copies"]["pairs"]] == [("copy", "t0")]


def test_mistakes_and_doubtful_labels_are_quoted(config, write, records):
    write("train.jsonl", [*records[:90], ("odd", "Parcel courier, tracking late", "login")])
    results = run(config, PAGE).results
    assert {mistake["id"] for mistake in results["mistakes"]} == {"t118", "t119"}
    [doubtful] = results["mislabelled"]
    assert (doubtful["id"], doubtful["predicted"]) == ("odd", ["shipping"])
    assert ["Parcel", 1] in doubtful["excerpt"]
    private = run(config, {**PAGE, "report.examples": 0}).results
    assert private["mistakes"] == private["mislabelled"] == []


def test_the_test_set_plays_no_part_in_training(config, write, records):
    changes = {"search.grid": {"model.C": [0.01, 1]}}
    first = run(config, changes)
    write("test.jsonl", [(id, text, "login") for id, text, _ in records[100:]])
    second = run(config, changes)
    assert first.results["trials"] == second.results["trials"]
    assert (first.model.scores(["late invoice"]) == second.model.scores(["late invoice"])).all()


def test_a_validation_set_stands_in_for_folds(config, write, records):
    write("train.jsonl", records[:70])
    results = run(config, {**PAGE, "data.validation": write("dev.jsonl", records[70:90])}).results
    assert results["model"]["quality"]["documents"] == 20
    assert list(results["provenance"]["data"]) == ["train", "validation", "test"]


def test_evaluating_the_saved_model_gives_the_measures_of_the_run(config):
    trained = run(config)
    measured = evaluate(trained.folder / "model.tsvm", "test.jsonl")
    assert measured.results["metrics"] == trained.results["metrics"]
    assert (measured.folder / "report.html").exists()


def test_runs_never_share_or_replace_a_folder(config):
    assert len({run(config).folder for _ in range(3)}) == 3
    Path("mine").mkdir()
    Path("mine/results.json").write_text("mine")
    with pytest.raises(TextSVMError, match="already holds files"):
        run(config, out="mine")
    assert Path("mine/results.json").read_text() == "mine"


@pytest.mark.parametrize("out", [None, "runs/named"])
def test_an_interrupted_run_leaves_nothing(config, monkeypatch, out):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(categorization, "write_report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(config, PAGE, out)
    assert not list(Path("runs").iterdir())


def test_a_config_without_data_says_what_to_set(config):
    with pytest.raises(TextSVMError, match=r"--set data\.train=FILE"):
        run({})
