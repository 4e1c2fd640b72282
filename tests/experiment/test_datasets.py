from pathlib import Path

import pytest

from textsvm import TextSVMError
from textsvm.experiment import run, show, variants


@pytest.fixture
def several(config, write, records):
    """Two variants on a data set with a test set, and on one without."""
    datasets = {
        "split": {"data": config["data"]},
        "whole": {"data.train": write("whole.jsonl", records[:60]), "text.stem": "english"},
    }
    compared = {"one term": {"select.k": 1}, "all terms": {"select.k": "all"}}
    compare = {"datasets": datasets, "variants": compared, "folds": 2}
    return {"compare": compare, "report": {"page": False}}


def test_each_data_set_is_a_comparison_of_its_own_and_variants_are_ranked(several, capsys):
    finished = run(several)
    results = finished.results
    splits = [dataset["split"] for dataset in results["datasets"]]
    assert splits == ["the given test set", "2-fold cross-validation"]
    assert {v["name"]: v["mean_rank"] for v in results["ranking"]} == {
        "one term": 2,
        "all terms": 1,
    }
    assert results["p_friedman"] == pytest.approx(0.5, abs=0.02)
    assert [variant.get("p_holm") for variant in results["ranking"]] == [None, 0.5]

    whole = results["datasets"][1]
    alone = run(finished.folder / whole["folder"] / "config.yaml")
    assert alone.model.settings.text.stem == "english"
    assert alone.results["variants"][0]["metrics"] == whole["variants"][0]["metrics"]
    show(finished)
    cell = f"{whole['variants'][0]['metrics']['accuracy']:.3f} ("
    assert cell in capsys.readouterr().out
    assert cell in (finished.folder / "comparison.tex").read_text()


def test_an_interrupted_study_goes_on_where_it_stopped(several, monkeypatch):
    real, tried = variants.assess, []

    def interrupt_the_fourth(name, *others):
        tried.append(name)
        if len(tried) == 4:
            raise KeyboardInterrupt
        return real(name, *others)

    monkeypatch.setattr(variants, "assess", interrupt_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        run(several, out="out")
    with pytest.raises(TextSVMError, match="other settings or data"):
        run(several, {"model.C": 5}, "out")
    run(several, out="out")
    assert tried[3:] == ["all terms", "all terms"]
    assert not list(Path("out").rglob("UNFINISHED.txt"))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({}, "'last', there is no data.train"),
        ({"train": "whole.jsonl"}, "Did you mean 'data.train'"),
        ({"data.train": "absent.csv"}, "absent.csv"),
        ({"data.train": "whole.jsonl", "data.test": "absent.csv"}, "absent.csv"),
        ({"compare.folds": 3}, "Set it for all"),
    ],
)
def test_a_mistake_in_the_last_data_set_is_found_before_any_work(several, last, message):
    several["compare"]["datasets"]["last"] = last
    with pytest.raises(TextSVMError, match=message):
        run(several, out="out")
    assert not Path("out").exists()


def test_with_no_variants_a_data_sets_own_config_repeats_its_folds(several):
    finished = run(several, {"compare.variants": {}, "compare.folds": None})
    again = run(finished.folder / finished.results["datasets"][1]["folder"] / "config.yaml")
    assert again.results["split"] == "5-fold cross-validation"
