"""Kernel SVMs against `SVC`, and the perceptron against scikit-learn's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import Perceptron
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import SVC

from benchmarks import corpora
from benchmarks.harness import Cost, Row, job, textsvm, timed
from benchmarks.jobs.virtual import digits
from textsvm import KernelSVM, TextVectorizer, image_shifts
from textsvm.config.text_settings import SelectSettings, WeightingSettings
from textsvm.features.selection import viewer
from textsvm.numerics.rows import as_rows, from_mask
from textsvm.svm.kernel.kernel_svm import fit_kernel
from textsvm.svm.kernel.kernels import Part
from textsvm.svm.linear.perceptron import fit_perceptrons
from textsvm.svm.problem import Problem

GAMMA, C = 0.8, 10
#: `SVC` scores one test document in this many.
STRIDE = 10


@dataclass(frozen=True)
class Vectors:
    name: str
    train: Any
    test: Any
    #: A column for each label.
    targets: np.ndarray

    @classmethod
    def of(cls, split: corpora.Split) -> "Vectors":
        vectorizer = TextVectorizer()
        train = vectorizer.fit_transform(split.train.texts).sorted_indices()
        test = vectorizer.transform(split.test.texts).sorted_indices()
        labels = [[own] if isinstance(own, str) else own for own in split.train.labels]
        return cls(split.name, train, test, MultiLabelBinarizer().fit_transform(labels))

    def problem(self) -> Problem:
        return Problem(as_rows(self.train), from_mask(self.targets.T > 0))

    def sample(self) -> np.ndarray:
        """The middle label of each fifteen, or so, in order of size."""
        by_size = np.argsort(self.targets.sum(axis=0), kind="stable")
        groups = np.array_split(by_size, len(by_size) // 15)
        return np.array([group[len(group) // 2] for group in groups])


def _svc(data: Vectors, matrices: list[tuple[Any, Any]], **kernel: Any) -> Cost:
    """`SVC` on the sample of labels, each with its pair of matrices, scaled to all labels."""

    trains, tests = [train for train, _ in matrices], [test[::STRIDE] for _, test in matrices]
    models, columns = [SVC(C=C, **kernel) for _ in matrices], data.targets.T[data.sample()]
    fitting = timed(lambda: list(map(SVC.fit, models, trains, columns)), repeat=1)
    scoring = timed(lambda: np.array(list(map(SVC.decision_function, models, tests))).T, repeat=1)
    return fitting.then(scoring.times(STRIDE)).times(data.targets.shape[1] / len(matrices))


def _agreement(data: Vectors, ours: Cost, theirs: Cost) -> str:
    gap = np.abs(ours.result[::STRIDE, data.sample()] - theirs.result).max()
    return f"peer on {len(data.sample())} of {data.targets.shape[1]}; scores within {gap:.4f}"


def _all_terms(data: Vectors, halved: bool) -> Iterator[Row]:
    svm, count = KernelSVM(gamma=GAMMA, C=C), len(data.sample())
    ours = timed(lambda: svm.fit(data.train, data.targets).decision_function(data.test))
    seen = replace(data, train=data.train[::2], targets=data.targets[::2]) if halved else data
    theirs = _svc(seen, [(seen.train, seen.test)] * count, gamma=GAMMA)
    note = "a lower bound" if halved else _agreement(data, ours, theirs)
    yield Row("All terms", data.name, ours, "SVC", theirs, 100, note)

    train, test = data.train.astype(np.float64), data.test.astype(np.float64)
    matrices = timed(lambda: [rbf_kernel(part, train, GAMMA) for part in (train, test)], repeat=1)
    theirs = matrices.then(_svc(data, [matrices.result] * count, kernel="precomputed"))
    note = _agreement(data, ours, theirs)
    yield Row("All terms", data.name, ours, "SVC, one precomputed matrix", theirs, 8, note)


def _selected_terms(data: Vectors) -> Row:
    problem, test = data.problem(), as_rows(data.test)
    view = viewer(problem.rows, SelectSettings(k=300), WeightingSettings())
    assert view
    problem, kernel = replace(problem, view=view), (Part("rbf", GAMMA),)
    ours = timed(lambda: fit_kernel(problem, kernel, C).expansion.scores(test))
    terms = [view(problem.positives(label)).columns for label in data.sample()]
    theirs = _svc(data, [(data.train[:, own], data.test[:, own]) for own in terms], gamma=GAMMA)
    note = _agreement(data, ours, theirs)
    return Row("300 for each category", data.name, ours, "SVC", theirs, 10, note)


def _against_svc(split: corpora.Split, halved: bool = False) -> Iterator[Row]:
    data = Vectors.of(split)
    yield from _all_terms(data, halved)
    yield _selected_terms(data)


@job
def kernels_reuters() -> Iterator[Row]:
    """Kernel SVMs on Reuters.

    RBF with gamma 0.8 and C 10: fit all labels and score the test set, from ready vectors. `SVC`
    is timed on the middle label of each 15 or so by size and on a tenth of the test set, and
    scaled to all. Ours also selects the terms; the peer is given them.
    """
    return _against_svc(corpora.reuters())


@job
def kernels_newsgroups() -> Iterator[Row]:
    """Kernel SVMs on 20 Newsgroups.

    Measured as on Reuters, but for the first row: there `SVC` takes a minute a label, so it is
    given half of the training documents, and its time is not scaled up for that.
    """
    return _against_svc(corpora.newsgroups(), halved=True)


def _dense(name: str, X: np.ndarray, y: np.ndarray, **parameters: Any) -> Row:
    def race(model: Any) -> Cost:
        return timed(lambda: (model.fit(X[::2], y[::2]).predict(X[1::2]) != y[1::2]).sum())

    ours, theirs = race(KernelSVM(**parameters)), race(OneVsRestClassifier(SVC(**parameters)))
    note = f"{ours.result} errors against {theirs.result}"
    return Row("Fit and predict", name, ours, "SVC against the rest", theirs, 1, note)


@job
def kernels_dense() -> Iterator[Row]:
    """Kernel SVMs on dense data.

    RBF, trained on every other sample and tested on the rest.
    """
    yield _dense("Digits", *load_digits(return_X_y=True), gamma=0.001, C=C)
    for samples, features in (10_000, 20), (8_000, 500):
        X, y = make_classification(samples, features, n_informative=10, random_state=0)
        yield _dense(f"{samples:,} x {features} generated", X, y, C=C)


def _shifted_digits(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The digits that are hardest to tell apart, each with its four shifts."""
    images, labels = digits("train")
    X = normalize(images.reshape(len(images), -1).astype(np.float32))
    scores = np.sort(KernelSVM(gamma=2, C=C).fit(X[::6], labels[::6]).decision_function(X))
    hardest = np.argsort(scores[:, -1] - scores[:, -2])[: count // 5]
    copies = [X[hardest], *(shift(X[hardest]) for shift in image_shifts((28, 28)))]
    return np.vstack(copies), np.tile(labels[hardest], 5)


@job
def kernels_large() -> Iterator[Row]:
    """Kernel SVMs whose matrix outgrows the cache.

    RBF, with the default cache of 1,024 MB for matrices of 40 and 28 GB. The texts go through the
    whole command `train`, on all terms and without folds. The digits are the 16,800 of MNIST that
    lie nearest to a boundary, each with its four shifts, as a virtual SVM would see them.
    """
    path = corpora.write_jsonl("generated-100000-2", corpora.generate(100_000, 2))
    changes = ["model.kernel=rbf", "select.k=all", "validation.folds=none"]
    options = [part for change in changes for part in ("--set", change)]
    cost = textsvm("train", path, "-o", "m.tsvm", "--config", "classic", *options, repeat=1)
    yield Row("`train`", "100,000 generated texts, 2 labels", cost, note="goal: under a minute")
    X, y = _shifted_digits(84_000)
    cost = timed(lambda: KernelSVM(gamma=2, C=C).fit(X, y), repeat=1)
    note = f"{len(cost.result.support_):,} support vectors"
    yield Row("Fit", "84,000 x 784 digits, 10 classes", cost, note=note)


def _perceptron(data: Vectors) -> Iterator[Row]:
    problem = data.problem()
    ours = timed(lambda: fit_perceptrons(problem))
    note = f"{sum(fit.separated for fit in ours.result)} of {problem.label_count} labels separated"

    def fit_each(peers: list[Perceptron]) -> Cost:
        columns = data.targets.T
        return timed(lambda: [p.fit(data.train, y) for p, y in zip(peers, columns, strict=True)])

    theirs = fit_each([Perceptron(max_iter=fit.epochs, tol=None) for fit in ours.result])
    yield Row("Fit all labels", data.name, ours, "Perceptron, as many passes", theirs, 2, note)
    theirs = fit_each([Perceptron() for _ in ours.result])
    yield Row("Fit all labels", data.name, ours, "Perceptron, its own stop", theirs, 2)


@job
def perceptron() -> Iterator[Row]:
    """The perceptron.

    From ready vectors of all terms. Ours goes on until a pass makes no mistake, for at most 50
    passes; scikit-learn's own rule stops sooner, once the loss levels off.
    """
    for read in corpora.reuters, corpora.newsgroups:
        yield from _perceptron(Vectors.of(read()))
