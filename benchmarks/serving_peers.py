"""What users of FastAPI would write. It runs in the peers' environment, on a free loopback port.

serving_peers.py words TRAIN      a scikit-learn pipeline
serving_peers.py meaning HEAD     sentence-transformers, and a head from `meaning_peers.py fit`
"""

import pickle
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from meaning_peers import ENCODER, read
from pydantic import BaseModel

Predictor = Callable[[list[str]], Any]


class Texts(BaseModel):
    texts: list[str]


def words(train: str) -> Predictor:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC()).fit(*read(train)).predict


def meaning(head: str) -> Predictor:
    from sentence_transformers import SentenceTransformer

    encoder, model = SentenceTransformer(ENCODER), pickle.loads(Path(head).read_bytes())
    return lambda texts: model.predict(encoder.encode(texts))


def serve(predictor: Predictor) -> None:
    app = FastAPI()

    # A plain `def` would run on a pool of threads, which is slower for work that needs the CPU.
    @app.post("/predict")
    async def predict(asked: Texts) -> dict[str, list[str]]:
        return {"labels": predictor(asked.texts).tolist()}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="error")).run([listener])


if __name__ == "__main__":
    serve({"words": words, "meaning": meaning}[sys.argv[1]](sys.argv[2]))
