"""What users of Omikuji and napkinXC would write. Neither takes text, so scikit-learn goes first.

label_tree_peers.py train PEER FOLDER TRAIN [TREES]   prints the seconds that growing trees took
label_tree_peers.py predict PEER FOLDER TEST          prints each document's five best labels
"""

import json
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def read(path: str, key: str) -> list[Any]:
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line)[key] for line in file]


def train(peer: str, folder: Path, path: str, trees: str = "3") -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import MultiLabelBinarizer

    tfidf = TfidfVectorizer(sublinear_tf=True, dtype=np.float32)
    binarizer = MultiLabelBinarizer(sparse_output=True)
    X, Y = tfidf.fit_transform(read(path, "text")), binarizer.fit_transform(read(path, "labels"))
    (folder / "words.pickle").write_bytes(pickle.dumps((tfidf, binarizer.classes_)))
    if peer == "napkinxc":
        from napkinxc.models import PLT

        start = time.perf_counter()
        PLT(str(folder / "model")).fit(X, Y.astype("float32"))
    else:
        import omikuji
        from sklearn.datasets import dump_svmlight_file

        with Path("train.txt").open("wb") as file:
            file.write(f"{X.shape[0]} {X.shape[1]} {Y.shape[1]}\n".encode())
            dump_svmlight_file(X, Y, file, multilabel=True)
        settings = omikuji.Model.default_hyper_param()
        settings.n_trees, start = int(trees), time.perf_counter()
        omikuji.Model.train_on_data("train.txt", settings).save(str(folder / "model"))
    print(time.perf_counter() - start)


def predict(peer: str, folder: Path, path: str) -> None:
    tfidf, names = pickle.loads((folder / "words.pickle").read_bytes())
    X = tfidf.transform(read(path, "text"))
    if peer == "napkinxc":
        from napkinxc.models import PLT

        best = PLT(str(folder / "model")).predict(X, top_k=5)
    else:
        import omikuji

        model, rows = omikuji.Model.load(str(folder / "model")), X.tolil()
        pairs = map(zip, rows.rows, rows.data)
        best = [[label for label, _ in model.predict(row, top_k=5)] for row in pairs]
    for row in best:
        print(json.dumps({"labels": names[row].tolist()}))


if __name__ == "__main__":
    command, peer, folder, *rest = sys.argv[1:]
    {"train": train, "predict": predict}[command](peer, Path(folder), *rest)
