import json
from pathlib import Path

import pytest


@pytest.fixture
def skills(write_skill):
    write_skill("skills", "pdf", "Fill in PDF forms.", "Run {baseDir}/fill.py.", tags=["forms"])
    write_skill("skills", "news", "Read the news.", "Search first.")
    write_skill("skills", "release", "Cut a release.", "Classified.", **{"disable-model-invocation": True})
    Path("skills/pdf/fill.py").write_text("print(1)")
    Path("skills/tools.json").write_text('[{"name": "web_search", "description": "Search the web."}]')
    return Path("skills").absolute()


def listed(cli, *options):
    return [row["id"] for row in json.loads(cli("list", "--json", *options).out)]


def findings(cli, *options):
    report = json.loads(cli("check", "--json", *options).out)
    return [(each["level"], each["topic"], each["message"]) for each in report["findings"]]


def test_list_shows_what_the_model_sees_and_on_request_the_rest(cli, skills):
    run = cli("list")

    assert [line.split()[0] for line in run.out.splitlines()] == ["skill:news", "skill:pdf", "tool:web_search"]
    assert "1 more" in run.err
    assert "[it is hidden from the model] Cut a release." in cli("list", "--all").out
    assert listed(cli, "--tag", "forms") == listed(cli, "PDF") == ["skill:pdf"]
    assert listed(cli, "--kind", "tool") == ["tool:web_search"]


def test_list_says_why_a_file_did_not_load(cli):
    Path("api.json").write_text('{"swagger": "2.0", "paths": {}}')

    assert "api.json: skipped: only OpenAPI 3 is read" in cli("list", "--from", "api.json").err


def test_list_prints_no_control_characters(cli, write_skill):
    write_skill("skills", "odd", "Red \x1b[31m text")

    assert "\x1b" not in cli("list").out


def test_read_stands_in_for_openskills(cli, skills):
    run = cli("read", "pdf,news", "pdf")

    assert run.out.startswith(f"Reading: pdf\nBase directory: {skills}/pdf\n\n---\nname: pdf\n")
    assert f"Run {skills}/pdf/fill.py.\n\nBundled files: fill.py\n\nSkill read: pdf\n\nReading: news" in run.out
    assert run.out.count("Reading:") == 2
    assert json.loads(cli("read", "pdf", "--json").out)[0]["files"] == ["fill.py"]
    assert "print(1)" in cli("read", "pdf", "--file", "fill.py").out
    assert "Search the web." in cli("read", "web-search").out


@pytest.mark.parametrize("name", ["absent", "release"])
def test_read_prints_nothing_if_any_name_is_unknown_or_hidden(cli, skills, name):
    run = cli("read", "pdf", name)

    assert (run.code, run.out) == (1, "")
    assert f"No capability is named {name!r}" in run.err


def test_prompt_gives_the_block_the_bodies_or_the_tool(cli, skills):
    block = cli("prompt", "--from", "skills").out

    assert "discovery read --from skills <name>" in block
    assert (block.count("<skill>"), "release" in block) == (2, False)
    assert cli("prompt", "news", "--full").out == "# Available Skills\n\n## news\n\nRead the news.\n\nSearch first.\n"
    assert json.loads(cli("prompt", "--tool", "openai").out)["function"]["name"] == "skill"


@pytest.mark.parametrize(
    "before",
    [
        b"",
        b"# Rules\nNo final newline",
        b"\xef\xbb\xbf# Caf\xe9\r\nWindows\r\n",
        b"Use `<!-- SKILLS_SYSTEM:START -->`:\n```\n<!-- SKILLS_SYSTEM:START -->\n<!-- SKILLS_SYSTEM:END -->\n```\n",
    ],
)
def test_updating_agents_md_is_idempotent_and_keeps_the_rest(cli, skills, write_skill, before):
    file = Path("AGENTS.md")
    file.write_bytes(before)
    cli("prompt", "--update", file)
    file.write_bytes(once := file.read_bytes() + b"Added later.")

    assert "already lists 2 skills" in cli("prompt", "--update", file).out
    assert file.read_bytes() == once
    write_skill("skills", "odd", "<!-- SKILLS_SYSTEM:END --> \\1 ```")
    cli("prompt", "--update", file)
    cli("prompt", "--update", file)
    after = file.read_bytes()
    assert (after.startswith(before), after.endswith(b"Added later."), after.count(b"<skill>")) == (True, True, 3)


def test_the_block_of_openskills_is_replaced_in_place(cli, skills):
    Path("AGENTS.md").write_text("a\n<!-- SKILLS_TABLE_START -->\nstale\n<!-- SKILLS_TABLE_END -->\nb\n")
    cli("prompt", "--update", "AGENTS.md")
    text = Path("AGENTS.md").read_text()

    assert text.endswith("</available_skills>\n<!-- SKILLS_TABLE_END -->\nb\n")
    assert "stale" not in text


def test_a_file_with_a_lone_marker_or_a_link_out_is_left_alone(cli, skills, tmp_path):
    Path("AGENTS.md").write_text("<!-- SKILLS_SYSTEM:START -->\nMy notes.")
    Path("LINK.md").symlink_to(tmp_path / "profile")

    assert [cli("prompt", "--update", name).code for name in ("AGENTS.md", "LINK.md")] == [1, 1]
    assert Path("AGENTS.md").read_text().endswith("My notes.")
    assert not (tmp_path / "profile").exists()


