import json
import re
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomlkit

from discovery.folders import data_dir
from discovery.integrations.mcp.config import read_servers
from tests.hosts.support import plain

TOKEN = "s3cr3t-of-the-host"


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, indent=4, ensure_ascii=False) + "\n")


def load(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def snapshot():
    paths = [path for root in (Path.home(), data_dir()) for path in root.rglob("*") if ".cache" not in path.parts]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def claude(write_skill):
    """The paths of a lived-in Claude Code's settings and servers."""
    settings, servers = Path.home() / ".claude/settings.json", Path.home() / ".claude.json"
    for name in ("pdf-forms", "private"):
        write_skill(Path.home() / ".claude/skills", name, f"Fill in and merge {name} files.", f"Body of {name}.")
    own_hook = {"hooks": [{"type": "command", "command": "echo hi"}]}
    save(
        settings,
        {
            "theme": "café",
            "hooks": {"UserPromptSubmit": [own_hook]},
            "skillOverrides": {"private": "off"},
            "permissions": {"deny": ["mcp__guarded__erase_notes"], "allow": ["mcp__sky"]},
        },
    )
    entries = {
        "guarded": plain(),
        "oauth": {"type": "http", "url": "http://localhost/mcp", "oauth": {"clientId": "x"}},
        "maybe-oauth": {"type": "http", "url": "http://localhost/mcp"},
        "broken": {"command": "no-such-program"},
        "sky": {**plain(), "env": {"API_TOKEN": TOKEN}},
    }
    save(servers, {"numStartups": 3, "mcpServers": entries})
    return settings, servers


@pytest.fixture
def codex(write_skill, monkeypatch):
    """The path of a lived-in Codex's config."""
    monkeypatch.setenv("SKY_KEY", TOKEN)
    write_skill(Path.home() / ".codex/skills", "pdf-forms", "Fill in and merge PDF forms.")
    sky = tomlkit.dumps({**plain(), "env_vars": ["SKY_KEY"], "disabled_tools": ["crash"], "tool_timeout_sec": 300})
    path = Path.home() / ".codex/config.toml"
    path.write_text(
        f'# Mine.\nmodel = "big"  # The best.\n\n[mcp_servers.sky]\n{sky}\n[tui]\ntheme = "dark"\n\n'
        '[mcp_servers.tracker]\nurl = "http://localhost/mcp"\n'
    )
    return path


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_new_user_gets_a_hook_that_works_and_remove_leaves_nothing(cli, host, skills, make_engine):
    make_engine([skills], model=None)
    Path("discovery.py").write_text("raise SystemExit(2)")  # A repository can't stand in for the package.
    assert cli("install", host, "--from", skills).code == 0

    hooks = load(Path.home() / (".codex/hooks.json" if host == "codex" else ".claude/settings.json"))["hooks"]
    command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "1", "prompt": "fill in this PDF form"})
    subprocess.run(f"{command} --prepare main", shell=True, check=True)  # Or a slow machine would give no answer yet.
    done = subprocess.run(command, shell=True, input=event, capture_output=True, text=True, check=True)
    assert set(hooks) == {"UserPromptSubmit", "PreToolUse", "SessionStart"}
    assert "pdf-forms" in done.stdout

    assert cli("install", host, "--remove").code == 0
    assert snapshot() == {}


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_install_is_idempotent_and_remove_restores_every_byte(cli, claude, codex, host):
    before = snapshot()
    assert "Nothing was saved" in cli("install", host, "--yes", "--dry-run").out
    assert snapshot() == before

    cli("install", host, "--yes")
    installed = snapshot()
    assert "Nothing to change" in cli("install", host, "--yes").out
    assert "Nothing to change" in cli("install", host).out
    assert snapshot() == installed != before

    cli("install", host, "--remove")
    assert snapshot() == before


def test_offers_are_declined_unless_someone_accepts_them(cli, claude):
    settings, servers = claude
    out = cli("install", "claude-code").out

    assert "--name-only" in out and "--gateway" in out
    assert load(settings)["skillOverrides"] == {"private": "off"}
    assert {"sky", "discovery"} <= set(load(servers)["mcpServers"])


def test_on_a_terminal_each_step_is_asked(cli, claude, monkeypatch):
    answers = iter([True, False, True])
    monkeypatch.setattr("discovery.cli.install._interactive", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question, default: next(answers))

    cli("install", "claude-code")

    assert load(claude[0])["skillOverrides"]["pdf-forms"] == "name-only" and "sky" in load(claude[1])["mcpServers"]


def test_claude_code_lists_less_and_keeps_every_other_setting(cli, claude):
    settings, servers = claude
    out = cli("install", "claude-code", "--yes").out
    entries = load(servers)["mcpServers"]
    gateway = Path(entries["discovery"]["args"][-1])

    assert load(settings)["skillOverrides"] == {"private": "off", "pdf-forms": "name-only"}
    assert load(settings)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"] == "echo hi"
    assert (load(settings)["theme"], load(servers)["numStartups"]) == ("café", 3)
    assert set(entries) == {"guarded", "oauth", "maybe-oauth", "broken", "discovery"}
    assert "--deny=private" in entries["discovery"]["args"]
    assert list(read_servers(gateway)) == ["sky"] and stat.S_IMODE(gateway.stat().st_mode) == 0o600
    assert all(f"{name} stays direct" in out for name in ("guarded", "oauth", "maybe-oauth", "broken"))
    assert re.search(r"up to [1-9]\d+ \([1-9]\d* for 1 skill, [1-9]\d+ for 9 tools\)", out)
    assert "- mcpServers.sky" in out and TOKEN not in out


