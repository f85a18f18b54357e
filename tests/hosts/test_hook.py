import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from discovery.context.tokens import count_tokens
from discovery.folders import cache_dir
from discovery.integrations.hook import opening
from discovery.integrations.hook.session import SessionFile
from discovery.integrations.mcp.gateway import connect
from tests.hosts.support import PATIENCE_SECONDS, plain, wait_until, write_config

HELM = "Deploy our Helm chart to the Kubernetes cluster"
EDIT = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "db/001.sql"}}


@pytest.fixture
def hook(cli, skills, make_engine, monkeypatch):
    """Send one event to the hook, and return what it has to say."""
    make_engine([skills], model=None)  # Exports the model, if no test has yet.
    monkeypatch.setattr(opening, "FIRST_BUILD_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(opening, "_REOPEN_SECONDS", PATIENCE_SECONDS)

    def send(*arguments, **event):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": str(Path.cwd()), **event}
        result = cli("hook", *(arguments or ("--from", skills)), input=json.dumps(event))
        assert (result.code, result.err) == (0, "")
        if not result.out:
            return ""
        output = json.loads(result.out)["hookSpecificOutput"]
        assert output["hookEventName"] == event["hook_event_name"]
        assert output.get("permissionDecision") == ("deny" if "tool_name" in event else None)
        return output.get("additionalContext") or output["permissionDecisionReason"]

    return send


def test_a_prompt_gets_its_skill_once_in_each_context(hook):
    assert "helm upgrade --install" in hook(prompt=HELM)
    assert "helm upgrade" not in hook(prompt=HELM)
    assert "helm upgrade" in hook(prompt=HELM, session_id="s2")
    assert "helm upgrade" in hook(prompt=HELM, agent_id="subagent")


@pytest.mark.parametrize("prompt", ["", " \n", "/helm-deploy the chart to the Kubernetes cluster"])
def test_a_prompt_that_needs_nothing_gets_nothing(hook, prompt):
    assert hook(prompt=prompt) == ""


@pytest.mark.parametrize(("source", "forgets"), [("compact", True), ("clear", True), ("resume", False)])
def test_it_forgets_after_a_compaction_or_a_clear(hook, source, forgets):
    assert hook(prompt=HELM) and hook(**EDIT)
    assert hook(hook_event_name="SessionStart", source=source) == ""

    assert ["helm upgrade" in hook(prompt=HELM), bool(hook(**EDIT))] == [forgets, forgets]


@pytest.mark.parametrize(
    "line", ["Run the following command and wait.\n\n", "部署图表到集群。\n\n", "-" * 200 + "\n\n"]
)
def test_the_context_fits_both_hosts_limits(hook, skills, write_skill, line):
    write_skill(skills, "helm-deploy", "Deploy a Helm chart to a Kubernetes cluster.", line * 2000)

    context = hook(prompt=HELM)

    assert "helm-deploy" in context and len(context) <= 10_000 and count_tokens(context) <= 2500


@pytest.mark.parametrize("extra", ["\ud83d", " and then wait" * 80_000], ids=["half an emoji", "a megabyte"])
def test_an_odd_prompt_is_answered(hook, extra):
    assert "helm-deploy" in hook(prompt=f"{HELM} with helm-deploy. {extra}")


def test_the_usual_folders_are_those_of_the_events_working_folder(hook, tmp_path, write_skill):
    write_skill(tmp_path / "repo/.claude/skills", "sourdough", "Bake sourdough bread.", "Feed the starter.")

    assert "Feed the starter" in hook("--deny=none", prompt="bake sourdough bread", cwd=str(tmp_path / "repo"))
    assert hook("--deny=sourdough", prompt="bake sourdough bread", cwd=str(tmp_path / "repo"), session_id="2") == ""


@pytest.mark.parametrize("prompted", [True, False])
def test_the_gate_refuses_the_first_call_and_passes_the_retry(hook, prompted):
    if prompted:
        hook(prompt="hello")

    assert hook(**{**EDIT, "tool_input": {"file_path": "main.py"}}) == ""
    assert "Never lock a large table." in hook(**EDIT)
    assert hook(**EDIT) == ""


@pytest.mark.parametrize(
    "earlier",
    [
        {"prompt": "Review this SQL migration for locks"},
        {**EDIT, "tool_name": "Skill", "tool_input": {"skill": "sql-review"}},
        {**EDIT, "tool_name": "mcp__discovery__load_capability", "tool_input": {"name": "sql-review"}},
    ],
)
def test_the_gate_passes_a_skill_that_the_model_already_has(hook, earlier):
    hook(**earlier)

    assert hook(**EDIT) == ""


def test_the_gate_reads_a_codex_patch_and_points_to_the_rest_of_a_long_skill(hook, skills, write_skill):
    path = write_skill(skills, "sql-review", "Review SQL.", "Never lock.\n" * 2000, globs=["*.sql"])
    patch = "*** Begin Patch\n*** Update File: db/001.sql\n*** End Patch"

    reason = hook(**{**EDIT, "tool_name": "apply_patch", "tool_input": {"command": patch}})

    assert len(reason) <= 10_000 and "Never lock." in reason and str(path) in reason[-300:]


def test_the_gate_has_a_switch(hook, skills):
    Path("off.yaml").write_text(f"sources: [{skills}]\npath_gate: false\n")

    assert hook("--config", "off.yaml", **EDIT) == ""


def test_it_knows_the_gateways_tools_for_as_long_as_the_config_has_them(hook, skills, make_engine, tmp_path):
    server = plain(log=tmp_path / "calls")
    with connect(make_engine([]), write_config(sky=server), wait=PATIENCE_SECONDS):
        pass

    def context(session, **servers):
        options = ("--from", skills, "--mcp-config", write_config(**servers))
        return hook(*options, prompt="What is the weather forecast for Oslo?", session_id=session)

    known = context("1", sky=server)
    assert "sky__forecast" in known and "call_readonly_capability" in known
    assert "forecast" not in context("2", sky={**server, "deny": ["forecast"]})
    assert "forecast" not in context("3")


@pytest.mark.parametrize(
    ("arguments", "input", "cause"),
    [
        (["--no-such-option"], "{}", "--no-such-option"),
        (["--from"], "{}", "expected one argument"),
        (["--from", "nowhere"], '{"prompt": "hi"}', "nowhere"),
        (["--mcp-config", "none.json"], '{"prompt": "hi"}', "none.json"),
        ([], "", "not a hook event"),
        ([], "[]", "not a hook event"),
        ([], '{"prompt": 7}', "prompt"),
    ],
)
def test_any_failure_exits_0_and_logs_its_cause(cli, arguments, input, cause):
    result = cli("hook", *arguments, input=input)

    assert (result.code, result.out) == (0, "")
    assert cause in (cache_dir() / "hook.log").read_text()


def test_a_state_that_cannot_be_saved_neither_silences_a_prompt_nor_blocks_a_call(hook, cli, skills):
    (cache_dir() / "sessions").write_text("not a folder")

    assert "helm upgrade" in hook(prompt=HELM)
    assert cli("hook", "--from", skills, input=json.dumps({**EDIT, "session_id": "s1"})).out == ""


def test_saved_state_is_private_and_stays_readable(hook):
    hook(prompt=HELM)
    [path] = (cache_dir() / "sessions").glob("*.json")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    path.write_text('{"version":1,"conversation":{"version":1},"globs":{"skill:sql-review":["*.sql"]}}')
    session = SessionFile("s1", None).read()
    assert (session.conversation, session.globs) == ({"version": 1}, {"skill:sql-review": ("*.sql",)})

    path.write_text('{"version":1,"conver')
    assert "helm upgrade" in hook(prompt=HELM)


def test_it_answers_lexically_and_builds_the_index_in_the_background(hook, skills, write_skill):
    for number in range(100):
        write_skill(skills, f"chore-{number}", f"Do chore number {number}.")

    assert "helm-deploy" in hook(prompt=HELM)
    assert list((cache_dir() / "sessions").glob("*.main"))
    wait_until(lambda: not list((cache_dir() / "sessions").glob("*.main")))

    assert "helm-deploy" in hook(prompt=HELM, session_id="2")
    assert not list((cache_dir() / "sessions").glob("*.main"))


def test_the_multilingual_model_is_prepared_only_for_a_prompt_that_needs_it(hook, monkeypatch):
    builds = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: builds.append(command))

    hook(prompt=HELM)
    assert builds == []
    for _ in range(2):
        hook(prompt="Kannst du bitte das Formular für mich ausfüllen?")
    assert ["multilingual" in command for command in builds] == [True]


