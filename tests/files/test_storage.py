import pytest

from textsvm.errors import TextSVMError
from textsvm.files.storage import refuse_to_replace, replacing


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model.tsvm"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert [child.read_text() for child in tmp_path.iterdir()] == ["old"]


def test_an_input_is_known_under_another_name(tmp_path):
    source, link = tmp_path / "in.csv", tmp_path / "out.csv"
    source.touch()
    link.symlink_to(source)
    with pytest.raises(TextSVMError, match="replace an input"):
        refuse_to_replace(link, [source])
