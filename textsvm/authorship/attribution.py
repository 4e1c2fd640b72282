"""The whole of an attribution, from settings to results."""

import numpy as np
from threadpoolctl import threadpool_limits

from textsvm.authorship.comparisons import Record, compare, picture, planes_beside
from textsvm.authorship.delta import cosine_delta
from textsvm.authorship.evidence import Finding, work_folds
from textsvm.authorship.from_table import read_rates, study_tables
from textsvm.authorship.from_texts import study_texts
from textsvm.authorship.likeness import unlikeness
from textsvm.authorship.samples import (
    Samples,
    cut_samples,
    cut_windows,
    mean_by_text,
    sample_length,
)
from textsvm.authorship.study import Study
from textsvm.authorship.style import describe_style
from textsvm.authorship.style_svm import fit_svm, svm_finding
from textsvm.authorship.text_sources import read_texts
from textsvm.authorship.verdicts import describe_authors, describe_record, judge
from textsvm.authorship.word_planes import Contest, plane_finding
from textsvm.config import Settings
from textsvm.config.attribution_settings import AttributionSettings
from textsvm.errors import ConfigError, DataError
from textsvm.runtime.progress import stage

#: Past this many, five folds measure about as well as ten.
_MANY_SAMPLES = 300


def read_study(settings: Settings, notices: list[str]) -> Study:
    """The texts, or the tables of rates, that the settings name."""
    data = settings.data
    if not data.known or not data.disputed:
        raise ConfigError(
            "Attribution needs data.known and data.disputed. Set both, or run "
            "'textsvm attribute KNOWN DISPUTED'."
        )
    sources = [data.disputed] if isinstance(data.disputed, str) else data.disputed
    tables = read_rates(data.known, data), read_rates(sources[0], data)
    if tables[1] and len(sources) > 1:
        raise DataError(f"{sources[0]}: a table of rates must hold all the disputed texts.")
    if tables[0] and tables[1]:
        return study_tables(tables[0], tables[1], data, settings.attribution, notices)
    if table := tables[0] or tables[1]:
        other = sources[0] if tables[0] else data.known
        raise DataError(
            f"{other}: this is missing, or is not a table of rates as {table.name} is. "
            "Give two tables of rates, or texts for both."
        )
    known, disputed = read_texts(data.known, sources, data, notices)
    if not disputed:
        raise DataError(f"{sources[0]}: there is no disputed text here. Give one to attribute.")
    return study_texts(known, disputed, settings.attribution, notices, data.known)


# The matrices are small: folds share out the cores far better than the threads of BLAS do.
@threadpool_limits.wrap(1, "blas")
def attribute(study: Study, settings: Settings) -> Record:
    """The attributions and all their evidence, as they stand in `results.json`."""
    options = settings.attribution
    if (options.method != "svm" or options.published) and len(study.authors) > 2:
        raise ConfigError(
            f"A plane lies between two authors, and there are {len(study.authors)}. Name two in "
            f"attribution.candidates, such as [{', '.join(study.authors[:2])}]."
        )
    size, samples, windows = _cut(study, options)
    many = (len(samples.text_of) if samples else study.known) > _MANY_SAMPLES
    count = (5 if many else 10) if options.folds == "auto" else options.folds
    folds = work_folds(study, count, settings.seed)
    with stage("Training and testing"):
        if options.method == "svm":
            style, planes = describe_style(study, samples, windows), []
            finding = svm_finding(study, style, folds, settings.seed)
        else:
            contest = Contest(study, (0, 1), options.method, options, settings.seed)
            fit = contest.fit()
            rates = windows.rates(study.word_numbers) if windows else study.rates[study.disputed]
            finding = plane_finding(contest, fit, folds, rates)
            planes = [compare(contest, fit, study.disputed, finding.chance)]
    with stage("Other opinions"):
        leaders = finding.scores.argmax(axis=1)
        answers: dict[str, np.ndarray] = {options.method: leaders}
        if "svm" in options.beside and options.method != "svm":
            style = describe_style(study, samples, windows)
            answers["svm"] = mean_by_text(fit_svm(study, style)[0], style.window_text).argmax(
                axis=1
            )
        if "delta" in options.beside:
            answers["delta"] = cosine_delta(study)
        planes += planes_beside(study, options, finding, settings.seed)
        unlike = unlikeness(study, samples, leaders)

    opinions = [{m: study.authors[a[i]] for m, a in answers.items()} for i in range(len(leaders))]
    for record, vote in ((found.record, v) for found in planes for v in found.record["votes"]):
        opinions[vote["text"]][record["method"]] = vote["author"]
    validation = {"method": options.method, **describe_record(study, finding, folds)}
    attributions = judge(study, finding, validation, opinions, unlike)
    shown = [found for found in planes if not found.record["withheld"]]
    for vote in (vote for found in shown for vote in found.record["votes"]):
        attributions[vote["text"]].setdefault(
            "vote", {k: vote[k] for k in ("author", "votes", "of")}
        )
    return {
        "method": options.method,
        "representation": finding.representation,
        "sample_words": size,
        "attributions": attributions,
        "planes": [plane for found in shown for plane in found.record["planes"]],
        "comparisons": [found.record | {"planes": found.record["planes"][:1]} for found in planes],
        "picture": next(filter(None, map(picture, shown)), None),
        "validation": validation,
        "authors": describe_authors(study, finding),
        "rolling": _rolling(study, windows, finding) if windows else [],
        "removed": [{"id": name, "changes": changes} for name, changes in study.removed],
    }


def _cut(
    study: Study, options: AttributionSettings
) -> tuple[int, Samples, Samples] | tuple[None, None, None]:
    """A length, samples of the known texts and windows on the disputed. A table has none."""
    if study.tokens is None:
        return None, None, None
    known, disputed = np.split(study.lengths, [study.known])
    size = sample_length(known) if options.sample_words == "auto" else options.sample_words
    samples = cut_samples(study.tokens, known, size)
    return size, samples, cut_windows(study.tokens, study.disputed, disputed, size)


def _rolling(study: Study, windows: Samples, finding: Finding) -> list[Record]:
    """For each disputed text of several windows, the scores of the foremost authors."""
    records = []
    for text in np.flatnonzero(np.bincount(windows.text_of) > 2):
        own = windows.text_of == text
        scores = finding.window_scores[own]
        leaders = scores.argmax(axis=1)
        wins = np.bincount(leaders, minlength=len(study.authors))
        shown = np.lexsort((-scores.mean(axis=0), -wins))[: np.clip(np.count_nonzero(wins), 3, 6)]
        records.append(
            {
                "id": study.ids[text],
                "middles": (windows.places[own] * study.lengths[text]).round().astype(int).tolist(),
                "leaders": [study.authors[leader] for leader in leaders],
                "scores": {study.authors[a]: scores[:, a].tolist() for a in sorted(shown)},
            }
        )
    return records
