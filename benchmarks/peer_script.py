"""What a scikit-learn user would write: `peer_script.py TRAIN TEST`.

It trains on JSON Lines, saves the model and writes predictions.
"""

import json
import pickle
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def read(path: str) -> tuple[list[str], list[str]]:
    with Path(path).open(encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    return [record["text"] for record in records], [record["label"] for record in records]


if __name__ == "__main__":
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, stop_words="english"), LinearSVC())
    Path("model.pickle").write_bytes(pickle.dumps(model.fit(*read(sys.argv[1]))))
    texts, labels = read(sys.argv[2])
    predicted = model.predict(texts)
    Path("predictions.txt").write_text("\n".join(predicted), "utf-8")
    print(f"{(predicted == labels).mean():.3f}")
