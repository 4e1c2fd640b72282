"""What the numbers of a run say, in words: facts to know, and changes worth trying."""

from collections.abc import Iterator

from textsvm.config import Settings
from textsvm.corpus.records import some
from textsvm.experiment.folder import Results

RARE = 10


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_cleaning(settings: Settings) -> str:
    text = settings.text
    return ", ".join(
        [
            f"{', '.join(text.strip)} removed" if text.strip else "whole texts",
            "stop words kept" if text.stop_words == "none" else "stop words removed",
            "no stemming" if text.stem == "none" else f"{text.stem} stems",
        ]
    )


def describe_model(settings: Settings) -> str:
    model, k = settings.model, settings.select.k
    kernel = model.kernel if isinstance(model.kernel, str) else "sum"
    svm = f"SVM with the {kernel} kernel, C = {model.C:g}"
    learner = svm if model.learner == "svm" else model.learner.replace("_", " ")
    return f"{learner}, on {'all terms' if k == 'all' else f'{k:,} terms for each label'}"


def notices(results: Results) -> Iterator[str]:
    """What was counted in the measures, though no model could be expected to get it right."""
    counts = results["counts"]
    if unseen := results["unseen_labels"]:
        yield (
            f"{counted(len(unseen), 'label')} in the test set but not in training "
            f"({some(unseen)}): counted as missed."
        )
    if number := counts["documents_without_label"]:
        yield f"{counted(number, 'test document')} with no label: any label given counts as wrong."
    if number := counts["documents_without_known_word"]:
        yield f"{counted(number, 'test document')} with no known word: scored by the bias alone."


def _on_measurement(results: Results) -> Iterator[tuple[str, str]]:
    metric = "micro_f1" if results["multilabel"] else "accuracy"
    low, high = results["intervals"][metric]
    documents = results["counts"]["test_documents"]
    if low <= results["baseline"]["metrics"][metric]:
        yield (
            "Check the data first.",
            "The model is not clearly better than always giving the most frequent label. "
            "See that the right columns were read, and that each label has enough examples.",
        )
    if high - low > 0.1 or documents < 100:
        yield (
            "Measure on more documents.",
            f"With {counted(documents, 'test document')} the measures are rough. Without a test "
            "set, `compare.folds: 5` measures on every document in turn.",
        )
    if results["copies"] and (copied := results["copies"]["documents"]) > 0.01 * documents:
        yield (
            "Remove the copies.",
            f"{counted(copied, 'test document')} can also be found in training, so the measures "
            "may promise more than new documents will give.",
        )


def _on_labels(results: Results) -> Iterator[tuple[str, str]]:
    tested = [row for row in results["per_label"] if row["support"]]
    rare = [row for row in tested if 0 < (row["training_documents"] or 0) < RARE]
    if weak := [row["label"] for row in rare if row["f1"] < 0.5]:
        yield (
            "Add examples of the rare labels.",
            f"F1 is below one half for {counted(len(weak), 'label')} with fewer than {RARE} "
            f"training documents: {some(weak)}.",
        )
    support = {row["label"]: row["support"] for row in tested}
    for pair in results["confusions"][:1]:
        if pair["documents"] >= max(5, 0.1 * support[pair["true"]]):
            yield (
                "Look at the closest pair of labels.",
                f"“{pair['true']}” was taken for “{pair['predicted']}” {pair['documents']:,} "
                "times. If people confuse them too, merge them or sharpen their definitions.",
            )
    if results["mislabelled"]:
        yield (
            "Read the doubtful training documents.",
            "Where the model is right and the label is wrong, correct the label and run again.",
        )


def _on_settings(results: Results, settings: Settings) -> Iterator[tuple[str, str]]:
    metrics = results["metrics"]
    if not results["counts"]["documents_with_errors"]:
        return
    if results["multilabel"] and settings.thresholds == "zero":
        yield "Tune the thresholds.", "`thresholds: tuned` usually finds more of the rare labels."
    if not results["model"].get("chosen") and not results.get("trials"):
        fewer = "" if settings.select.k == "all" else "Try `select.k: all`. "
        yield (
            "Let a search choose the settings.",
            f"{fewer}The config `auto` tries word pairs, term scaling and C on training folds.",
        )
    curve = results["curves"]["rejection"]
    halved = [point for point in curve if point["error"] <= (1 - metrics["accuracy"]) / 2]
    if halved and halved[0]["rejected"] <= 0.3 and settings.precision is None:
        yield (
            "Send the unsure documents to a person.",
            f"Setting aside the least certain {halved[0]['rejected']:.0%} leaves an error of "
            f"{halved[0]['error']:.1%} on the rest. The setting `precision` makes a model abstain.",
        )


def advice(results: Results, settings: Settings) -> list[Results]:
    found = [*_on_measurement(results), *_on_labels(results), *_on_settings(results, settings)]
    return [{"action": action, "reason": reason} for action, reason in found]
