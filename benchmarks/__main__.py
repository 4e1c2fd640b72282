"""Run jobs, print their tables, and rewrite their sections of docs/benchmarks.md."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import click

from benchmarks import jobs
from benchmarks.corpora import Unavailable
from benchmarks.harness import JOBS, Cost, Row

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = (
    "| Job | Data | textsvm | Peer | Peer's | Times as fast | Goal | Notes |\n" + "|---" * 8 + "|"
)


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
        lines = [
            heading,
            "",
            f"`python -m benchmarks {name}`. {method.strip()}".strip(),
            "",
            HEADER,
        ]
        click.echo("\n".join(["", *lines]))
        try:
            for row in JOBS[name]():
                lines.append(_line(row))
                click.echo(lines[-1])
        except (Unavailable, ModuleNotFoundError) as reason:
            click.echo(f"Skipped: {reason}", err=True)
            continue
        if write:
            _replace_section(heading, "\n".join(lines) + "\n")


def _line(row: Row) -> str:
    ratio = row.theirs.seconds / row.ours.seconds if row.theirs else None
    goal = f"{row.target:g}" if row.target else ""
    if ratio and row.target and ratio < row.target:
        goal += ", missed"
    speed = f"**{ratio:,.1f}**" if ratio else ""
    cells = row.job, row.data, _cost(row.ours), row.peer, _cost(row.theirs), speed, goal, row.note
    return f"| {' | '.join(cells)} |"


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