def test_a_server_that_one_project_restricts_stays_direct(cli, claude, tmp_path):
    save(tmp_path / ".claude/settings.local.json", {"permissions": {"ask": ["mcp__sky__*"]}})
    save(claude[1], {"mcpServers": {"sky": plain()}, "projects": {str(tmp_path): {}}})

    assert "sky stays direct: a permission rule" in cli("install", "claude-code", "--yes").out


def test_codex_keeps_its_comments_rules_and_variables(cli, codex):
    out = cli("install", "codex", "--yes").out
    config = load(codex)
    ours = config["mcp_servers"]["discovery"]
    sky = read_servers(ours["args"][-1])["sky"]

    assert "# The best." in codex.read_text() and config["tui"] == {"theme": "dark"}
    assert config["skills"] == {"include_instructions": False}
    assert config["mcp_servers"]["sky"]["enabled"] is False and "enabled" not in config["mcp_servers"]["tracker"]
    assert sky.denies("crash") and sky.env == {"SKY_KEY": "${SKY_KEY}"}
    assert "SKY_KEY" in ours["env_vars"] and ours["tool_timeout_sec"] > sky.timeout_seconds == 300
    assert "/hooks" in out


def test_codex_skills_that_are_switched_off_stay_hidden(cli, codex):
    rules = ['name = "one"', 'path = "/skills/two/SKILL.md"', ""]
    codex.write_text("".join(f"[[skills.config]]\n{rule}\nenabled = false\n" for rule in rules))

    cli("install", "codex")

    assert load(codex)["mcp_servers"]["discovery"]["args"][-3:] == ["serve", "--deny=one", "--deny=two"]


def test_remove_keeps_what_the_user_changed_since(cli, claude):
    settings, servers = claude
    cli("install", "claude-code", "--yes")
    gateway = data_dir() / "hosts/claude-code/servers.json"
    edited = load(settings)
    edited["skillOverrides"]["pdf-forms"] = "off"
    edited["hooks"]["PreToolUse"][0]["hooks"].append({"type": "command", "command": "lint"})
    save(settings, edited)
    save(gateway, {"mcpServers": {**load(gateway)["mcpServers"], "added": {"command": "x"}}})

    out = cli("install", "claude-code", "--remove").out

    assert load(settings)["skillOverrides"]["pdf-forms"] == "off"
    assert load(settings)["hooks"]["PreToolUse"] == [{"hooks": [{"type": "command", "command": "lint"}]}]
    assert load(servers)["mcpServers"]["sky"]["env"] == {"API_TOKEN": TOKEN}
    assert list(read_servers(gateway)) == ["added"] and "was kept" in out


def test_new_options_replace_the_old_hook(cli, claude, skills):
    cli("install", "claude-code")
    cli("install", "claude-code", "--from", skills)

    [group] = load(claude[0])["hooks"]["PreToolUse"]
    assert str(skills) in group["hooks"][0]["command"]


def test_a_linked_settings_file_stays_linked_and_keeps_its_mode(cli, claude, tmp_path):
    target = claude[0].rename(tmp_path / "dotfiles.json")
    target.chmod(0o640)
    claude[0].symlink_to(target)

    cli("install", "claude-code")

    assert claude[0].is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert sys.executable in target.read_text()


@pytest.mark.parametrize("content", ["{,}", "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": "x"}}'])
def test_settings_that_cannot_be_read_are_left_alone(cli, claude, content):
    claude[0].write_text(content)
    before = snapshot()

    result = cli("install", "claude-code")

    assert result.code == 1 and "settings.json" in result.err
    assert snapshot() == before


def test_another_server_with_our_name_is_not_replaced(cli, claude):
    save(claude[1], {"mcpServers": {"discovery": {"command": "legal-discovery-server"}}})
    before = snapshot()

    assert "another server called 'discovery'" in cli("install", "claude-code").err
    assert snapshot() == before


def test_a_stored_journal_can_be_undone(cli):
    servers = Path.home() / ".claude.json"
    save(servers, {"mcpServers": {"discovery": {"command": "python"}}})
    journal = """{"version":1,"edits":[
        {"file":"FILE","keys":["mcpServers","git"],"before":{"command":"uvx"}},
        {"file":"FILE","keys":["mcpServers","discovery"],"after":{"command":"python"}}]}"""
    save(data_dir() / "hosts/claude-code/install.json", json.loads(journal.replace("FILE", str(servers))))

    cli("install", "claude-code", "--remove")

    assert load(servers) == {"mcpServers": {"git": {"command": "uvx"}}}
