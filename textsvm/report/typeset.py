"""A table as Markdown and as LaTeX, ready to paste."""

import re

from textsvm.output.display import printable
from textsvm.report.tables import Table

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, a bare bracket or star would be read as its argument.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "–": "--",
    }
)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", printable(" ".join(text.split())))


def _latex(text: str) -> str:
    return printable(" ".join(text.split())).translate(_LATEX)


def to_markdown(table: Table) -> str:
    lines = [
        [_markdown(column.title) for column in table.columns],
        ["--:" if column.spec else ":--" for column in table.columns],
    ]
    for row in table.rows:
        name, *cells = (_markdown(column.text(row)) for column in table.columns)
        lines.append([f"**{name}**" if row.get("chosen") else name, *cells])
    return (
        "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_markdown(table.caption)}\n"
    )


def to_latex(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    body = []
    for row in table.rows:
        name, *cells = (_latex(column.text(row)) for column in table.columns)
        body.append(line([rf"\textbf{{{name}}}" if row.get("chosen") else name, *cells]))
    alignment = "".join("r" if column.spec else "l" for column in table.columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(table.caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line([_latex(column.title) for column in table.columns]),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
