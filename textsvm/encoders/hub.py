"""Fetching an encoder's files from the Hugging Face Hub, once. No text is ever sent."""

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from textsvm.encoders.sentence_encoder import Recipe, SentenceEncoder
from textsvm.errors import TextSVMError

DEFAULT = "all-MiniLM-L6-v2"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
#: The default encoder's int8 export (Apache 2.0), and the SHA-256 of its two files.
_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_DIGESTS = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
DEFAULT_NAMES = (DEFAULT, f"sentence-transformers/{DEFAULT}", _REPOSITORY)
#: Where publishers put a graph, from the best choice down. The first two are int8.
GRAPH_FILES = (
    "onnx/model_quint8_avx2.onnx",
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
#: Seconds to wait for any answer from the Hub.
_PATIENCE = 3.0


class EncoderUnavailable(TextSVMError):
    """An encoder is not on this machine, and cannot be fetched."""


def default_encoder() -> SentenceEncoder:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(_REPOSITORY, name, revision=_REVISION) for name in _DIGESTS]
    if not all(isinstance(path, str) for path in paths):
        with _fetching(DEFAULT):
            _announce(f"{DEFAULT} (24 MB)", _REPOSITORY)
            paths = [hf_hub_download(_REPOSITORY, name, revision=_REVISION) for name in _DIGESTS]
    graph, tokenizer = map(_verified, (Path(str(path)) for path in paths), _DIGESTS.values())
    return SentenceEncoder(Recipe(DEFAULT, max_tokens=256), graph, tokenizer)


def fetch_folder(name: str) -> Path:
    """A folder with a published model's settings, and its ONNX graph or else its weights."""
    from huggingface_hub import list_repo_files, snapshot_download

    repository = name if "/" in name else f"sentence-transformers/{name}"
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(repository, local_files_only=True))
        weights = any((folder / file).exists() for file in (*GRAPH_FILES, "model.safetensors"))
        if weights and (folder / "tokenizer.json").exists():
            return folder
    with _fetching(name):
        files = list_repo_files(repository)
        graph = next((file for file in GRAPH_FILES if file in files), None)
        # A dense layer after the pooling is in no published graph, so that model is converted.
        weights_file = (
            graph if graph and not any("_Dense/" in f for f in files) else "*.safetensors"
        )
        _announce(name, repository)
        wanted = ["*.json", "*.txt", "*.model", weights_file]
        return Path(snapshot_download(repository, allow_patterns=wanted))


def _verified(path: Path, digest: str) -> bytes:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise TextSVMError(
            f"{path.resolve()}: this is not the published file of {DEFAULT}, as its SHA-256 "
            "differs. Delete it, and it will be fetched again."
        )
    return content


def _announce(what: str, repository: str) -> None:
    print(
        f"Fetching the sentence encoder {what} from huggingface.co/{repository}, once. "
        "None of your text is sent.",
        file=sys.stderr,
    )


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    if not _hub_answers():
        raise EncoderUnavailable(
            f"The encoder {name} is not on this machine, and huggingface.co cannot be reached."
        )
    try:
        yield
    except Exception as error:  # The Hub's client passes on those of its HTTP library too.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EncoderUnavailable(f"The encoder {name} cannot be fetched ({cause}).") from error


@cache
def _hub_answers() -> bool:
    """A download retries for minutes, and a name lookup has no time limit, so this asks first."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception):
            with suppress(HfHubHTTPError):  # A refusal is an answer too.
                get_hf_file_metadata(hf_hub_url(_REPOSITORY, "config.json"), timeout=_PATIENCE)
            answered.set()

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    return answered.is_set()
