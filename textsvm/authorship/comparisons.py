"""What the results say about one method's planes between two authors."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from textsvm.authorship.evidence import Chance, Finding
from textsvm.authorship.study import Study
from textsvm.authorship.word_planes import Contest, published_plane, shared_words, votes_above
from textsvm.config.attribution_settings import AttributionSettings
from textsvm.svm.planes.separation import searchable_size
from textsvm.svm.planes.sparse_svm import SparseFit

Record = dict[str, Any]
#: All planes vote, but only the widest are written out.
_MOST_LISTED = 500
#: As an explanation, planes are drawn for the pairs that lead most often, on so many texts each.
_MOST_PAIRS, _MOST_TEXTS = 6, 60


class Comparison(NamedTuple):
    contest: Contest
    fit: SparseFit
    #: The disputed texts that the planes speak about.
    texts: np.ndarray
    record: Record


def planes_beside(
    study: Study, options: AttributionSettings, finding: Finding, seed: int
) -> list[Comparison]:
    """The other methods' planes, between the two leading authors of each disputed text."""
    leading = np.sort(np.argsort(-finding.scores, axis=1, kind="stable")[:, :2], axis=1)
    methods = [m for m in ("exact", "l1", "sla") if m in options.beside and m != options.method]
    found = []
    for pair, _ in Counter(map(tuple, leading.tolist())).most_common(_MOST_PAIRS):
        texts = study.disputed[(leading == pair).all(axis=1)]
        for method in methods:
            contest = Contest(study, pair, method, options, seed)
            if options.method == "svm":
                contest = replace(contest, held_out=_surplus(study, pair), starts=1)
            fit = contest.fit()
            # If the verdict's own plane beat chance, these same two authors need no second test.
            tested = options.method != "svm" and finding.chance.beaten
            found.append(compare(contest, fit, texts, None if tested else contest.chance(fit)))
        if found and (found[-1].fit.method != "exact" or found[-1].record["size"] > 2):
            break  # Such planes are too slow to shuffle for pair after pair.
    if options.published:
        above, fit = published_plane(study, options)
        contest = Contest(study, (above, 1 - above), options.published.name, options, seed)
        found.append(compare(contest, fit._replace(method=contest.method), study.disputed, None))
    return found


def _surplus(study: Study, pair: tuple[int, int]) -> tuple[int, ...]:
    """All but the longest texts of each author."""
    by_length = np.argsort(-study.lengths[: study.known], kind="stable")
    return tuple(t for a in pair for t in by_length[study.author_of[by_length] == a][_MOST_TEXTS:])


def compare(
    contest: Contest, fit: SparseFit, texts: np.ndarray, chance: Chance | None
) -> Comparison:
    """The planes and their votes on these texts; or neither, if chance would match them."""
    study = contest.study
    withheld = chance is not None and not chance.beaten
    record = {
        "method": contest.method,
        "found_by": fit.method,
        "authors": [study.authors[author] for author in contest.pair],
        "texts": len(contest.rows),
        "searched": len(contest.columns),
        "size": len(fit.planes[0].columns),
        "count": len(fit.planes),
        "nu": fit.nu,
        "note": _why_not_exact(contest) if fit.method != contest.method else None,
        "chance": chance and asdict(chance),
        "withheld": withheld,
        "planes": [] if withheld else _equations(contest, fit),
        "votes": [] if withheld else _votes(contest, fit, texts),
        "without": None,
    }
    shared = shared_words(fit) if chance and chance.beaten and fit.method == "exact" else ()
    if 0 < len(shared) < len(contest.columns):
        rest = replace(contest, banned=shared)
        record["without"] = {
            "words": [study.words[column] for column in shared],
            **compare(rest, rest.fit(), texts, None).record,
        }
    return Comparison(contest, fit, texts, record)


def _why_not_exact(contest: Contest) -> str:
    width, wanted = len(contest.columns), contest.settings.max_words
    size = searchable_size(width, wanted)
    tried = f"No set of up to {size} of the {width} words separates the authors"
    if size < min(wanted, width):
        tried += f", and there are too many sets of {size + 1} to try"
    return f"{tried}, so this is the best plane that sla finds."


def _equations(contest: Contest, fit: SparseFit) -> list[Record]:
    study, listed = contest.study, fit._replace(planes=fit.planes[:_MOST_LISTED])
    heights = contest.distances(listed, study.rates[contest.rows]) * contest.signs[:, None]
    above, below = (study.authors[author] for author in contest.pair)
    return [
        {
            "weights": {
                study.words[column]: float(weight)
                for column, weight in zip(plane.columns, plane.weights, strict=True)
            },
            "threshold": -plane.bias,
            "above": above,
            "below": below,
            "method": fit.method,
            "margin": float(height.min()),
            "errors": int((height <= 0).sum()),
        }
        for plane, height in zip(listed.planes, heights.T, strict=True)
    ]


def _votes(contest: Contest, fit: SparseFit, texts: np.ndarray) -> list[Record]:
    distances = contest.distances(fit, contest.study.rates[texts])
    return [
        {
            "text": int(text) - contest.study.known,
            "author": contest.study.authors[contest.pair[0 if above else 1]],
            "votes": int(((row > 0) == above).sum()),
            "of": len(row),
        }
        for text, row, above in zip(texts, distances, votes_above(distances), strict=True)
    ]


def picture(comparison: Comparison) -> Record | None:
    """What it takes to draw the best plane: the texts' rates of its words, if it has few."""
    contest, fit, texts, record = comparison
    study, plane = contest.study, fit.planes[0]
    if not 1 <= len(plane.columns) <= 3:
        return None
    rates, rows = study.rates[:, plane.columns], contest.rows
    return {
        "plane": record["planes"][0],
        "above": rates[rows[contest.signs > 0]].tolist(),
        "below": rates[rows[contest.signs < 0]].tolist(),
        "disputed": [{"id": study.ids[text], "rates": rates[text].tolist()} for text in texts],
    }
