"""The seams: a block and a learner are added by their tables alone."""

from dataclasses import dataclass

import numpy as np
import pytest

from textsvm import TextClassifier, load, run
from textsvm.categorize.learners import LEARNERS
from textsvm.categorize.learners.linear_learner import LinearScorer
from textsvm.categorize.learners.scorer import Learned
from textsvm.cli.app import main
from textsvm.errors import ConfigError, DataError
from textsvm.features.block import Block
from textsvm.features.blocks import BLOCKS
from textsvm.numerics.rows import as_rows


@dataclass
class Shouting(Block):
    """Whether a text has more capitals than is usual in training."""

    usual: float

    @classmethod
    def prepare_training(cls, documents, settings):
        return np.array([sum(map(str.isupper, text)) for text in documents.texts()])

    @classmethod
    def fit(cls, prepared, settings, rows):
        return cls((prepared if rows is None else prepared[rows]).mean())

    def prepare(self, documents):
        return self.prepare_training(documents, None)

    def transform(self, prepared, rows=None):
        return as_rows((prepared if rows is None else prepared[rows])[:, None] > self.usual)

    width = 1

    def column_names(self, columns):
        return ["(shouting)" for _ in columns]

    def arrays(self):
        return {"usual": np.array([self.usual])}

    @classmethod
    def from_arrays(cls, arrays, settings):
        return cls(arrays["usual"][0])


def nearest_centroid(problem, settings):
    sums = problem.members.to_scipy() @ problem.rows.to_scipy()
    return Learned(LinearScorer.of(as_rows(sums), np.zeros(problem.label_count, np.float32)))


def test_a_new_block_is_validated_saved_and_explained(tickets, tmp_path, monkeypatch):
    texts = [text.upper() if i % 2 else text for i, text in enumerate(tickets[0])]
    labels = ["angry" if i % 2 else "calm" for i in range(len(texts))]
    assert TextClassifier({}).fit(texts, labels).summary_["quality"]["accuracy"] < 0.7
    monkeypatch.setitem(BLOCKS, "shouting", Shouting)
    TextClassifier({}).fit(texts, labels).save(tmp_path / "m.tsvm")
    model = load(tmp_path / "m.tsvm")
    assert model.summary_["quality"]["accuracy"] == 1
    assert (
        model.explain(["WHERE IS MY LATE PARCEL, I ASK YOU AGAIN"])[0].terms[0][0] == "(shouting)"
    )


def test_a_new_learner_is_validated_and_saved(tickets, tmp_path, monkeypatch):
    config = {"model": {"learner": "centroid"}}
    with pytest.raises(ConfigError, match="there is no 'centroid'"):
        TextClassifier(config).fit(*tickets)
    monkeypatch.setitem(LEARNERS, "centroid", nearest_centroid)
    TextClassifier(config).fit(*tickets).save(tmp_path / "m.tsvm")
    model = load(tmp_path / "m.tsvm")
    assert model.summary_["quality"]["accuracy"] > 0.9
    assert model.decision_function([""]).tolist() == [[0, 0, 0]]


def test_a_far_index_makes_a_small_model(tmp_path, capsys):
    lines = [f"{i % 2} {7 + i % 2}:1 49999999:{1 + i}e-3" for i in range(12)]
    (tmp_path / "far.svm").write_text("\n".join(lines))
    (tmp_path / "new.svm").write_text("0 8:1 99:5\n0 3:9 7:1")
    for command in ("train far.svm -o m.tsvm", "predict m.tsvm new.svm --as text"):
        with pytest.raises(SystemExit, match="0"):
            main([str(tmp_path / word) if "." in word else word for word in command.split()])
    assert (tmp_path / "m.tsvm").stat().st_size < 10_000
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()[-2:]] == ["1", "0"]


@pytest.mark.parametrize("names", [("t.csv", "v.svm"), ("v.svm", "t.csv")])
def test_a_validation_set_of_the_other_kind_is_refused(tmp_path, names):
    (tmp_path / "t.csv").write_text("text,label\n" + "my parcel,0\nmy invoice,1\n" * 4)
    (tmp_path / "v.svm").write_text("0 1:1\n1 90000:1\n" * 4)
    train, validation = (str(tmp_path / name) for name in names)
    with pytest.raises(DataError, match="the model reads"):
        run({"data": {"train": train, "validation": validation, "test": train}}, out=tmp_path / "o")
