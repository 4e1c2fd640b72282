import json

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write (id, text, label) records into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, records):
        keys = ("id", "text", "label")
        lines = (json.dumps(dict(zip(keys, record, strict=True))) for record in records)
        (tmp_path / name).write_text("\n".join(lines))
        return name

    return write


@pytest.fixture
def records(tickets):
    return [(f"t{i}", *ticket) for i, ticket in enumerate(zip(*tickets, strict=True))]


@pytest.fixture
def config(write, records):
    """A config without the page. Two of its 30 test documents have the wrong label."""
    wrong = [(id, text, "login" if label != "login" else "billing") for id, text, label in records]
    data = {
        "train": write("train.jsonl", records[:90]),
        "test": write("test.jsonl", records[90:-2] + wrong[-2:]),
    }
    return {"data": data, "report": {"page": False}}
