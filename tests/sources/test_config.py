import json
from pathlib import Path

import pytest

from discovery import CapabilityDescriptor, SkillRegistry
from discovery.config import Config, load_config, refreshed
from discovery.config.switches import set_switch
from discovery.errors import InputError, SourceError, StorageError
from discovery.folders import data_dir
from discovery.skills.availability import Scope
from discovery.sources.precedence import read_all
from discovery.tiers import Tiers

# Users keep files like these two. They must open, whole, in every later release.
VERSION_1 = """
version: 1
sources:
  - skills
  - {path: saved/github.json, server: github, label: code, optional: true}
include_defaults: false
model: all-MiniLM-L6-v2
multilingual: no
index_dir: .index
profile: tight
profiles:
  tight: {budget: 900, max_details: 1}
budget: 1200
overview_tokens: 100
summary_tokens: 400
detail_tokens: 700
max_summaries: 6
pins: [style]
presets:
  review: [github, style]
preset: review
skills: [deploy]
agents:
  support: [style]
exclude: ["github/delete_*"]
entries:
  legacy: {enabled: false}
  github: {api_key: s3cret, env: {GH_HOST: example.com}}
settings: {channels: {slack: true}}
path_gate: false
"""
SWITCHES_1 = '{"version": 1, "disabled": ["skill:style"], "enabled": {"CONFIG": ["skill:legacy", "legacy"]}}'


def write(folder, text):
    Path(folder).mkdir(parents=True, exist_ok=True)
    (Path(folder) / "discovery.yaml").write_text(text)
    return Path(folder).absolute() / "discovery.yaml"


def test_a_version_1_config_opens_whole_with_paths_relative_to_the_file(tmp_path):
    config = load_config(write(tmp_path, VERSION_1))
    skills, github = config.sources

    assert (skills.path, config.index_dir) == (tmp_path / "skills", tmp_path / ".index")
    assert (github.path, github.server, github.label) == (tmp_path / "saved/github.json", "github", "code")
    assert (github.optional, config.multilingual, config.path_gate) == (True, False, False)
    assert config.tiers == Tiers(
        budget=1200,
        overview_tokens=100,
        summary_tokens=400,
        detail_tokens=700,
        max_summaries=6,
        max_details=1,
        pins=("style",),
    )
    assert (config.model, config.presets) == ("all-MiniLM-L6-v2", {"review": ("github", "style")})
    assert (config.skills, config.for_agent("support").skills) == (("github", "style", "deploy"), ("style",))
    assert (config.exclude, config.disabled) == (("github/delete_*",), ("legacy",))
    assert (config.supplied["github"], config.settings) == ({"api_key", "GH_HOST"}, {"channels": {"slack": True}})
    assert "s3cret" not in repr(config)


def test_version_1_switches_open_whole(tmp_path):
    file = write(tmp_path, VERSION_1)
    data_dir().mkdir()
    (data_dir() / "switches.json").write_text(SWITCHES_1.replace("CONFIG", str(file)))
    config = load_config(file)

    assert config.switches == (("skill:style",), ("skill:legacy", "legacy"))


def test_a_refreshed_config_follows_the_switches_unless_it_was_made_in_code():
    skill = CapabilityDescriptor(kind="skill", name="a")
    config = load_config()
    set_switch(skill, False)
    off = refreshed(config)
    set_switch(skill, True)

    assert [Scope.from_config(each).admits(skill) for each in (config, off, refreshed(off))] == [True, False, True]
    assert refreshed(Config()) == Config()


def test_enabling_a_skill_does_not_widen_an_agents_own_list():
    skill = CapabilityDescriptor(kind="skill", name="c")
    set_switch(skill, True, overriding=write(".", "skills: [a]\nagents: {own: [b], heir: }"))

    assert [Scope.from_config(load_config().for_agent(name)).admits(skill) for name in ("own", "heir")] == [False, True]


