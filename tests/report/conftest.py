import json
import random

import pytest

from textsvm.experiment import run

AWKWARD = ["<script>alert(1)</script>", "$x^$", "[red]", "中文标签", "=1+1", "_a|b & c", "\x1b[2Jz"]


@pytest.fixture(scope="session")
def awkward_labels():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Run an experiment on noisy documents whose labels and texts look like markup."""
    folder, chance = tmp_path_factory.mktemp("awkward"), random.Random(0)
    with (folder / "documents.jsonl").open("w") as file:
        for number in range(280):
            topics = [number % 7] * 3 + chance.choices(range(7), k=4)
            words = " ".join(f"word{topic}x{chance.randrange(6)}" for topic in topics)
            text = f"</blockquote><img src=x onerror=alert(1)> {words}"
            print(json.dumps({"text": text, "label": AWKWARD[number % 7]}), file=file)
    config = {"data": {"train": str(folder / "documents.jsonl")}}
    return lambda changes=(): run(config, changes, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def awkward_run(awkward):
    return awkward({"search.grid": {"model.C": [0.1, 1]}})


@pytest.fixture(scope="session")
def awkward_comparison(awkward):
    variants = {name: {"select.k": k} for k, name in enumerate(AWKWARD, 3)}
    return awkward({"compare.variants": variants, "compare.folds": 2})
