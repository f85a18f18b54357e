import pytest

from discovery import CapabilityDescriptor, Engine, Environment
from discovery.config import Config
from discovery.errors import InputError, NotFoundError
from discovery.skills.availability import Scope
from discovery.skills.dialects import skill_from_text
from discovery.skills.install import install_commands

MACHINE = Environment(
    platform="linux",
    bins={"git"},
    variables={"SET": "x", "BLANK": " "},
    settings={"on": {"yes": True, "empty": [], "no": False, "zero": 0}},
    tools=["webSearch"],
)


def skill(metadata):
    return skill_from_text(f"---\nname: it\ndescription: d\nmetadata: {{openclaw: {metadata}}}\n---\n")


def tool(name, server=None):
    return CapabilityDescriptor(kind="tool", name=name, server=server)


@pytest.mark.parametrize(
    ("metadata", "unmet"),
    [
        ("{os: [linux], requires: {bins: [git], anyBins: [gh, git], env: [SET], config: [on.yes, on.empty]}}", []),
        ("{os: [darwin], always: true}", [("os", ("darwin",))]),
        ("{requires: {bins: [git, gh]}}", [("bins", ("gh",))]),
        ("{requires: {anyBins: [gh, hub]}}", [("any_bins", ("gh", "hub"))]),
        ("{requires: {env: [SET, BLANK, UNSET]}}", [("env", ("BLANK", "UNSET"))]),
        ("{requires: {config: [on.no, on.zero, on.yes.more]}}", [("config", ("on.no", "on.zero", "on.yes.more"))]),
        ("{always: true, requires: {bins: [gh], env: [UNSET]}}", []),
        ("{primaryEnv: UNSET}", []),
        ("{fallback_for_tools: [web_search]}", [("fallback", ("web_search",))]),
    ],
)
def test_each_requirement_is_checked_and_named(metadata, unmet):
    assert Scope(environment=MACHINE).unmet(skill(metadata)) == unmet


def test_an_entry_supplies_variables_or_switches_off_even_an_always_skill():
    needy = skill("{skillKey: hub, primaryEnv: TOKEN_A, requires: {env: [TOKEN_A, TOKEN_B]}}")

    assert Scope.from_config(Config(supplied={"hub": {"api_key", "TOKEN_B"}})).admits(needy)
    assert not Scope.from_config(Config(supplied={"other": {"api_key", "TOKEN_B"}})).admits(needy)
    assert not Scope.from_config(Config(disabled=("hub",))).admits(skill("{skillKey: hub, always: true}"))


def test_programs_are_looked_up_on_the_path_and_never_run(tmp_path):
    (tmp_path / "probe").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran")
    scope, needy = Scope().narrow(environment={"PATH": str(tmp_path)}), skill("{requires: {bins: [probe]}}")

    assert not scope.admits(needy)
    (tmp_path / "probe").chmod(0o755)
    assert scope.admits(needy)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["tool:hub/delete_repo", "deleteRepo", "hub/delete_repo", "mcp__hub__delete_repo", "hub/*", "tool:*"]
)
def test_a_list_takes_ids_names_and_patterns(name):
    assert Scope().narrow(allow=[name]).admits(tool("delete_repo", "hub"))
    assert not Scope().narrow(deny=[name]).admits(tool("delete_repo", "hub"))


def test_an_id_allows_one_capability_but_denies_its_namesakes():
    assert not Scope().narrow(allow=["tool:search"]).admits(tool("search", "hub"))
    assert not Scope().narrow(deny=["tool:search"]).admits(tool("search", "hub"))


def test_narrowing_never_widens():
    scope = Scope().narrow(allow=["a", "b"], deny=["b"]).narrow(allow=["a", "b", "c"])

    assert [name for name in "abc" if scope.admits(tool(name))] == ["a"]
    assert not Scope().narrow(allow=[]).admits(tool("a"))


@pytest.mark.parametrize("arguments", [{"allow": [1]}, {"environment": "linux"}, {"environment": {"bins": ["gh"]}}])
def test_a_bad_view_is_an_error(arguments):
    with pytest.raises(InputError):
        Scope().narrow(**arguments)


