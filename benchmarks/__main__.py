"""Run jobs, print their tables, and rewrite their sections of docs/benchmarks.md."""

import inspect
import pkgutil
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from benchmarks import jobs
from benchmarks.corpora import Unavailable
from benchmarks.harness import JOBS, Cost, Row

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
COLUMNS = ("Job", "Data", "textsvm", "Peer", "Peer's", "Times as fast", "Goal", "Notes")


@click.command()
@click.argument("names", nargs=-1)
@click.option("--write", is_flag=True, help="Put the tables into docs/benchmarks.md.")
def main(names: tuple[str, ...], write: bool) -> None:
    """Run the named jobs, or all of them."""
    for module in pkgutil.iter_modules(jobs.__path__):
        import_module(f"{jobs.__name__}.{module.name}")
    if set(names) - set(JOBS):
        raise click.UsageError(f"The jobs are: {', '.join(JOBS)}.")
    for name in names or JOBS:
        title, _, method = (inspect.getdoc(JOBS[name]) or name).partition("\n")
        heading = f"## {title.rstrip('.')}"
        click.echo(f"{name}...", err=True)
        try:
            rows = list(JOBS[name]())
        except (Unavailable, ModuleNotFoundError) as reason:
            click.echo(f"Skipped: {reason}", err=True)
            continue
        introduction = f"`python -m benchmarks {name}`. {method.strip()}".strip()
        section = f"{heading}\n\n{introduction}\n\n{table([_cells(row) for row in rows])}\n"
        click.echo(section)
        if write:
            _replace_section(heading, section)


def table(rows: Sequence[Sequence[str]]) -> str:
    """In Markdown, without the columns that no row fills."""
    filled = [column for column in zip(COLUMNS, *rows, strict=True) if any(column[1:])]
    header, *lines = (f"| {' | '.join(cells)} |" for cells in zip(*filled, strict=True))
    return "\n".join([header, "|---" * len(filled) + "|", *lines])


def _cells(row: Row) -> tuple[str, ...]:
    ratio = row.theirs.seconds / row.ours.seconds if row.ours and row.theirs else None
    goal = f"{row.target:g}" if row.target else ""
    if ratio and row.target and ratio < row.target:
        goal += ", missed"
    speed = f"**{ratio:,.1f}**" if ratio else ""
    return row.job, row.data, _cost(row.ours), row.peer, _cost(row.theirs), speed, goal, row.note


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return ""
    time = f"{cost.seconds * 1000:.3g} ms" if cost.seconds < 0.1 else f"{cost.seconds:,.2f} s"
    return f"{time}, {cost.megabytes:,.0f} MB" if cost.megabytes else time


def _replace_section(heading: str, section: str) -> None:
    sections = re.split(r"\n(?=## )", PAGE.read_text("utf-8"))
    by_heading = {text.partition("\n")[0]: text for text in sections} | {heading: section}
    PAGE.write_text("\n".join(by_heading.values()), "utf-8")


if __name__ == "__main__":
    main()
