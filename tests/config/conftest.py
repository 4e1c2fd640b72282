import pytest


@pytest.fixture
def written(tmp_path):
    def write(text, name="mine.yaml", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding)
        return path

    return write
