import pytest

from textsvm.config import dump_config, load_any, load_config, override, search_steps
from textsvm.errors import ConfigError


def searched(settings):
    return {key for step in search_steps(settings.search) for trial in step for key in trial}


def test_extending_a_config_with_a_key_is_the_same_as_setting_that_key(written):
    extended = load_config(written("extends: auto\ntext: {stem: german}"))
    assert extended.model_dump() == load_config("auto", ["text.stem=german"]).model_dump()
    assert searched(extended) == searched(load_config("auto")) - {"text.stem"}
    assert extended.name == "mine"


def test_a_dict_and_an_assignment_can_extend():
    auto = load_config("auto").model_dump()
    assert load_config({"extends": "auto"}).model_dump() == auto
    assert load_config({"extends": "reuters"}, ["extends=auto"]).model_dump() == auto


def test_each_path_in_a_chain_is_relative_to_its_own_file(written, tmp_path):
    written("extends: auto\ndata: {train: a.csv}\nmodel: {C: 5, loss: hinge}", "shared/base.yaml")
    written("extends: base.yaml\nseed: 4", "shared/middle.yaml")
    last = "extends: ../shared/middle.yaml\ndata: {test: b.csv}\nmodel: {C: 2}\nselect:"
    settings = load_config(written(last, "mine/last.yaml"))
    assert settings.data.train == str(tmp_path / "shared" / "a.csv")
    assert settings.data.test == str(tmp_path / "mine" / "b.csv")
    assert (settings.model.C, settings.model.loss) == (2, "hinge")
    assert (settings.seed, settings.select.k) == (4, "all")
    assert "model.C" not in searched(settings)


def test_a_configs_own_search_stays_as_it_is_written(written):
    text = "extends: auto\nmodel: {C: 2}\nsearch: {grid: {model.C: [1, 2]}}"
    assert load_config(written(text)).search.grid == {"model.C": [1, 2]}


def test_an_empty_section_returns_to_its_defaults():
    assert searched(load_config({"extends": "auto", "search": {}})) == set()


def test_the_task_is_inherited():
    assert load_any({"extends": "federalist", "seed": 2}).attribution.method == "exact"


def test_a_file_can_extend_the_built_in_config_of_its_own_name(written):
    assert load_config(written("extends: auto", "auto.yaml")).at_least_one


@pytest.mark.parametrize(
    ("parent", "text", "message"),
    [
        ("extends: mine.yaml", "extends: base.yaml", r"circle: .*mine.yaml -> .*base.yaml -> "),
        ("", "extends: ./mine.yaml", "circle"),
        ("", "\nextends: atuo", "line 2: extends atuo: no such file.*'auto'"),
        ("", "extends: base", "Did you mean 'base.yaml'"),
        ("", "extends: [auto, classic]", "one name or path"),
        ("\n\nselct: {}", "extends: base.yaml", "base.yaml, line 3: unknown key"),
        ("task: attribute", "extends: base.yaml\ntask: categorize", "base.yaml, line 1"),
    ],
)
def test_a_mistake_is_blamed_on_its_own_file(written, parent, text, message):
    written(parent, "base.yaml")
    with pytest.raises(ConfigError, match=message):
        load_any(written(text))


def variant(config, assignments=()):
    settings = load_config(config, assignments)
    return override(settings, settings.compare.variants["v"])


def pipeline(settings):
    return settings.model_dump(exclude={"data", "compare"})


@pytest.mark.parametrize("base", ["auto", "classic"])
@pytest.mark.parametrize("outer", ["auto", "reuters"])
def test_a_variant_that_extends_a_config_is_that_config(outer, base):
    found = variant({"extends": outer, "compare": {"variants": {"v": {"extends": base}}}})
    assert pipeline(found) == pipeline(load_config(base))
    assert found.data == load_config(outer).data


def test_such_a_variant_keeps_what_its_base_is_silent_on_and_takes_changes_on_top():
    config = {
        "text": {"strip": ["headers"], "stop_words": "none"},
        "select": {"k": 5},
        "compare": {"variants": {"v": {"extends": "auto", "model.C": 2}}},
    }
    expected = load_config("auto", ["text.strip=[headers]", "model.C=2", "text.stem=german"])
    assert pipeline(variant(config, ["text.stem=german"])) == pipeline(expected)


def test_a_variant_extends_a_file_beside_its_own_and_is_dumped_whole(written):
    base = written("extends: auto\nmodel: {C: 4}", "shared/base.yaml")
    settings = load_config(
        written("compare: {variants: {v: {extends: base.yaml}}}", "shared/a.yaml")
    )
    expected = pipeline(load_config(base))
    base.unlink()
    assert pipeline(variant(written(dump_config(settings)))) == expected
