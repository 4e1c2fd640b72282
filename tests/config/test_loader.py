import pytest

from textsvm.config import Settings, dump_config, load_config, search_steps
from textsvm.errors import ConfigError
from textsvm.files.storage import BUNDLED


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "mine.yaml"
        path.write_text(text, encoding)
        return path

    return write


def test_classic_is_exactly_the_defaults():
    assert (
        load_config("classic").model_dump()
        == load_config({}).model_dump()
        == Settings().model_dump()
    )


@pytest.mark.parametrize("path", sorted((BUNDLED / "configs").glob("*.yaml")), ids=lambda p: p.stem)
def test_a_dumped_config_loads_as_the_same_settings(path, written):
    settings = load_config(path.stem)
    assert load_config(written(dump_config(settings))).model_dump() == settings.model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nselct: {k: 3}", r"mine.yaml, line 2: unknown key 'selct'.*'select'"),
        ("model:\n  kernal: rbf", r"line 2: unknown key 'model.kernal'.*'kernel'"),
        ("k: 3", r"line 1.*'select.k'"),
        ("model.C: 3", "Write it nested"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is repeated"),
        ("weighting:\n  tf: lgo", r"line 2: weighting.tf: 'lgo'.*Did you mean 'log'"),
        ("\nselect: {k: -1}", "line 2: select.k: -1"),
        ("model: {C: true}", "should be a number"),
        ("text: {ngrams: [2, 1]}", "shortest, longest"),
        ("text: {stem: englsh}", "'english'"),
        ("text: english", "is a section"),
        ("search:\n  grid:\n    model.c: [1]", r"line 3: unknown key 'model.c'.*'C'"),
        ("text: {a", "line 1: not valid YAML"),
        ("- a", "keys and values"),
        ("a: &a [*a]", "levels"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        pytest.param("#" * 1_000_001, "1 MB", id="huge"),
    ],
)
def test_a_mistake_is_named_with_its_line(written, text, message):
    with pytest.raises(ConfigError, match=message):
        load_config(written(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_words_stay_words_and_numbers_numbers(written, encoding):
    text = "text: {stop_words: [on, no, für]}\nmodel: {C: 1e-3}\nselect:\n"
    settings = load_config(written(text, encoding))
    assert (settings.text.stop_words, settings.model.C) == (("on", "no", "für"), 0.001)


def test_paths_are_relative_to_where_they_were_written(written, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    data = load_config(written("data: {train: a.csv}"), ["data.test=2024"]).data
    assert (data.train, data.test) == (str(tmp_path / "a.csv"), str(tmp_path / "elsewhere/2024"))


def test_an_assignment_is_blamed_and_fixes_a_searched_key():
    with pytest.raises(ConfigError, match=r"--set: select\.k"):
        load_config("classic", ["select.k=many"])
    search = load_config("auto", ["text.stem=german"]).search
    assert not any("text.stem" in changes for step in search_steps(search) for changes in step)
