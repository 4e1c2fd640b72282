"""The default pipeline without its encoder, and predicting with a model."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.corpora import Part, newsgroups, nltk_corpora, reuters
from benchmarks.harness import Cost, Row, job, timed
from benchmarks.jobs.pipeline import PEER, accuracy, peer_pipeline, sizes
from textsvm import TextClassifier
from textsvm.config import load_config
from textsvm.evaluation.confidence import calibration_error
from textsvm.runtime.parallel import thread_count

WORDS = {"extends": "auto", "meaning": {"encoder": "none"}}


def _tolerant_sum(matrix: csc_matrix, axis: int | None = None, **options: Any) -> Any:
    """LibMultiLabel 0.10 sums labels along an axis 2, which today's SciPy refuses."""
    return matrix.toarray().sum(0 if axis == 2 else axis)


def _lines(part: Part) -> list[str]:
    return [" ".join(re.findall(r"\w+", text.lower())) for text in part.texts]


def _train_fasttext(part: Part, epochs: int) -> Cost:
    import fasttext

    part = part.sample(len(part.texts))  # It learns in file order, so the order must be random.
    with TemporaryDirectory() as folder:
        path = Path(folder) / "train.txt"
        lines = map("__label__{} {}".format, part.labels, _lines(part))
        path.write_text("\n".join(lines), "utf-8")
        options = {"epoch": epochs, "thread": thread_count(), "verbose": 0}
        return timed(lambda: fasttext.train_supervised(str(path), **options), 1)


@job
def auto() -> Iterator[Row]:
    """Training on words alone.

    `auto` with `meaning.encoder=none`, fitted from Python; quality is on the test part. Ours on
    Reuters is the mean of seeds 0 to 4. LibMultiLabel has a bias (`-B 1`). fastText is otherwise
    untuned, and its time leaves out preparing its input.
    """
    from libmultilabel import linear

    train, test = reuters().train, reuters().test
    binarizer = MultiLabelBinarizer().fit(train.labels)

    def f1(predicted: np.ndarray) -> list[float]:
        truth = binarizer.transform(test.labels)
        return [f1_score(truth, predicted, average=kind) for kind in ("micro", "macro")]

    def thresholding() -> Any:
        Y = csr_matrix(binarizer.transform(train.labels), dtype=float)
        with patch.object(csc_matrix, "sum", _tolerant_sum):
            return linear.train_thresholding(
                Y, tfidf.fit_transform(train.texts), options="-B 1", verbose=False
            )

    models = [TextClassifier(load_config(WORDS, {"seed": seed})) for seed in range(5)]
    seconds = np.mean([timed(partial(m.fit, train.texts, train.labels), 1).seconds for m in models])
    ours = np.mean([f1(binarizer.transform(m.predict(test.texts))) for m in models], axis=0)
    tfidf = TfidfVectorizer(sublinear_tf=True)
    peer = timed(thresholding, 1)
    theirs = f1(linear.predict_values(peer.result, tfidf.transform(test.texts)) > 0)
    note = "micro / macro F1 {:.3f} / {:.3f} against {:.3f} / {:.3f}".format(*ours, *theirs)
    yield Row(
        "`auto`", "Reuters", Cost(float(seconds)), "LibMultiLabel `thresholding`", peer, 2, note
    )

    for split in sizes():
        cost = timed(partial(TextClassifier(WORDS).fit, split.train.texts, split.train.labels), 2)
        truth = np.array(split.test.labels)
        right = cost.result.predict(split.test.texts) == truth
        error = calibration_error(cost.result.predict_proba(split.test.texts).max(axis=1), right)
        # fastText's time is proportional to its epochs, so the largest corpus gets a tenth.
        epochs = 5 if len(truth) > 10_000 else 50
        peer = _train_fasttext(split.train, epochs).times(50 / epochs)
        answers = [best[0][9:] for best in peer.result.predict(_lines(split.test))[0]]
        against = f" against {np.mean(answers == truth):.3f}" if epochs == 50 else ""
        note = f"accuracy {right.mean():.3f}{against}; calibration error {error:.3f}"
        peer_name = "fastText, 50 epochs" + ("" if epochs == 50 else " (scaled from 5)")
        yield Row("`auto`", split.name, cost, peer_name, peer, 1, note)


@job
def words_on_other_corpora() -> Iterator[Row]:
    """Words alone, on other corpora.

    NLTK's corpora, with a seeded quarter held out. The peer's accuracy is the better, on that
    quarter, of words and word pairs. Its time is that of `GridSearchCV` choosing between the two
    and three values of C. `auto`'s candidates were chosen on samples of these corpora.
    """
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)], "linearsvc__C": [0.3, 1, 3]}
    for split in nltk_corpora():
        name = split.name
        ours = timed(partial(accuracy, TextClassifier(WORDS), split), 1)
        peer = timed(partial(accuracy, GridSearchCV(peer_pipeline(), grid), split), 1)
        best = max(accuracy(peer_pipeline(ngram_range=(1, n)), split) for n in (1, 2))
        yield Row(
            "`auto`", name, ours, PEER, peer, 2, f"accuracy {ours.result:.3f} against {best:.3f}"
        )


@job
def prediction() -> Iterator[Row]:
    """Predicting and explaining.

    Models of single words, on the test part of 20 Newsgroups. fastText needs text that is
    lowercased and split, and is timed with that step and without. The peer explains by
    multiplying each row by `coef_`.
    """
    train, test = newsgroups().train, newsgroups().test
    model = TextClassifier({"select": {"k": "all"}}).fit(train.texts, train.labels)
    pipeline = peer_pipeline(stop_words="english").fit(train.texts, train.labels)
    ours, fasttext = timed(partial(model.predict, test.texts)), _train_fasttext(train, 1).result
    raw = timed(lambda: fasttext.predict(_lines(test)))
    yield Row("Batch", "7,532 posts", ours, "fastText, from raw text", raw, 3)
    prepared = timed(partial(fasttext.predict, _lines(test)))
    yield Row("Batch", "7,532 posts", ours, "fastText, from prepared text", prepared, 3)

    def one_by_one(predictor: Any) -> Cost:
        return timed(lambda: [predictor.predict([text]) for text in test.texts[:1000]]).times(1e-3)

    yield Row("One document", "1 post", one_by_one(model), PEER, one_by_one(pipeline), 3)

    def explain() -> list[np.ndarray]:
        X, names = pipeline[0].transform(test.texts), pipeline[0].get_feature_names_out()
        labels, weights = pipeline[1].decision_function(X).argmax(axis=1), pipeline[1].coef_
        return [
            names[row.indices[np.argsort(-np.abs(row.data * weights[label, row.indices]))[:10]]]
            for row, label in zip(X, labels, strict=True)
        ]

    ours = timed(partial(model.explain, test.texts))
    yield Row("`explain`", "7,532 posts", ours, PEER, timed(explain), 2)