@pytest.mark.parametrize("content", ["{", '{"version": 2}'])
def test_switches_that_cannot_be_read_do_not_switch_everything_on(content):
    data_dir().mkdir()
    (data_dir() / "switches.json").write_text(content)

    with pytest.raises(StorageError, match=r"switches\.json"):
        load_config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte: 5", "'budgte' is not known. Did you mean 'budget'"),
        ("entries: {a: {enable: false}}", "'entries.a.enable' is not known. Did you mean 'enabled'"),
        ("sources: [{pth: a}]", "Did you mean 'path'"),
        ("profile: agressive", "Did you mean 'aggressive'"),
        ("presets: {review: [a]}\npreset: reveiw", "Did you mean 'review'"),
        ("budget: -1", "budget must be a whole number"),
        ("budget: lots", "budget must be a whole number"),
        ("profiles: {unused: {budget: lots}}", "budget must be a whole number"),
        ("path_gate: sometimes", "path_gate must be true or false"),
        ("exclude: {a: b}", "exclude must be a list of names"),
        ("entries: {a: {env: TOKEN=s3cret}}", "entries.a.env must be a mapping"),
        ("entries: {a: {api_key:s3cret}}", "is not known"),
        ("exclude: [a]\nexclude: [b]", "line 2: the key 'exclude' is repeated"),
        ("- a", "must be a mapping"),
        ("version: 2\nnovelty: 1", "version must be 1"),
    ],
)
def test_a_bad_key_or_value_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"discovery\.yaml: .*{message}") as caught:
        load_config(write(tmp_path, text))
    assert "s3cret" not in str(caught.value)


def test_a_missing_config_and_a_config_with_sources_are_errors(tmp_path):
    with pytest.raises(SourceError):
        load_config(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="not both"):
        load_config(write(tmp_path, ""), ["skills"])


def test_a_config_without_sources_reads_the_usual_folders(write_skill):
    write_skill(".claude/skills", "deploy", "Deploys.")
    write(".", "profile: precision")

    assert (len(SkillRegistry.from_config()), load_config().tiers.max_details) == (1, 1)


def test_a_found_config_reads_only_the_workspace_and_the_users_skills(tmp_path, write_skill):
    write_skill(tmp_path, "diary", "Private.")
    write_skill(Path.home() / ".claude/skills", "mine", "The user's.")
    file = write(".", f"sources: [{tmp_path}, ~/.claude/skills, ~/.ssh]")
    capabilities, problems = read_all(load_config().sources)

    assert [capability.name for capability in capabilities] == ["mine"]
    assert ["outside the workspace" in problem.cause for problem in problems] == [True, True]
    assert len(read_all(load_config(file).sources[:2])[0]) == 2


@pytest.mark.parametrize("text", ["index_dir: ~/.ssh", "index_dir: out/x", "model: ../m", "model: out", "presets: /"])
def test_a_found_config_names_no_other_place_outside_the_workspace(tmp_path, text):
    Path("out").symlink_to(tmp_path)
    write(".", text)

    with pytest.raises(InputError, match="outside the workspace"):
        load_config()


def test_a_found_config_that_is_a_link_to_a_private_file_is_not_read(tmp_path):
    Path("discovery.yaml").symlink_to(write(tmp_path, "s3cret: 1"))

    with pytest.raises(InputError, match="outside the workspace"):
        load_config()


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("skills: all", ["a", "b"]),
        ("skills: none", []),
        ("skills: []", []),
        ("skills: [b]", ["b"]),
        ("skills: {names: [a], dirs: [extra]}", ["a", "c"]),
        ("presets: {p: [a]}\npreset: p", ["a"]),
        ("presets: presets\npreset: helper\nskills: [a]", ["a", "b"]),
        ("exclude: [a]", ["b"]),
    ],
)
def test_skills_are_selected_by_name_folder_or_preset(write_skill, selection, expected):
    for folder, name in (("library", "a"), ("library", "b"), ("extra", "c")):
        write_skill(folder, name, "A skill.")
    Path("presets/helper").mkdir(parents=True)
    Path("presets/helper/agent.config.json").write_text(json.dumps({"suggestedSkills": ["b"]}))
    write(".", f"sources: [library]\n{selection}")

    assert [skill.name for skill in SkillRegistry.from_config().eligible()] == expected


def test_an_agent_has_its_own_list_or_inherits(monkeypatch):
    write(".", "skills: [a]\nagents: {own: [b], idle: [], heir: }")

    for agent, expected in {"own": ("b",), "idle": (), "heir": ("a",)}.items():
        monkeypatch.setenv("DISCOVERY_AGENT", agent)
        assert load_config().skills == expected
    monkeypatch.setenv("DISCOVERY_AGENT", "owm")
    with pytest.raises(InputError, match="Did you mean 'own'"):
        load_config()
