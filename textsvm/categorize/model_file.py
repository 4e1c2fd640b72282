"""Model files: one zip of a JSON manifest and `.npy` arrays. Opening one runs no code."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from textsvm import __version__
from textsvm.categorize.calibration import Calibration
from textsvm.categorize.decisions import Rule
from textsvm.categorize.linear_learner import LinearScorer
from textsvm.categorize.model import Model
from textsvm.categorize.scorer import Scorer
from textsvm.config import Settings
from textsvm.errors import ModelFileError
from textsvm.features.encoder import Encoder
from textsvm.features.weighting import Weighting
from textsvm.files.storage import replacing
from textsvm.numerics.rows import checked
from textsvm.text.stored import vocabulary_arrays, vocabulary_from_arrays

FORMAT = 1
_MANIFEST = "manifest.json"
#: What a model does not need, and which could name the trainer's files.
_LEFT_OUT: dict[str, Any] = {
    "data": {"train", "test", "validation", "known", "disputed"},
    **dict.fromkeys(["search", "compare", "attribution", "report"], True),
}


def save_model(model: Model, path: str | Path) -> None:
    """Write the file whole, or leave what was there."""
    if callable(model.settings.text.tokenizer):
        raise ModelFileError(
            f"{path}: a model with a callable tokenizer cannot be saved, as a model file holds no "
            "code. Use the built-in tokenizer or an NLTK one."
        )
    arrays = {f"scorer.{name}": array for name, array in model.scorer.arrays().items()}
    arrays["thresholds"] = model.thresholds
    if model.encoder:
        arrays |= vocabulary_arrays(model.encoder.vocabulary) | {"idf": model.encoder.weighting.idf}
    settings = model.settings.model_dump(mode="json", exclude=_LEFT_OUT)
    if isinstance(stop_list := settings["text"]["stop_words"], str):
        settings["text"]["stop_words"] = Path(stop_list).name
    manifest = {
        "format": FORMAT,
        "written_by": f"textsvm {__version__}",
        "settings": settings,
        "labels": model.labels,
        "width": model.width,
        "scorer": model.scorer.kind,
        "multilabel": model.multilabel,
        "at_least_one": model.rule.at_least_one,
        "rivalry": model.rule.rivalry,
        "calibration": model.calibration and asdict(model.calibration),
        "cutoff": model.cutoff,
        "summary": model.summary,
    }
    manifest["sha256"] = _digest(manifest, arrays)
    with replacing(Path(path)) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def load_model(path: str | Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            # Ours are not compressed, so one that unpacks to far more than its size is not ours.
            if sum(entry.file_size for entry in archive.filelist) > 100 * Path(path).stat().st_size:
                raise ValueError("it unpacks to an implausible size")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise ModelFileError(
                    f"{path}: this model has the newer format {manifest['format']}, and this "
                    f"textsvm reads up to {FORMAT}. Upgrade textsvm."
                )
            names = [name for name in archive.namelist() if name != _MANIFEST]
            arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
        if manifest.pop("sha256") != _digest(manifest, arrays):
            raise ValueError("its checksum does not match")
        return _assemble(manifest, arrays)
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        remedy = "Give a file that 'textsvm train' wrote, or the model.tsvm of a run."
        raise ModelFileError(f"{path}: cannot open it ({error.strerror}). {remedy}") from error
    except (
        Exception
    ) as error:  # Damage can surface from zip, JSON, NumPy or any check, as anything.
        cause = str(error).partition("\n")[0]
        raise ModelFileError(
            f"{path}: not a whole textsvm model; it is cut short, altered or another kind of file "
            f"({cause}). Copy it again, or train it again."
        ) from error


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _digest(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


def _assemble(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    settings = Settings.model_validate(manifest["settings"])
    settings._name = manifest["summary"]["pipeline"]
    labels, width, encoder = tuple(map(str, manifest["labels"])), int(manifest["width"]), None
    if "idf" in arrays:
        vocabulary = vocabulary_from_arrays(arrays, settings.text)
        checked(arrays["idf"], np.float32, len(vocabulary))
        encoder = Encoder(
            vocabulary, Weighting(settings.weighting, checked(arrays["idf"], np.float32, width))
        )
    own = {name[7:]: array for name, array in arrays.items() if name.startswith("scorer.")}
    scorer = _scorer_class(manifest["scorer"]).from_arrays(own, width, len(labels))
    thresholds = checked(arrays["thresholds"], np.float32, len(labels))
    rule = Rule(manifest["multilabel"], thresholds, manifest["at_least_one"], manifest["rivalry"])
    calibration = manifest["calibration"] and Calibration(**manifest["calibration"])
    parts = encoder, width, scorer, rule, calibration, float(manifest["cutoff"])
    return Model(settings, labels, *parts, manifest["summary"])


def _scorer_class(kind: str) -> type[Scorer]:
    if kind == LinearScorer.kind:
        return LinearScorer
    from textsvm.categorize.kernel_learner import KernelScorer

    return {KernelScorer.kind: KernelScorer}[kind]
