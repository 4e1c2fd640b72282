"""A run's `config.yaml` finds its files, wherever it and they have gone."""

import shutil
from pathlib import Path

import pytest

from textsvm.config import load_config
from textsvm.experiment import run


@pytest.fixture
def project(config, tmp_path):
    """A folder with data, a stop list, and a comparison in `runs/first`."""
    folder = tmp_path / "project"
    (folder / "data").mkdir(parents=True)
    shutil.move("train.jsonl", folder / "data")
    (folder / "stop.txt").write_text("please\n")
    changes = {
        "data.train": "project/data/*.jsonl",
        "compare.variants": {"own list": {"text.stop_words": "project/stop.txt"}},
    }
    run(config, changes, "project/runs/first")
    return folder


@pytest.mark.parametrize("inner", [".", "variants/01-own-list"])
def test_the_project_can_move_and_leave_a_file_behind(project, tmp_path, inner):
    (tmp_path / "deep").mkdir()
    folder = project.rename(tmp_path / "deep" / "moved") / "runs" / "first" / inner
    again = run(folder / "config.yaml")
    assert (again.folder / "predictions.csv").read_text() == (
        folder / "predictions.csv"
    ).read_text()


def test_a_copy_of_the_project_uses_its_own_files(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    assert load_config(copy / "runs/first/config.yaml").data.train == str(copy / "data/*.jsonl")


def test_the_config_alone_can_move(project):
    shutil.copy(project / "runs/first/config.yaml", "mine.yaml")
    assert Path(load_config("mine.yaml").data.train).parent == project / "data"
