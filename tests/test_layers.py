import re
import subprocess
import sys
from pathlib import Path

import textsvm

ORDER = """
errors runtime files numerics config corpus text
svm features evaluation categorize authorship output report experiment estimators cli
"""


def test_imports_flow_one_way():
    rank, package = {name: i for i, name in enumerate(ORDER.split())}, Path(textsvm.__file__).parent
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            imported = re.findall(r"from textsvm(?:\.| import )([a-z]+)", path.read_text("utf-8"))
            assert [name for name in imported if rank[name] > rank[part]] == [], path


def test_training_and_predicting_import_no_heavy_library(tmp_path):
    lines = [f'{{"text": "word{i % 2} other{i}", "label": "{"ab"[i % 2]}"}}' for i in range(20)]
    (tmp_path / "d.jsonl").write_text("\n".join(lines))
    for command in ("train d.jsonl -o m.tsvm --config classic", "predict m.tsvm d.jsonl"):
        arguments = [sys.executable, "-X", "importtime", "-m", "textsvm", *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert not re.findall(
            r"\| +(sklearn|nltk|pandas|pyarrow|matplotlib|highspy)\n", done.stderr
        )
