"""Run a config's variants on shared tokens and splits, and compare them.

Each variant gets a run folder of its own as soon as it finishes, and so survives an interruption.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from textsvm.categorize.model_file import load_model, save_model
from textsvm.config import Settings, dump_config, override
from textsvm.config.reporting import CompareSettings
from textsvm.errors import ConfigError, TextSVMError
from textsvm.experiment import advice
from textsvm.experiment.comparison import compare_systems
from textsvm.experiment.folder import Run, claim_folder, provenance, read_results, write_results
from textsvm.experiment.given_labels import write_answers
from textsvm.experiment.parts import Parts, read_parts
from textsvm.experiment.repeats import repeat
from textsvm.experiment.systems import Labels, System
from textsvm.files.storage import new_folder
from textsvm.report.comparison_report import write_comparison
from textsvm.runtime import progress

DEFAULT_FOLDS = 5
#: The results of the winner that stand as the whole run's.
_KEPT = ("split", "counts", "metrics", "intervals", "per_label", "training_scores")
_MARKER = "UNFINISHED.txt"
_HOW_TO_RESUME = (
    "This comparison has not finished. The variants that have are in variants/.\n"
    "To go on from there, run the same command with --out and this folder.\n"
)


@contextmanager
def _resumable_folder(name: str, out: str | Path | None) -> Iterator[Path]:
    folder = claim_folder(name) if out is None else Path(out)
    marker = folder / _MARKER
    ours = out is None or not folder.exists()
    if not marker.is_file():
        with new_folder(folder) as draft:
            (draft / _MARKER).write_text(_HOW_TO_RESUME)
            (draft / "variants").mkdir()
    try:
        yield folder
    except BaseException:
        with suppress(OSError):  # `rmdir` fails as soon as there is a variant to keep.
            (folder / "variants").rmdir()
            marker.unlink()
            if ours:
                folder.rmdir()
        raise
    marker.unlink()


def _variant_settings(settings: Settings, folds: int | None) -> dict[str, Settings]:
    """Each variant as a config that stands alone. All are checked before any is run."""
    alone = CompareSettings(seeds=settings.compare.seeds, folds=folds)
    variants = {}
    for name, (_, changes) in settings.compare.plan().items():
        try:
            variants[name] = override(settings.model_copy(update={"compare": alone}), changes)
        except ConfigError as error:
            raise ConfigError(f"{settings.name}: in the variant '{name}', {error}") from error
    return variants


def _run_variant(name: str, settings: Settings, parts: Parts, folder: Path) -> None:
    if folder.exists():
        record = read_results(folder)["provenance"]
        if (record["config"], record["data"]) != (dump_config(settings), parts.digests()):
            raise TextSVMError(
                f"{folder}: this variant was run with other settings or data. "
                "Choose a new folder with --out."
            )
        return
    with new_folder(folder) as draft, progress.timed() as seconds:
        with progress.stage(f"Variant {name}"):
            model, scored, results = repeat(settings, parts)
            save_model(model, draft / "model.tsvm")
            write_answers(draft, scored)
        record = provenance(settings, parts.digests(), seconds)
        write_results(draft, {"task": "categorize", "name": name, **results, "provenance": record})


def run_variants(settings: Settings, out: str | Path | None) -> Run:
    compare = settings.compare
    if compare.folds and settings.data.test:
        raise ConfigError(
            f"{settings.name}: compare.folds cross-validates, but there is a data.test. "
            "Remove one of the two."
        )
    # Folds would train on the future, so dated documents get their usual hold-out.
    folds = compare.folds or (
        None if settings.data.test or settings.data.date_column else DEFAULT_FOLDS
    )
    variants = _variant_settings(settings, folds)
    with _resumable_folder(settings.name, out) as folder, progress.timed() as seconds:
        parts = read_parts(settings, folds)
        homes = {}
        for number, (name, variant) in enumerate(variants.items(), 1):
            stem = re.sub(r"[^\w.]+", "-", f"{number:02} {name[:50]}").rstrip("-.")
            homes[name] = folder / "variants" / stem
            _run_variant(name, variant, parts, homes[name])
        with progress.stage("Comparing"):
            systems = {name: System.read(name, home) for name, home in homes.items()}
            true = Labels.read(next(iter(homes.values())) / "truth.csv")
            results = compare_systems(
                list(systems.values()), true, compare.baseline, compare.metric, settings.seed
            )

        seconds["Running the variants"] = sum(row["seconds"] for row in results["variants"])
        comparison = results["comparison"]
        comparison["sweep"] = next(iter(compare.sweep), None)
        for row, (series, changes) in zip(
            results["variants"], compare.plan().values(), strict=True
        ):
            row.update(series=series, changes=changes, folder=f"variants/{homes[row['name']].name}")
        kept = comparison["winner"] or comparison["baseline"]
        kept_results = systems[kept].results
        notices = [*parts.notices(), *advice.notices(kept_results), *results["notices"]]
        notices += _variant_notices(list(systems.values()))
        results = {
            "task": "categorize",
            "name": settings.name,
            **results,
            **{key: kept_results[key] for key in _KEPT},
            "notices": list(dict.fromkeys(notices)),
            "provenance": provenance(settings, parts.digests(), seconds),
        }
        write_comparison(folder, results, page=settings.report.page)
        for file in ("model.tsvm", "predictions.csv", "truth.csv"):
            shutil.copyfile(homes[kept] / file, folder / file)
        return Run(folder, write_results(folder, results), load_model(folder / "model.tsvm"))


def _variant_notices(systems: list[System]) -> list[str]:
    """Each notice once, under the names of its variants unless they all have it."""
    owners: dict[str, list[str]] = {}
    for system in systems:
        for notice in system.results["notices"]:
            owners.setdefault(notice, []).append(system.name)
    return [
        notice if len(names) == len(systems) else f"{', '.join(names)}: {notice}"
        for notice, names in owners.items()
    ]
