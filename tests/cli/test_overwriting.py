"""No command destroys a file."""

from pathlib import Path

import openpyxl
import pytest

import textsvm as library

NEW = "Message,Team\nrefund my invoice,\nthe parcel is late,\n"
FORMS = ["p.csv", "p.jsonl", "p.xlsx", "p.txt --as text"]


def test_a_monthly_job_rewrites_its_own_files(trained):
    Path("new.csv").write_text(NEW)
    for data in ("tickets.csv", "new.csv"):
        trained("train tickets.csv -o m.tsvm --config classic")
        for form in FORMS:
            assert "is now" not in trained(f"predict m.tsvm {data} --keep -o {form}").stderr
    assert not list(Path().glob("*.bak"))
    assert len(Path("p.txt").read_text().splitlines()) == 2


def test_labels_that_someone_filled_in_are_set_aside(trained):
    Path("new.csv").write_text(NEW)
    for name in ("p.csv", "p.xlsx"):
        trained(f"predict m.tsvm new.csv --keep -o {name}")
    Path("p.csv").write_text(Path("p.csv").read_text().replace("late,", "late,shipping"))
    book = openpyxl.load_workbook("p.xlsx")
    book.active["B2"] = "billing"
    book.save("p.xlsx")
    for name in ("p.csv", "p.xlsx"):
        before = Path(name).read_bytes()
        assert f"{name}.1.bak" in trained(f"predict m.tsvm new.csv --keep -o {name}").stderr
        assert Path(f"{name}.1.bak").read_bytes() == before


def test_predictions_cost_no_table_and_no_model(trained):
    Path("new.csv").write_text(NEW)
    Path("other.tsvm").write_bytes(Path("m.tsvm").read_bytes())
    for name in ("tickets.csv", "other.tsvm"):
        before = Path(name).read_bytes()
        trained(f"predict m.tsvm new.csv --as csv -o {name}")
        assert Path(f"{name}.1.bak").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o letter.docx", "is no model"),
        ("-o absent/../tickets.csv", "replace an input"),
        ("-o stop --set text.stop_words=./stop", "replace an input"),
        ("-o mine.yaml --config mine.yaml", "replace an input"),
        ("-o tickets.csv/m.tsvm", "cannot write"),
        (f"-o {'m' * 300}", "cannot write"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_place_for_a_model_is_found_before_the_work(textsvm, monkeypatch, arguments, message):
    monkeypatch.delattr("textsvm.categorize.training.train")
    files = {"letter.docx": "Dear all", "stop": "", "mine.yaml": "seed: 1"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert message in textsvm(f"train tickets.csv {arguments}", 2).stderr
    assert {name: Path(name).read_text() for name in files} == files


def test_saving_from_python_follows_the_same_rule(trained):
    model, before = library.load("m.tsvm"), Path("tickets.csv").read_bytes()
    model.save("m.tsvm")
    with pytest.raises(library.TextSVMError, match="is no model"):
        model.save("tickets.csv")
    assert Path("tickets.csv").read_bytes() == before


def test_a_model_may_live_in_the_folder_that_it_learns_from(textsvm, tickets):
    for number, (text, label) in enumerate(zip(*tickets, strict=True)):
        Path("texts", label).mkdir(parents=True, exist_ok=True)
        Path("texts", label, f"{number}.txt").write_text(text)
    for _ in range(2):
        textsvm("train texts -o texts/m.tsvm --config classic")
    document = next(Path("texts").rglob("*.txt"))
    assert "an input" in textsvm(f"predict texts/m.tsvm texts --as text -o {document}", 2).stderr
