"""Many labels, and labels in levels."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import depends, generate_tagged, newsgroups, write_jsonl
from benchmarks.harness import Cost, Row, job, peer_python, textsvm

WORDS_ALONE = "--set=meaning.encoder=none"
NO_VALIDATION = "--set=validation.folds=none"
_PEERS = Path(__file__).parents[1] / "label_tree_peers.py"


@dataclass(frozen=True)
class _Outcome:
    training: Cost
    predicting: Cost
    #: P@1, P@5 and the size of the model, in words.
    quality: str


def _records(json_lines: str) -> list[dict]:
    """Omikuji logs to standard output, among the records."""
    return [json.loads(line) for line in json_lines.splitlines() if line.startswith("{")]


def _outcome(training: Cost, predicting: Cost, test: Path, model_folder: str) -> _Outcome:
    pairs = zip(_records(predicting.result), _records(test.read_text("utf-8")), strict=True)
    hits = np.array([np.isin(given["labels"], true["labels"]) for given, true in pairs])
    size = sum(path.stat().st_size for path in Path(model_folder).rglob("*") if path.is_file())
    quality = f"P@1 {hits[:, 0].mean():.3f}, P@5 {hits.mean():.3f}, {size / 1e6:,.0f} MB"
    return _Outcome(training, predicting, quality)


def _ours(train: Path, test: Path, *options: str) -> _Outcome:
    with TemporaryDirectory() as folder:
        model = Path(folder) / "model.tsvm"
        training = textsvm("train", train, "-o", model, WORDS_ALONE, *options, patience=5)
        return _outcome(training, textsvm("predict", model, test, "--top=5"), test, folder)


def _theirs(peer: str, train: Path, test: Path, trees: int = 3) -> _Outcome:
    with TemporaryDirectory() as folder:
        training = peer_python(_PEERS, "train", peer, folder, train, str(trees), repeat=1)
        return _outcome(training, peer_python(_PEERS, "predict", peer, folder, test), test, folder)


@job
def dependencies() -> Iterator[Row]:
    """12,000 labels.

    Whole processes, from raw text: Debian's packages, labelled with those that they depend on.
    Predicting gives the five best labels of 10,682 documents. The peers keep their defaults, which
    are three trees for Omikuji and one for napkinXC, and take scikit-learn's TF-IDF. Our goals:
    P@1 .80 and P@5 .40, from a model under 60 MB.
    """
    name, train, test = depends().name, depends().train.jsonl(), depends().test.jsonl()
    quick, usual = _ours(train, test, NO_VALIDATION), _ours(train, test)
    omikuji, napkin = (_theirs(peer, train, test) for peer in ("omikuji", "napkinxc"))
    for title, ours, peer, theirs, goal in (
        ("`train`, no validation", quick, "Omikuji", omikuji, 2),
        ("`train`", usual, "Omikuji", omikuji, 1),
        ("`train`", usual, "napkinXC", napkin, None),
    ):
        note = f"{ours.quality} against {theirs.quality}"
        yield Row(title, name, ours.training, peer, theirs.training, goal, note)
    for peer, theirs in (("Omikuji", omikuji), ("napkinXC", napkin)):
        yield Row("`predict`", name, usual.predicting, peer, theirs.predicting, 2)


@job
def many_labels(documents: int = 500_000, labels: int = 100_000) -> Iterator[Row]:
    """100,000 labels.

    Whole processes, on generated texts of 30 words with up to three labels each, and 2,000 more to
    test on. The goal is training in 4 GB. Omikuji grows one tree, which its quality and size are
    those of; the time that this tree took is counted three times, for its usual three.
    """
    train = write_jsonl(f"tagged-{documents}-{labels}", generate_tagged(documents, labels, 1))
    test = write_jsonl(f"tagged-test-{labels}", generate_tagged(2000, labels, 2))
    one_tree = _theirs("omikuji", train, test, trees=1)
    growing = float(one_tree.training.result.split()[-1])
    scaled = Cost(one_tree.training.seconds + 2 * growing)
    data = f"{documents:,} generated, {labels:,} labels"
    for title, options in (("`train`, no validation", [NO_VALIDATION]), ("`train`", [])):
        ours = _ours(train, test, *options)
        note = f"{ours.quality} against {one_tree.quality}"
        yield Row(title, data, ours.training, "Omikuji (scaled from one tree)", scaled, 2, note)


@job
def levels() -> Iterator[Row]:
    """Labels in levels.

    20 Newsgroups on words alone, with its names as flat labels and as paths that dots separate.
    The goals: every answer is a valid path, and the leaves are right no less often. With
    `--precision`, a model that is unsure of the leaf stops at a parent.
    """
    posts = newsgroups()
    truth, as_paths = posts.test.labels, "--level-separator=."
    for title, options in (
        ("Flat", []),
        ("In levels", [as_paths]),
        ("In levels, `--precision 0.97`", [as_paths, "--precision=0.97"]),
    ):
        with TemporaryDirectory() as folder:
            model = Path(folder) / "model.tsvm"
            textsvm("train", posts.train.jsonl(), "-o", model, WORDS_ALONE, *options, repeat=1)
            answers = _records(textsvm("predict", model, posts.test.jsonl(), repeat=1).result)
        right = [answer["labels"] == [group] for answer, group in zip(answers, truth, strict=True)]
        note = f"{np.mean(right):.1%} get the right leaf"
        if options:
            note += f"; {_describe_paths(answers, set(truth))}"
        yield Row(title, posts.name, note=note)


def _describe_paths(answers: list[dict], groups: set[str]) -> str:
    paths = [".".join(filter(None, answer["levels"].values())) for answer in answers]
    parents = {group[:end] for group in groups for end, mark in enumerate(group) if mark == "."}
    stopped = np.mean([path in parents for path in paths])
    invalid = sum(path not in groups | parents for path in paths if path)
    return f"{stopped:.1%} stop at a parent; {invalid} invalid paths"
