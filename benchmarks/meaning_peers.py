"""What users of other encoders' tools would write. It runs where PyTorch is installed.

meaning_peers.py fit TRAIN HEAD        sentence-transformers, then logistic regression
meaning_peers.py predict HEAD TEST     prints the accuracy, and the seconds after loading
meaning_peers.py setfit TRAIN STEPS    prints the seconds of these steps, and all the steps
"""

import json
import pickle
import sys
import time
from pathlib import Path

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def read(path: str) -> tuple[list[str], list[str]]:
    records = list(map(json.loads, Path(path).read_text("utf-8").splitlines()))
    return [record["text"] for record in records], [record["label"] for record in records]


def fit(train: str, head: str) -> None:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    texts, labels = read(train)
    vectors = SentenceTransformer(ENCODER).encode(texts)
    model = LogisticRegression(C=30, max_iter=300).fit(vectors, labels)
    Path(head).write_bytes(pickle.dumps(model))


def predict(head: str, test: str) -> None:
    from sentence_transformers import SentenceTransformer

    # `fit` has fetched the encoder, and asking the Hub again would slow the peer down.
    (texts, labels), encoder = read(test), SentenceTransformer(ENCODER, local_files_only=True)
    model, start = pickle.loads(Path(head).read_bytes()), time.perf_counter()
    predicted = model.predict(encoder.encode(texts))
    print((predicted == labels).mean(), time.perf_counter() - start)


def setfit(train: str, steps: str) -> None:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    texts, labels = read(train)
    arguments = TrainingArguments(num_iterations=20, max_steps=int(steps), report_to="none")
    data = Dataset.from_dict({"text": texts, "label": labels})
    trainer = Trainer(SetFitModel.from_pretrained(ENCODER), arguments, data)
    start = time.perf_counter()
    trainer.train_embeddings(texts, labels)
    # Each iteration makes a positive and a negative pair of each text.
    print(time.perf_counter() - start, 20 * 2 * len(texts) / arguments.embedding_batch_size)


if __name__ == "__main__":
    {"fit": fit, "predict": predict, "setfit": setfit}[sys.argv[1]](*sys.argv[2:])
