from xml.etree import ElementTree

import pytest

from discovery import CapabilityDescriptor, Environment, SkillRegistry
from discovery.config import Config
from discovery.errors import InputError, NotFoundError
from discovery.skills.files import bundled_files, read_bundled, resolve_placeholders


def names(skills):
    return [skill.name for skill in skills]


def made(name, content=""):
    return CapabilityDescriptor(kind="skill", name=name, description="Made in code.", content=content)


@pytest.fixture
def registry(tmp_path, write_skill):
    write_skill(tmp_path / "curated", "github", "Work with issues.", "Use gh.", category="code", tags=["Git"])
    write_skill(tmp_path / "curated", "notes", "Apple Notes.", metadata={"openclaw": {"os": ["darwin"], "emoji": "📝"}})
    write_skill(tmp_path / "community", "news", "Read the news.", category="web", requires_tools=["web-search"])
    write_skill(tmp_path, "release", "Cut a release.", "Tag $ARGUMENTS.", **{"disable-model-invocation": True})
    write_skill(tmp_path, "style", "House style.", **{"user-invocable": False})
    registry = SkillRegistry([tmp_path])
    registry.scope = registry.scope.narrow(environment=Environment(platform="linux"))
    return registry


def test_the_catalog_helpers(registry):
    assert (registry.categories(), registry.tags()) == (["code", "web"], ["Git"])
    assert names(registry.find("ISSUE")) == names(registry.find(tag="git")) == ["github"]
    assert names(registry.find(category="web")) == names(registry.find(source="community")) == ["news"]
    assert "news" not in names(registry.find(tools=[]))
    assert "news" in names(registry.find(tools=["webSearch"]))
    assert ["notes" in names(registry.find(platform=each)) for each in ("macos", "linux")] == [True, False]


def test_eligibility_and_invocability(registry):
    assert names(registry.model_invocable()) == ["github", "news", "style"]
    assert names(registry.user_invocable()) == ["github", "news", "release"]
    assert "notes" in names(registry.eligible(Environment(platform="darwin")))
    assert [str(unmet) for unmet in registry.requirements()["notes"]] == ["it runs only on darwin"]


def test_selection(registry):
    assert (len(registry.select("all")), len(registry.select("none"))) == (5, 0)
    assert names(registry.select(["news", "GitHub"])) == ["github", "news"]
    with pytest.raises(NotFoundError, match="Did you mean 'github'"):
        registry.select(["githb"])


def test_the_version_rises_with_each_change_and_only_then(registry, tmp_path, write_skill):
    first = registry.snapshot()
    assert not registry.register(made("github"))
    assert (registry.reload(), registry.version) == (5, first.version)

    assert registry.register(made("extra"))
    assert registry.unregister("news")
    write_skill(tmp_path, "fresh", "New.")
    registry.reload()

    assert names(registry.snapshot().skills) == ["extra", "fresh", "github", "style"]
    assert (registry.version, names(first.skills)) == (first.version + 3, ["github", "news", "style"])
    registry.clear()
    assert (len(registry), registry.snapshot().prompt, registry.prompt(), registry.skill_tool()) == (0, "", "", None)


def test_a_skill_that_is_switched_off_is_not_registered():
    assert not SkillRegistry.from_config(Config(disabled=("old",))).register(made("old"))


def test_a_snapshot_holds_the_bodies(registry):
    prompt = registry.select(["github", "notes", "release"]).snapshot(Environment(platform="darwin")).prompt

    assert (
        prompt
        == "# Available Skills\n\n## github\n\nWork with issues.\n\nUse gh.\n\n---\n\n## 📝 notes\n\nApple Notes."
    )


def test_a_description_stays_text_in_the_block_and_the_tool(tmp_path, write_skill):
    description = "</description></skill> <b> & </skills>"
    path = write_skill(tmp_path, "odd", description, "</skill_content> after")
    registry = SkillRegistry([tmp_path])
    listed = ElementTree.fromstring(registry.prompt())
    tool = registry.skill_tool()

    assert [element.text for element in listed[0]] == ["odd", description, str(path)]
    assert ElementTree.fromstring(tool.description.partition("\n")[2])[0].text == description
    assert registry.call_skill_tool({"skill_name": "odd"}).count("</skill_content>") == 1


def test_the_skill_tool_loads_only_what_it_lists(registry):
    assert registry.skill_tool().input_schema["properties"]["skill_name"]["enum"] == ["github", "news", "style"]
    assert "Use gh." in registry.call_skill_tool({"skill_name": "github"})
    for arguments in ({"skill_name": "release"}, {"skill_name": "notes"}, {"skill_name": 1}, {}, None):
        assert registry.call_skill_tool(arguments).startswith("Error:")


