from textsvm.experiment import show
from textsvm.experiment.folder import read_results
from textsvm.report.comparison_report import write_comparison
from textsvm.report.comparison_results import ComparedVariants


def test_the_page_comes_from_the_results_alone(awkward_comparison, tmp_path):
    write_comparison(tmp_path, read_results(awkward_comparison.folder, ComparedVariants))
    for name in ("report.html", "comparison.md", "comparison.tex"):
        assert (tmp_path / name).read_bytes() == (awkward_comparison.folder / name).read_bytes()


def test_typeset_tables_escape_names_and_state_the_conditions(awkward_comparison):
    markdown, latex = (
        (awkward_comparison.folder / f"comparison.{suffix}").read_text("utf-8")
        for suffix in ("md", "tex")
    )
    assert r"\_a\|b \& c" in markdown
    assert r"\$x\textasciicircum{}\$" in latex
    for text in (markdown, latex):
        assert "2-fold cross-validation" in text


def test_names_stay_text_in_the_terminal(awkward_comparison, capsys):
    show(awkward_comparison)
    printed = capsys.readouterr().out
    assert "[red]" in printed
    assert "\x1b" not in printed
