"""One page that works offline, with its figures and tables as files beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textsvm.output import write_csv
from textsvm.output.display import printable
from textsvm.report.tables import Table


def write_page(
    folder: Path,
    template: str,
    results: Any,
    figures: Mapping[str, str],
    tables: Mapping[str, Table],
    **context: Any,
) -> None:
    """Write `report.html`, `figures/NAME.svg` and `tables/NAME.csv`. Empty tables are left out."""
    import jinja2

    tables = {name: table for name, table in tables.items() if table.rows}
    for name, svg in figures.items():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / f"{name}.svg").write_text(svg, "utf-8")
    for name, table in tables.items():
        rows = ([column.value(row) for column in table.columns] for row in table.rows)
        header = [column.key for column in table.columns]
        write_csv(folder / "tables" / f"{name}.csv", header, rows)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("textsvm.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = format
    environment.globals.update(results=results, figures=figures, tables=tables, **context)
    page = environment.get_template(template).render()
    (folder / "report.html").write_text(printable(page), "utf-8")
