import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

from textsvm import TextSVMError
from textsvm.cli import experiments as commands
from textsvm.experiment import compare, run
from textsvm.output import read_predictions, write_csv


@pytest.fixture
def ours(config):
    """The run `ours`, and its (id, label) answers."""
    run(config, out="ours")
    ids, labels = read_predictions("ours/predictions.csv")
    return [(id, label) for id, (label,) in zip(ids, labels, strict=True)]


def saved(name, rows):
    write_csv(Path(name), ["id", "labels"], rows)
    return name


def test_other_tools_are_aligned_by_id_and_tested_with_holm(ours):
    worse = [(id, "other") for id, _ in ours[:7]] + ours[7:]
    results = compare(["ours", saved("worse.csv", worse[::-1]), saved("same.csv", ours)]).results
    _, worse, same = results["variants"]
    assert worse["difference"] == pytest.approx(-7 / 30)
    assert worse["p_holm"] == pytest.approx(2 * binomtest(0, 7).pvalue)
    assert (same["difference"], same["p_holm"]) == (0, 1)
    assert results["comparison"]["winner"] is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "missing: 1, such as 't90'"),
        (lambda rows: [*rows, ("extra", "login")], "such as 'extra'"),
        (lambda rows: [*rows, rows[3]], "such as 't93'"),
    ],
)
def test_ids_that_do_not_match_are_refused(ours, change, message):
    with pytest.raises(TextSVMError, match=message):
        compare(["ours", saved("theirs.csv", change(ours))])


def test_runs_that_disagree_on_the_truth_are_refused(ours, config, write, records):
    write("test.jsonl", records[90:])
    with pytest.raises(TextSVMError, match="true labels of 't118'"):
        compare(["ours", run(config)])


def test_files_alone_need_the_truth(ours):
    files = [saved("a.csv", ours), saved("b.csv", ours)]
    with pytest.raises(TextSVMError, match="--truth"):
        compare(files)
    results = compare(files, truth="test.jsonl", baseline="b.csv", metric="macro_f1").results
    assert results["variants"][0]["metrics"]["accuracy"] == pytest.approx(28 / 30)
    assert results["variants"][0]["p"] == 1


def test_a_folder_that_is_not_a_run_is_refused(ours):
    Path("empty").mkdir()
    with pytest.raises(TextSVMError, match="not a finished run"):
        compare(["ours", "empty"])


def test_the_truth_is_read_with_the_flags_that_its_errors_name(ours):
    rows = [(id, "some text", "other", label) for id, label in ours]
    write_csv(Path("two.csv"), ["id", "text", "label", "checked"], rows)
    files = [saved("a.csv", ours), saved("b.csv", ours)]
    flags = ["--truth", "two.csv", "--label", "checked", "--out", "out"]
    assert CliRunner().invoke(commands.compare, [*files, *flags]).exit_code == 0
    variants = json.loads(Path("out/results.json").read_bytes())["variants"]
    assert variants[0]["metrics"]["accuracy"] == 1
