"""Reading the `config.yaml` of a run folder that textsvm 0.1 wrote.

That release had one set of keys for both tasks, wrote them all, and ignored the other task's.
"""

from typing import Any

from textsvm.config.changes import changed, without
from textsvm.config.search_settings import NOT_SEARCHABLE

_ALWAYS_WRITTEN = {"task", "data", "text", "weighting", "select", "model", "validation", "report"}
_IGNORED = {
    "categorize": ["data.known", "data.disputed"],
    "attribute": [
        *("data.train", "data.test", "data.validation", "data.holdout"),
        *("data.date_column", "data.date_format", "report.examples"),
        *("text", "weighting", "select", "model", "validation"),
        *("thresholds", "at_least_one", "precision"),
    ],
}


def migrated(tree: dict[str, Any]) -> dict[str, Any]:
    """The tree less the keys that played no part in the run. Any other config stays as it is."""
    data = tree.get("data")
    spells_out_both_tasks = isinstance(data, dict) and {"train", "holdout", "known"} <= data.keys()
    if not (spells_out_both_tasks and tree.keys() >= _ALWAYS_WRITTEN):
        return tree
    kept = without(tree, _IGNORED.get(str(tree["task"]), []))
    for key in kept.keys() & {"search.grid", "search.candidates", "search.steps"}:
        kept[key] = _searchable(kept[key])
    return changed({}, kept)


def _searchable(trials: Any) -> Any:
    if isinstance(trials, list):
        return [_searchable(trial) for trial in trials]
    return without(trials, [*NOT_SEARCHABLE, "attribution"]) if isinstance(trials, dict) else trials
