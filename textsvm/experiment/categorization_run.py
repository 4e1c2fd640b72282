"""Train and test one model, or test a saved one."""

from pathlib import Path

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.model import Model
from textsvm.categorize.model_file import load_model, save_model
from textsvm.categorize.training import train
from textsvm.config import Settings, load_config
from textsvm.config.data_settings import DataSettings
from textsvm.corpus import open_corpus
from textsvm.experiment import advice, examples
from textsvm.experiment.folder import Results, Run, provenance, run_folder, write_results
from textsvm.experiment.given_labels import write_answers
from textsvm.experiment.measuring import measure_model, score
from textsvm.experiment.parts import digest, read_parts
from textsvm.report.categorization_report import write_report
from textsvm.runtime import progress

STRONGEST_WORDS = 5


def _assess(
    model: Model, test: Dataset, trained_on: Dataset | None, settings: Settings, folder: Path
) -> Results:
    """Write the model's answers, and return what can be said of them."""
    with progress.stage("Predicting"):
        scored = score(model, test)
        write_answers(folder, scored)
    with progress.stage("Measuring"):
        results = measure_model(model, scored, trained_on)
        results["copies"] = (
            None if trained_on is None else examples.copies(trained_on, test, scored)
        )
    results["mistakes"] = []
    if settings.report.page:
        with progress.stage("Explaining"):
            for label, row in enumerate(results["per_label"][: len(model.labels)]):
                row["strongest"] = [term for term, _ in model.strongest(label, STRONGEST_WORDS)]
            results["mistakes"] = examples.mistakes(model, test, scored, settings.report.examples)
    return {
        **advice.describe(model),
        **results,
        "model": model.summary.to_json(),
        "mislabelled": [],
    }


def _finish(folder: Path, results: Results, model: Model, settings: Settings) -> Results:
    results["notices"] = list(dict.fromkeys([*results["notices"], *advice.notices(results)]))
    results["advice"] = advice.advice(results, model.settings)
    results = write_results(folder, results)
    if settings.report.page:
        with progress.stage("Drawing the report"):
            write_report(folder, results)
    return results


def run_categorization(settings: Settings, out: str | Path | None) -> Run:
    with run_folder(settings.name, out) as (draft, folder), progress.timed() as seconds:
        parts = read_parts(settings)
        assert parts.test is not None
        training = train(parts.train, settings, parts.validation)
        model, held_out = training.model, training.held_out
        with progress.stage("Saving the model"):
            save_model(model, draft / "model.tsvm")
        results = {
            "task": "categorize",
            "name": settings.name,
            "corpus": Path(parts.train.corpus.name).name,
            "split": parts.split,
            **_assess(model, parts.test, parts.train, settings, draft),
            "trials": training.trials,
            "diagnostics": training.diagnostics or {},
            "notices": [*parts.notices(), *training.notices],
        }
        if settings.report.page and held_out is not None and len(held_out.documents):
            with progress.stage("Explaining"):
                results["mislabelled"] = examples.mislabelled(
                    model,
                    parts.train,
                    held_out,
                    settings.report.examples,
                )
        results["provenance"] = provenance(settings, parts.digests(), seconds)
        return Run(folder, _finish(draft, results, model, settings), model)


def evaluate(
    model_path: str | Path,
    data: str | Path,
    out: str | Path | None = None,
    data_settings: DataSettings | None = None,
) -> Run:
    """Measure a saved model on labelled documents, and write a run folder."""
    model = load_model(Path(model_path))
    name = Path(model_path).stem
    settings = load_config(model.settings, {"data.test": str(data), "report.page": True})
    with run_folder(name, out) as (draft, folder), progress.timed() as seconds:
        corpus = open_corpus(data, data_settings, expected=model.expected)
        test = Dataset.read(corpus, settings, model.labels)
        results = {
            "task": "categorize",
            "name": name,
            "corpus": Path(data).name,
            "split": "the given documents",
            "evaluated": {"model": str(Path(model_path).resolve()), "data": settings.data.test},
            **_assess(model, test, None, settings, draft),
            "trials": [],
            "diagnostics": {},
            "notices": test.notices,
            "provenance": provenance(settings, {"test": digest(test)}, seconds),
        }
        return Run(folder, _finish(draft, results, model, settings), model)
