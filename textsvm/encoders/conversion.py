"""Converting a model that was published without ONNX files. This alone needs PyTorch."""

import hashlib
import logging
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textsvm.encoders.vector_cache import cache_folder
from textsvm.errors import ConfigError


def converted_graph(folder: Path, name: str) -> Path:
    """An int8 graph of the whole model, pooling included. It is made once, and kept."""
    path = cache_folder() / "encoders" / f"{_digest(folder)}.onnx"
    if not path.exists():
        try:
            from onnxruntime.quantization import quantize_dynamic
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ConfigError(
                f"meaning.encoder: {name} has no ONNX file. To convert it, once, install "
                "textsvm's extra [convert]."
            ) from error
        print(f"Converting {name} to ONNX, once.", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exact, small = Path(scratch, "float32.onnx"), Path(scratch, "int8.onnx")
            _export(SentenceTransformer(str(folder), device="cpu", local_files_only=True), exact)
            logging.disable(logging.WARNING)  # The quantizer logs advice to the root logger.
            try:
                # Weights of seven bits cannot overflow the int8 sums of processors without VNNI.
                quantize_dynamic(exact, small, per_channel=True, reduce_range=True)
            finally:
                logging.disable(logging.NOTSET)
            small.replace(path)
    return path


def _export(model: Any, path: Path) -> None:
    import torch

    class OneText(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            features = {"input_ids": input_ids, "attention_mask": attention_mask}
            return self.model(features)["sentence_embedding"]

    ids = torch.tensor([model.tokenizer("A short text to trace the model with.")["input_ids"]])
    inputs = ["input_ids", "attention_mask"]
    torch.onnx.export(
        OneText().eval(),
        (ids, torch.ones_like(ids)),
        str(path),
        input_names=inputs,
        output_names=["sentence_embedding"],
        dynamic_axes={name: {1: "tokens"} for name in inputs},
        dynamo=False,
    )


def _digest(folder: Path) -> str:
    """Of the files that make the model, so that a changed model is converted again."""
    hasher = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".json", ".safetensors", ".bin"):
            with path.open("rb") as file:
                hasher.update(hashlib.file_digest(file, "sha256").digest())
    return hasher.hexdigest()[:32]
