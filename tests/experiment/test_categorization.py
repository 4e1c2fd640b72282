import json
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from textsvm import TextSVMError, load
from textsvm.experiment import categorization_run as categorization
from textsvm.experiment import evaluate, run, show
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


def test_each_level_of_the_labels_is_measured(config, write, records, capsys):
    paths = {"billing": "Account > billing", "login": "Account > login", "shipping": "Goods > post"}
    nested = [(id, text, paths[label]) for id, text, label in records]
    write("train.jsonl", nested[:90])
    write("test.jsonl", [*nested[90:99], ("odd", "refund the invoice", "Account > login")])
    finished = run(config, PAGE)
    assert [level["accuracy"] for level in finished.results["levels"]] == [1, 0.9]
    assert 'id="table-levels"' in (finished.folder / "report.html").read_text("utf-8")
    show(finished)
    assert "Level" in capsys.readouterr().out


def test_measuring_abstains_wherever_predicting_does(config, write, records):
    write("test.jsonl", [*records[90:], ("alien", "zzz qqq", "login"), ("one", "please", "login")])
    finished = run(config, {"precision": 0.6})
    texts = [json.loads(line)["text"] for line in Path("test.jsonl").read_text().splitlines()]
    expected = load(finished.folder / "model.tsvm").predict(texts).tolist()
    measured = read_predictions(finished.folder / "predictions.csv")[1]
    assert [labels[0] if labels else None for labels in measured] == expected
    assert expected[-2] is None


def test_label_trees_are_cross_validated_with_the_whole_report(config):
    changes = {"model.trees": 1, "model.best_labels": 2, "data.test": None, "compare.folds": 2}
    results = run(config, {**PAGE, **changes}).results
    assert "label trees" in results["pipeline"]
    assert results["metrics"]["accuracy"] == results["metrics"]["precision_at_1"] > 0.9
