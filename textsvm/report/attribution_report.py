"""An attribution, on the terminal and as a page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from textsvm.authorship.attribution_results import (
    Attribution,
    AttributionResults,
    PlaneComparison,
    Reliability,
    RollingScores,
    Vote,
)
from textsvm.report import attribution_tables as tables
from textsvm.report.attribution_tables import VERDICTS, equation
from textsvm.report.terminal import print_table, say
from textsvm.report.wording import counted

_MOST_CHARTS = 4


def show_attribution(results: AttributionResults) -> None:
    if withheld := [c for c in results.comparisons if c.withheld]:
        say(f"{counted(len(withheld), 'plane')} withheld: shuffled authors separate as well.")
    for comparison in (c for c in results.comparisons if not c.withheld):
        say(f"{comparison.method}: {finding(comparison)}", "bold")
        for plane in comparison.planes[:1]:
            say(f"  {equation(plane)}, {plane.above} above")
        if without := comparison.without:
            say(f"  {dependence(without)} {finding(without)} {tally(without.votes)}.")
    say(f"{results.method}: {reliability(results.validation)}\n")
    print_table(tables.verdicts(results, brief=True))
    say(f"\n{summary(results)}", "bold")


def write_attribution_page(
    folder: Path, results: AttributionResults, run: Mapping[str, Any]
) -> None:
    """`run` has what every page shows: the name, the notices and the provenance."""
    from textsvm.report import attribution_plots as plots
    from textsvm.report.figures import draw
    from textsvm.report.page import write_page

    figures, authors = {}, [author.author for author in results.authors]
    if picture := results.picture:
        if len(picture.plane.weights) == 3:
            figures["plane"] = draw(
                partial(plots.space, picture, authors), (9, 6.4), projection="3d"
            )
        else:
            figures["plane"] = draw(partial(plots.line, picture, authors), (9, 5.2))
    # The texts in which the lead is most divided have most to show.
    rolling = sorted(results.rolling, key=_largest_share)[:_MOST_CHARTS]
    rolling = [text for text in rolling if _largest_share(text) < 1] or rolling[:2]
    for number, text in enumerate(rolling, 1):
        figures[f"rolling-{number}"] = draw(partial(plots.rolling, text, authors), (5.2, 2.6))
    write_page(
        folder,
        "attribution.html",
        run,
        figures,
        tables.all_tables(results),
        found=results,
        rolling=rolling,
        **{f.__name__: f for f in (summary, reliability, finding, dependence, tally, equation)},
    )


def _largest_share(rolling: RollingScores) -> float:
    return max(Counter(rolling.leaders).values()) / len(rolling.leaders)


def summary(results: AttributionResults) -> str:
    texts = results.attributions
    verdicts = Counter(text.verdict for text in texts)
    counts = ", ".join(
        f"{verdicts[key]:,} {name}" for key, name in VERDICTS.items() if verdicts[key]
    )
    return f"Closest candidate: {tally(texts)}. Verdicts: {counts}."


def tally(answers: Sequence[Attribution | Vote]) -> str:
    """Such as `Madison for 11, Hamilton for 1`."""
    counts = Counter(answer.author for answer in answers).most_common()
    named = ", ".join(f"{author} for {count:,}" for author, count in counts[:4])
    return named if len(counts) <= 4 else f"{named}, others for {sum(n for _, n in counts[4:]):,}"


def reliability(record: Reliability) -> str:
    if not record.texts:
        return "Reliability cannot be measured, since no author has two works."
    chance = record.chance
    return (
        f"{record.right:,} of {record.texts:,} known texts are attributed rightly when their "
        f"work is held out. Shuffled authors did as well in {chance.as_well} of "
        f"{chance.shuffles} tries"
        + ("." if record.better_than_chance else ": the evidence is no better than chance.")
    )


def finding(comparison: PlaneComparison) -> str:
    """What one method's planes amount to."""
    first, second = comparison.authors
    size, count = counted(comparison.size, "word"), comparison.count
    if comparison.withheld and (chance := comparison.chance):
        return (
            f"The plane between {first} and {second} is withheld: shuffled authors "
            f"separated as well in {chance.as_well} of {chance.shuffles} tries."
        )
    texts = f"the {comparison.texts:,} texts of {first} and {second}"
    if comparison.found_by == "exact":
        verb = "separates" if count == 1 else "separate"
        return f"{counted(count, 'set')} of {size} {verb} {texts}, and no smaller set does."
    errors = counted(comparison.planes[0].errors, "error")
    return f"A plane on {size} makes {errors} on {texts}. {comparison.note or ''}".strip()


def dependence(without: PlaneComparison) -> str:
    words = without.words
    named = " and ".join(f"“{word}”" for word in words)
    return f"Every plane uses {named}. Without {'it' if len(words) == 1 else 'them'}:"
