"""Model files of earlier formats, brought to today's. Their scores stay as they were."""

from collections.abc import Mapping
from typing import Any

import numpy as np

FORMAT = 2
_Contents = tuple[dict[str, Any], Mapping[str, np.ndarray]]


def migrate(manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> _Contents:
    return _from_format_1(manifest, arrays) if manifest["format"] == 1 else (manifest, arrays)


def _from_format_1(manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> _Contents:
    """Format 1 had terms or ready vectors, and of the file's layout only the text columns."""
    renamed = {
        name if name.startswith(("scorer.", "thresholds")) else f"terms.{name}": array
        for name, array in arrays.items()
    }
    has_terms = "idf" in arrays
    if not has_terms:
        renamed["vectors.indices"] = np.arange(manifest["width"], dtype=np.uint32)
    settings = manifest["settings"]
    added = {
        "settings": settings | {"text": settings["text"] | {"legacy_tokens": True}},
        "blocks": ["terms" if has_terms else "vectors"],
        "layout": {"text_columns": manifest["summary"]["text_columns"] or []},
        "meaning": None,
        "best_score_slope": manifest["rivalry"],
    }
    return manifest | added, renamed