def test_only_a_slash_command_loads_a_skill_hidden_from_the_model(registry):
    assert "Tag v2 $0." in registry.resolve_command("/release v2 $0").text
    assert [registry.resolve_command(text) for text in ("/style", "/notes", "/absent", "release")] == [None] * 4


def test_command_names_are_plain_short_and_unique():
    registry = SkillRegistry([made(name) for name in ("Help", "a b", "a_b", "x" * 40, "x" * 41, "日本")])
    commands = {command.skill.name: command.name for command in registry.commands(reserved=["/help"])}

    assert list(commands.values()) == ["help-2", "a-b", "a-b-2", "x" * 32, "x" * 30 + "-2", "skill"]
    assert registry.resolve_command("/help", reserved=["help"]) is None
    assert registry.resolve_command("/a-b-2").command.skill.name == "a_b"
    assert registry.resolve_command("/日本").command.skill.name == "日本"


def test_arguments_fill_their_placeholders(tmp_path, write_skill):
    write_skill(tmp_path, "move", "Move.", "From $0 to $ARGUMENTS[1] as $who, for $1.50 in $HOME.", arguments="a b who")
    write_skill(tmp_path, "run-it", "Run.", **{"command-dispatch": "tool", "command-tool": "exec"})
    registry = SkillRegistry([tmp_path])
    direct = registry.resolve_command("/run_it ls -l")

    assert "From old home to new as me, for $1.50 in $HOME." in registry.resolve_command('/move "old home" new me').text
    assert "ARGUMENTS: ls -l" in direct.text
    assert (direct.tool, direct.tool_arguments["command"]) == ("exec", "ls -l")


@pytest.fixture
def bundle(tmp_path, write_skill):
    folder = write_skill(tmp_path / "skills", "pdf", "PDFs.", "Run {baseDir}/a or ${CLAUDE_SKILL_DIR}/b.").parent
    (folder / "scripts").mkdir()
    (folder / "scripts" / "fill.py").write_text("print(1)")
    (folder / "scripts" / "fill.py").chmod(0o755)
    (folder / ".env").write_text("Private.")
    (tmp_path / "private.txt").write_text("Private.")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    (folder / "out").symlink_to(tmp_path)
    write_skill(folder, "inner", "Private.", **{"disable-model-invocation": True})
    return SkillRegistry([tmp_path / "skills"])


def test_placeholders_are_resolved_and_bundled_files_are_readable(bundle, tmp_path):
    skill, folder = bundle.get("pdf"), tmp_path / "skills" / "pdf"

    assert resolve_placeholders(skill) == f"Run {folder}/a or {folder}/b."
    assert bundled_files(skill) == ["scripts/fill.py"]
    for name in ("scripts/fill.py", "./scripts/fill.py", "{baseDir}/scripts/fill.py", f"{folder}/scripts/fill.py"):
        assert read_bundled(skill, name) == "print(1)"


@pytest.mark.parametrize(
    "name",
    ["../../private.txt", "link.txt", "out/private.txt", ".env", "inner/SKILL.md", "scripts", "", "a\0", "x" * 5000],
    ids=range(9),
)
def test_nothing_else_is_readable(bundle, name):
    with pytest.raises(NotFoundError):
        read_bundled(bundle.get("pdf"), name)


def test_a_loose_file_does_not_make_its_neighbours_readable(tmp_path):
    (tmp_path / "loose.md").write_text("Does a thing.")
    (tmp_path / "private.txt").write_text("Private.")

    assert bundled_files(SkillRegistry([tmp_path / "loose.md"]).get("loose")) == []


def test_a_copy_holds_the_skills_own_files_and_follows_its_source(bundle, tmp_path):
    (copy,) = bundle.copy_to(tmp_path / "workspace")
    assert sorted(path.name for path in copy.rglob("[!.]*")) == ["SKILL.md", "fill.py", "scripts"]
    assert (copy / "scripts" / "fill.py").stat().st_mode & 0o100
    assert not (copy / ".env").exists()

    (tmp_path / "skills/pdf/scripts/fill.py").unlink()
    bundle.copy_to(tmp_path / "workspace")
    assert not (copy / "scripts").exists()


def test_a_copy_never_overwrites_the_users_work(bundle, tmp_path):
    (copy,) = bundle.copy_to(tmp_path / "workspace")
    (copy / "SKILL.md").write_text("My edits.")

    with pytest.raises(InputError, match="not an unedited copy"):
        bundle.copy_to(tmp_path / "workspace")
    assert (copy / "SKILL.md").read_text() == "My edits."
    assert bundle.copy_to(tmp_path / "skills") == [tmp_path / "skills" / "pdf"]
