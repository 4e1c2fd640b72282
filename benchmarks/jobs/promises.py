"""Whether what training promises holds on new documents."""

import warnings
from collections.abc import Iterator
from itertools import cycle, product

import numpy as np

from benchmarks.corpora import banking
from benchmarks.harness import Row, job
from textsvm import TextClassifier

#: The share of labels that are drawn again at random.
_NOISE = {"Good labels": 0.0, "Weak labels": 0.3, "Random labels": 1.0}
_TARGETS, _TRIALS = (0.7, 0.8, 0.9, 0.99), 20


@job
def precision() -> Iterator[Row]:
    """A promised precision

    Banking77's queries, with three labels: cards, transfers and the rest. Weak labels have 30%
    drawn again at random. Each of 20 trials draws the training documents anew, asks a model of all
    words for a precision of 0.7, 0.8, 0.9 or 0.99, and measures it on the other documents.
    """
    corpus = banking()
    texts = np.array([*corpus.train.texts, *corpus.test.texts], object)
    intents = [*corpus.train.labels, *corpus.test.labels]
    true = np.array([0 if "card" in name else 1 if "transfer" in name else 2 for name in intents])
    chance = np.random.default_rng(0)
    for (name, noise), size in product(_NOISE.items(), (100, 1000, 10_000)):
        reached = []
        for _, target in zip(range(_TRIALS), cycle(_TARGETS)):
            redrawn = chance.random(len(true)) < noise
            labels = np.where(redrawn, chance.integers(3, size=len(true)), true)
            known, new = np.split(chance.permutation(len(true)), [size])
            model = TextClassifier({"select": {"k": "all"}}, precision=target)
            with warnings.catch_warnings(action="ignore"):
                answers = model.fit(texts[known], labels[known]).predict(texts[new])
            if right := [
                a == b for a, b in zip(answers, labels[new], strict=True) if a is not None
            ]:
                reached.append(np.mean(right) >= target)
        note = f"promised in {len(reached)} trials and reached in {sum(reached)}; goal: 9 in 10"
        yield Row(name, f"{size:,} queries", note=note)
