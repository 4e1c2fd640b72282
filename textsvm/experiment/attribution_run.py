"""An authorship experiment, and its run folder."""

import hashlib
from pathlib import Path

import numpy as np

from textsvm.authorship.attribution import attribute
from textsvm.authorship.study_sources import read_study
from textsvm.config.tasks import AttributionTask
from textsvm.experiment.folder import Run, provenance, run_folder, write_results
from textsvm.output import join_labels, write_csv
from textsvm.runtime import progress


def run_attribution(settings: AttributionTask, out: str | Path | None = None) -> Run:
    with run_folder(settings.name, out) as (draft, folder), progress.timed() as seconds:
        notices: list[str] = []
        with progress.stage("Reading"):
            study = read_study(settings, notices)
        found = attribute(study, settings.attribution, settings.seed)
        parts = zip(("known", "disputed"), np.split(study.rates, [study.known]), strict=True)
        hashes = {name: hashlib.sha256(rates.tobytes()).hexdigest()[:16] for name, rates in parts}
        results = {
            "task": "attribute",
            "name": settings.name,
            "notices": notices,
            **found.as_json(),
        }
        results["provenance"] = provenance(settings, hashes, seconds)
        results = write_results(draft, results)
        rows = (
            [text.id, join_labels([text.author]), text.verdict, text.runner_up]
            for text in found.attributions
        )
        write_csv(draft / "predictions.csv", ["id", "labels", "verdict", "runner_up"], rows)
        if settings.report.page:
            from textsvm.report.attribution_report import write_attribution_page

            write_attribution_page(draft, found, results)
    return Run(folder, results, outcome=found)
