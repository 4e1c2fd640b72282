"""small-text and cleanlab on ready vectors: `labelling_peers.py TASK ARRAYS.npz` prints JSON.

It runs in the peers' environment, and so imports nothing of textsvm's. Arrays other than the
vectors and the true labels have a row for each run, and so have the results.
"""

import json
import sys
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

ROUND, SIZES = 100, (400, 800, 1600)


def classifier(C: float = 100) -> Any:
    """Unit vectors need a high C: scikit-learn's default loses many points on them."""
    return LogisticRegression(C=C, max_iter=200)


def active_learning(arrays: Any) -> dict[str, list[list[float]]]:
    """One classifier's accuracy at each size, on `our_rows` and on those of each strategy."""
    import small_text

    vectors, labels = arrays["vectors"], arrays["labels"]
    dataset, everything = small_text.SklearnDataset(vectors, labels), np.arange(len(labels))

    def accuracies(rows: np.ndarray) -> list[float]:
        models = (classifier().fit(vectors[rows[:size]], labels[rows[:size]]) for size in SIZES)
        return [model.score(arrays["test_vectors"], arrays["test_labels"]) for model in models]

    def asked(strategy: Any, rows: np.ndarray) -> np.ndarray:
        while len(rows) < SIZES[-1]:
            model = small_text.SklearnClassifier(classifier(), labels.max() + 1).fit(dataset[rows])
            others = np.setdiff1d(everything, rows)
            more = strategy.query(model, dataset, others, rows, labels[rows], ROUND)
            rows = np.append(rows, more)
        return rows

    found = defaultdict(list)
    for seed, ours in enumerate(arrays["our_rows"]):
        np.random.seed(seed)
        # It is a better start than the random rows that small-text usually gets.
        kmeans = small_text.EmbeddingKMeans()
        start = kmeans.sample(None, dataset, everything, everything[:0], labels[:0], ROUND, vectors)
        found["ours"].append(accuracies(ours))
        for name in arrays["strategies"].tolist():
            found[name].append(accuracies(asked(getattr(small_text, name)(), start)))
    return found


def label_issues(arrays: Any) -> dict[str, list[list[int]]]:
    """For each of cleanlab's scores and each C, the rows from the most doubtful down."""
    from cleanlab.rank import get_label_quality_scores

    found = defaultdict(list)
    for labels in arrays["labels"]:
        for C in arrays["costs"].tolist():
            chances = cross_val_predict(
                classifier(C), arrays["vectors"], labels, cv=5, method="predict_proba"
            )
            for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
                scores = get_label_quality_scores(labels, chances, method=method)
                found[f"{method}, C {C}"].append(np.argsort(scores).tolist())
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task = {"suggest": active_learning, "audit": label_issues}[sys.argv[1]]
    print(json.dumps(task(dict(np.load(sys.argv[2])))))
