import pandas as pd
import pytest
from click.testing import CliRunner

from textsvm.cli.app import textsvm as commands


@pytest.fixture
def textsvm(tmp_path, monkeypatch, tickets):
    """Run a command line in a folder that holds `tickets.csv`. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    texts, labels = tickets
    pd.DataFrame({"Message": texts, "Team": labels}).to_csv("tickets.csv", index=False)

    def run(line, status=0, stdin=None):
        arguments = line.split() if isinstance(line, str) else line
        result = CliRunner().invoke(commands, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def trained(textsvm):
    """As `textsvm`, with the model `m.tsvm` in the folder."""
    textsvm("train tickets.csv -o m.tsvm --config classic")
    return textsvm