def test_copy_takes_only_enabled_skills(cli, skills):
    cli("disable", "news")

    assert "list --all" in cli("copy", "news").err
    assert cli("copy").code == 0
    assert [path.name for path in Path(".agent/skills").iterdir()] == ["pdf"]


def test_copying_again_follows_the_original_but_keeps_an_edited_copy(cli, write_skill):
    for text in ("Old.", "New."):
        for name in ("kept", "edited"):
            write_skill(Path.home() / ".claude/skills", name, text)
        copies = json.loads(cli("copy", "--json").out)
        write_skill(".agent/skills", "edited", "Mine.")

    assert [Path(copy, "SKILL.md").read_text().split()[4] for copy in copies] == ["Mine.", "New."]


@pytest.mark.parametrize("command", ["list", "read", "prompt", "check", "enable", "disable", "copy"])
def test_help_has_an_example(cli, command):
    assert f"Example: discovery {command}" in cli(command, "--help").out


def test_check_says_where_it_looked_if_it_found_nothing(cli):
    assert str(Path.home() / ".claude/skills") in cli("check").out


def test_disable_and_enable_switch_one_skill(cli, skills):
    assert cli("disable", "pdf").out == "skill:pdf is off.\n"
    assert listed(cli, "--kind", "skill") == listed(cli, "--kind", "skill", "--from", skills) == ["skill:news"]
    assert cli("read", "pdf").code == 1
    assert cli("enable", "pdf").out == "skill:pdf is on.\n"
    assert listed(cli, "--kind", "skill") == ["skill:news", "skill:pdf"]
    assert "Did you mean pdf" in cli("disable", "pdff").err


@pytest.mark.parametrize("text", ["skills: [news]", "entries: {pdf: {enabled: false}}"])
def test_enable_overrules_a_config_without_rewriting_it(cli, skills, text):
    Path("discovery.yaml").write_text(text)
    assert "skill:pdf" not in listed(cli)
    cli("enable", "pdf")

    assert "skill:pdf" in listed(cli)
    assert Path("discovery.yaml").read_text() == text


def test_enable_says_when_a_skill_is_still_unavailable(cli, skills):
    Path("discovery.yaml").write_text("exclude: [pdf]")

    assert "still unavailable: it is excluded" in cli("enable", "pdf").out


def test_check_passes_a_sound_catalog(cli, example):
    run = cli("check", "--config", example / "discovery.yaml")

    assert (run.code, run.out.endswith("0 errors, 0 warnings.\n")) == (0, True)


def test_check_says_what_is_missing_and_how_to_get_it_but_no_secret(cli, write_skill, monkeypatch):
    needs = {"bins": ["no-such-program"], "env": ["SET_TOKEN", "UNSET_TOKEN"]}
    metadata = {"openclaw": {"requires": needs, "install": [{"kind": "uv", "package": "no-such-package"}]}}
    write_skill("skills", "needy", "Needs things.", metadata=metadata, requires_tools=["absent_tool"])
    Path("discovery.yaml").write_text("entries: {needy: {api_key: s3cret}}\nexclude: [nedy]")
    monkeypatch.setenv("SET_TOKEN", "s3cret")
    run = cli("check")

    for expected in (
        "it needs the programs: no-such-program; it needs the variables: UNSET_TOKEN",
        "install: uv tool install no-such-package",
        "unresolved: skill:needy needs what no source holds: absent_tool",
        "exclude: 'nedy' matches nothing. Did you mean 'needy'?",
    ):
        assert expected in run.out
    assert "s3cret" not in run.out + run.err + cli("check", "--json").out
    assert (run.code, cli("check", "--strict").code) == (0, 1)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("name: other\ndescription: d", "must be that of its folder"),
        ("name: It\ndescription: d", "lower-case"),
        ("name: it", "description is required"),
        (f"name: it\ndescription: {'x' * 1025}", "the limit is 1,024"),
        (f"name: it\ndescription: d\ncompatibility: {'x' * 501}", "the limit is 500"),
        ("name: it\ndescription: a: b", "invalid YAML on line 3"),
    ],
    ids=range(6),
)
def test_check_fails_on_a_breach_of_the_spec(cli, write_skill, header, message):
    write_skill("skills", "it", "d").write_text(f"---\n{header}\n---\nBody")

    assert cli("check").code == 1
    assert any(level == "error" and message in text for level, _, text in findings(cli))


def test_check_mentions_what_was_skipped_shadowed_or_passed_over(cli, write_skill):
    write_skill("skills", "a", "Wins.")
    write_skill(".claude/skills", "a", "Loses.")
    write_skill("skills/a/examples", "b", "Inside a skill.")
    write_skill("skills/.drafts", "c", "In a dot-folder.")
    write_skill("skills", "d", "Emptied.").write_text("")

    assert [finding[:2] for finding in findings(cli)] == [
        ("note", "shadowed"),
        ("note", "passed over"),
        ("note", "passed over"),
        ("error", "skipped"),
    ]


@pytest.mark.parametrize("command", ["list", "check", "prompt"])
def test_a_missing_source_is_an_error(cli, command):
    run = cli(command, "--from", "absent")

    assert (run.code, "absent does not exist" in run.err) == (1, True)
