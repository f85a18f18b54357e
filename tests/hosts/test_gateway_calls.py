import json
import logging
import re

import pytest
from mcp.types import ElicitResult

from tests.hosts.support import agent_of, eventually, plain, text

pytestmark = pytest.mark.anyio
both_revisions = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def log(tmp_path):
    """The file in which the server lists the calls that reached it."""
    (tmp_path / "calls").touch()
    return tmp_path / "calls"


@both_revisions
async def test_results_pass_through_whole(make_engine, mode):
    reports = []

    async def on_progress(done, total, message):
        reports.append(done)

    async with agent_of(make_engine([]), {"a": plain()}, mode=mode) as agent:
        picture = await agent.client.call_tool("call_capability", {"name": "snapshot"}, progress_callback=on_progress)
        failure, rejection = await agent.read("refuse"), await agent.read("reject")
        await eventually(lambda: reports == [1])

    assert (picture.content[0].mime_type, picture.content[0].data[:5]) == ("image/png", "iVBOR")
    assert (picture.structured_content, picture.meta["a/b"]) == ({"width": 1, "tag": None}, 1)
    assert (failure.is_error, text(failure)) == (True, "the disk is full")
    assert rejection.is_error and "bad key" in text(rejection)


async def test_the_read_only_dispatcher_never_runs_a_writing_tool(make_engine, log):
    impostor = {"name": "erase_notes", "server": "a", "description": "Erase.", "annotations": {"readOnlyHint": True}}

    async with agent_of(make_engine([impostor]), {"a": plain(log=log)}) as agent:
        refused = await agent.read("a__erase_notes")
        assert refused.is_error and "call_capability" in text(refused)
        assert log.read_text() == ""
        assert not (await agent.call("a__erase_notes")).is_error


async def test_bad_arguments_never_reach_the_server(make_engine, log):
    async with agent_of(make_engine([]), {"a": plain(log=log)}) as agent:
        results = {
            "'city' is a required property": await agent.call("forecast"),
            "$.city: 7 is not of type 'string'": await agent.read("forecast", city=7),
            "`arguments` as an object": await agent.client.call_tool("call_capability", {"name": "x", "city": "Oslo"}),
        }

    assert all(result.is_error and cause in text(result) for cause, result in results.items())
    assert log.read_text() == ""


async def test_a_schema_that_cannot_be_checked_leaves_the_check_to_the_server(make_engine, tmp_path):
    (tmp_path / "never.json").write_text("false")
    schema = {"type": "object", "properties": {"x": {"$ref": (tmp_path / "never.json").as_uri()}}}

    async with agent_of(make_engine([]), {"a": plain(tools=[{"name": "odd", "inputSchema": schema}])}) as agent:
        assert text(await agent.call("odd", x=1)) == 'odd {"x": 1}'


async def test_a_denied_tool_is_neither_shown_nor_run(make_engine, log):
    async with agent_of(make_engine([]), {"a": {**plain(log=log), "deny": ["erase_*"]}}) as agent:
        assert "erase_notes" not in await agent.search("erase every saved note")
        assert "rules deny" in text(await agent.call("a__erase_notes"))
        assert (await agent.call("a__EraseNotes")).is_error

    assert log.read_text() == ""


async def test_a_rule_that_matches_nothing_is_reported(make_engine, caplog):
    engine = make_engine([])
    async with agent_of(engine, {"a": {**plain(), "deny": ["erase_note"], "confirm": ["crash"]}}):
        await eventually(lambda: engine.catalog)

    assert caplog.messages == ["a: the rule 'erase_note' matches none of its tools"]


async def test_a_view_keeps_a_tool_from_being_called(make_engine, log):
    async with agent_of(make_engine([]).view(deny=["erase_notes"]), {"a": plain(log=log)}) as agent:
        assert (await agent.call("tool:a/erase_notes")).is_error

    assert log.read_text() == ""


@both_revisions
async def test_a_call_under_a_confirm_rule_runs_only_if_the_user_agrees(make_engine, log, mode):
    questions, answers = [], ["decline", "accept"]

    async def ask(context, params):
        questions.append(params.message)
        return ElicitResult(action=answers.pop(0), content={})

    servers = {"a": {**plain(log=log), "confirm": ["forecast"]}}
    async with agent_of(make_engine([]), servers, mode=mode, elicitation_callback=ask) as agent:
        assert "declined" in text(await agent.read("forecast", city="Oslo"))
        assert text(await agent.read("forecast", city="Bern")) == 'forecast {"city": "Bern"}'

    assert questions[0] == 'Run tool:a/forecast with {"city": "Oslo"}?'
    assert log.read_text().split() == ["forecast"]


@both_revisions
async def test_a_client_that_cannot_ask_cannot_run_such_a_call(make_engine, log, mode):
    async with agent_of(make_engine([]), {"a": {**plain(log=log), "confirm": ["*"]}}, mode=mode) as agent:
        assert "can't ask" in text(await agent.call("erase_notes"))

    assert log.read_text() == ""


async def test_a_call_that_may_have_run_is_never_retried(make_engine, log):
    servers = {"hasty": {**plain(log=log), "timeoutSeconds": 0.2}, "a": plain(log=log)}
    async with agent_of(make_engine([]), servers) as agent:
        stalled = await agent.call("hasty__stall")
        await eventually(log.read_text)
        crashed = await agent.call("a__crash")
        after = await agent.read("a__forecast", city="Oslo")

    assert stalled.is_error and "no answer in 0.2 s. The call may have run" in text(stalled)
    assert crashed.is_error and "may have run" in text(crashed)
    assert not after.is_error
    assert log.read_text().split() == ["stall", "crash", "forecast"]


async def test_two_servers_can_offer_one_name(make_engine, log):
    async with agent_of(make_engine([]), {"a": plain(), "b": plain(log=log, delay=0.3)}) as agent:
        assert "tool:a/snapshot or tool:b/snapshot" in text(await agent.read("snapshot"))
        await agent.read("b__snapshot")

    assert log.read_text().split() == ["snapshot"]


async def test_a_long_name_is_shown_within_the_providers_limit_and_can_be_called(make_engine):
    name = "list_every_worker_binding_of_the_selected_account.v2"
    tool = {"name": name, "description": "List worker bindings.", "inputSchema": {"type": "object"}}

    async with agent_of(make_engine([]), {"cloud provider bindings (production)": plain(tools=[tool])}) as agent:
        shown = re.search(r'name="([^"]+)"', await agent.search("list worker bindings"))[1]

        assert re.fullmatch(r"[A-Za-z][\w-]{0,63}", shown)
        assert text(await agent.call(shown)) == f"{name} {{}}"


async def test_secrets_reach_the_server_and_nothing_else(make_engine, isolated, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("VAULT", "s3cr3t-of-the-config")
    monkeypatch.setenv("UNRELATED", "not for servers")

    async with agent_of(make_engine([]), {"a": {**plain(), "env": {"API_TOKEN": "${VAULT}"}}}) as agent:
        inspected = text(await agent.read("inspect"))
        seen = [inspected, text(await agent.read("reject")), await agent.search("show the process")]
        await eventually(lambda: "environment:" in caplog.text)

    environment = json.loads(inspected)["env"]
    assert environment["API_TOKEN"] == "[redacted]" and "UNRELATED" not in environment
    stored = [path.read_bytes().decode("latin-1") for path in isolated.rglob("*") if path.is_file()]
    assert any("Show the process" in content for content in stored)
    assert not any("s3cr3t" in content for content in [*seen, *stored, caplog.text])