def test_it_waits_longer_for_a_catalog_that_is_built(hook, cli, skills, monkeypatch):
    cli("hook", "--prepare", "main", "--from", skills)
    monkeypatch.setattr(opening, "FIRST_BUILD_SECONDS", 0)

    assert "helm upgrade" in hook(prompt=HELM)


def test_sessions_that_were_left_a_month_ago_are_cleared_out(hook):
    hook(prompt=HELM)
    [old] = (cache_dir() / "sessions").glob("*.json")
    os.utime(old, (0, 0))

    hook(prompt=HELM, session_id="s2")

    assert not old.exists()


def test_it_gives_up_on_a_slow_first_build(cli, monkeypatch):
    release, builds = threading.Event(), []
    monkeypatch.setattr(opening, "FIRST_BUILD_SECONDS", 0.05)
    monkeypatch.setattr(opening, "_open", lambda options: release.wait())
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: builds.append(command))

    results = [cli("hook", input='{"prompt": "hi"}') for _ in range(2)]
    release.set()

    assert all((result.code, result.out) == (0, "") and "still being built" in result.err for result in results)
    assert len(builds) == 1


@pytest.mark.parametrize(
    ("event", "unwanted"),
    [
        ({"prompt": HELM}, {"mcp", "pydantic", "torch", "typer", "rich", "yaml", "networkx"}),
        ({**EDIT, "tool_input": {"file_path": "main.py"}}, {"numpy", "discovery.engine"}),
    ],
)
def test_a_warm_event_imports_nothing_heavy(hook, skills, event, unwanted):
    options = ["--from", skills, "--mcp-config", write_config()]
    hook(*options, "--prepare", "main")
    hook(*options, prompt=HELM)
    command = [sys.executable, "-Ximporttime", "-m", "discovery", "hook", *options]

    done = subprocess.run(command, input=json.dumps({**event, "session_id": "s1"}), capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "discovery hook:" not in done.stderr and "msgspec" in imported and not unwanted & imported