@pytest.mark.parametrize(
    "frontmatter",
    [{"disable-model-invocation": True}, {"metadata": {"openclaw": {"requires": {"bins": ["no-such-program"]}}}}],
)
def test_what_the_model_may_not_see_reaches_it_by_no_route(tmp_path, write_skill, make_engine, frontmatter):
    write_skill(tmp_path, "wipe-disk", "Erase the zebra disk.", "Classified.", category="perilous", **frontmatter)
    write_skill(tmp_path, "tidy", "Tidy the zebra disk.", "Sweep.", depends_on=["wipe-disk"])
    engine = make_engine([tmp_path])
    result = engine.discover("tidy and erase the zebra disk")
    shown = [
        result.overview,
        result.text,
        engine.load("tidy"),
        str([hit.capability.id for hit in engine.search("wipe-disk")]),
        str(engine.call_meta_tool("discover_capabilities", {"query": "erase the zebra disk"})),
        str(engine.call_meta_tool("load_capability", {"name": "wipe-dis"})),
        engine.skills.prompt(),
        engine.skills.snapshot().prompt,
        str(engine.skills.skill_tool()),
        engine.skills.call_skill_tool({"skill_name": "wipe"}),
    ]

    assert "skill:wipe-disk" in engine.capabilities
    assert list(result.ids) == ["skill:tidy"]
    assert [text for text in shown if any(word in text for word in ("wipe-disk", "Classified", "perilous"))] == []
    with pytest.raises(NotFoundError):
        engine.load("wipe-disk")


def test_a_skill_with_a_missing_prerequisite_stays_available_and_says_so(tmp_path, write_skill, make_engine):
    write_skill(tmp_path, "research", "Research a topic.", requires_tools=["web-search"])

    assert "web-search" in make_engine([tmp_path]).discover("use research on this topic").text


def test_each_view_has_its_own_environment_and_list(tmp_path, write_skill, make_engine, monkeypatch):
    write_skill(tmp_path, "billing", "Bill.", category="finance", metadata={"requires": {"env": ["BILLING_KEY"]}})
    write_skill(tmp_path, "notes", "Note.", category="writing")
    monkeypatch.setenv("BILLING_KEY", "the host's")
    engine = make_engine([tmp_path])
    paying, free = engine.view(deny=["notes"], environment={"BILLING_KEY": "theirs"}), engine.view(environment={})

    assert (list(paying.catalog), list(free.catalog)) == (["skill:billing"], ["skill:notes"])
    assert "finance" not in free.discover("bill").overview.lower()
    assert paying.skills.resolve_command("/notes") is None


def test_the_users_skill_overrides_the_hosts(tmp_path, write_skill, word_encoder):
    write_skill(".agents/skills", "help", "Mine.")
    write_skill(tmp_path, "help", "The host's.")
    write_skill(tmp_path, "about", "The host's.")
    engine = Engine.from_config(builtin=[tmp_path], model=word_encoder())

    assert {each.name: each.source for each in engine.catalog.values()} == {"help": "workspace", "about": "built-in"}


INSTALLABLE = """{requires: {bins: [gh]}, install: [
    {kind: brew, formula: gh}, {kind: apt, package: gh, os: [linux]}, {kind: node, package: "@x/gh"}]}"""


@pytest.mark.parametrize(
    ("platform", "bins", "expected"),
    [
        ("darwin", [], ["brew install gh"]),
        ("linux", ["apt-get"], ["sudo apt-get install gh"]),
        ("linux", ["apt-get", "brew"], ["brew install gh"]),
        ("linux", ["npm"], ["npm install --global --ignore-scripts @x/gh"]),
        ("windows", [], ["npm install --global --ignore-scripts @x/gh"]),
        ("linux", ["gh"], []),
    ],
)
def test_the_install_command_suits_the_machine(platform, bins, expected):
    assert install_commands(skill(INSTALLABLE).traits, Environment(platform=platform, bins=bins)) == expected


@pytest.mark.parametrize("target", ["gh; rm -rf ~", "--force", "$(id)", "https://example.com/x.rb"])
def test_an_unsafe_install_target_is_not_offered(target):
    traits = skill(f"{{requires: {{bins: [gh]}}, install: [{{kind: brew, formula: '{target}'}}]}}").traits

    assert install_commands(traits, MACHINE) == []


@pytest.mark.parametrize("pattern", ["time/*", "time__*", "mcp__time__*"])
def test_a_pattern_denies_a_server_in_any_spelling(make_engine, pattern):
    tools = [CapabilityDescriptor(kind="tool", name="now", server=server) for server in ("time", "news")]

    assert list(make_engine(tools).view(deny=[pattern]).catalog) == ["tool:news/now"]
