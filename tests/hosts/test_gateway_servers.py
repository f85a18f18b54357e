import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from discovery.integrations.mcp.config import parse_servers
from discovery.integrations.mcp.gateway import CallError, aconnect, connect
from tests.hosts.support import (
    DISCOVERY,
    PATIENCE_SECONDS,
    SERVERS,
    agent_of,
    eventually,
    plain,
    running,
    text,
    wait_until,
    write_config,
)

pytestmark = pytest.mark.anyio


def numbered(count):
    return [{"name": f"t{n}", "description": f"Job {n}.", "inputSchema": {"type": "object"}} for n in range(count)]


def test_the_library_uses_the_same_servers_as_a_source(make_engine):
    engine = make_engine([])

    with connect(engine, write_config(sky=plain()), wait=PATIENCE_SECONDS) as gateway:
        assert engine.search("weather forecast")[0].capability.id == "tool:sky/forecast"
        assert text(gateway.call("forecast", {"city": "Oslo"})) == 'forecast {"city": "Oslo"}'
        with pytest.raises(CallError, match="not marked read-only"):
            gateway.call("erase_notes", read_only=True)
        pids = json.loads(text(gateway.call("inspect")))["pids"]

    assert not engine.catalog
    wait_until(lambda: not any(map(running, pids)))


def test_an_error_in_the_callers_block_comes_out_as_itself(make_engine):
    with pytest.raises(KeyError), connect(make_engine([]), write_config(sky=plain())):
        raise KeyError


@pytest.mark.parametrize(("quirks", "count"), [({"page": 3}, 20), ({"page": 8, "stuck": True}, 8), ({"strict": 1}, 20)])
def test_each_tool_is_listed_once_however_the_server_pages_or_greets(make_engine, quirks, count):
    engine = make_engine([])

    with connect(engine, write_config(a=plain(tools=numbered(20), **quirks)), wait=PATIENCE_SECONDS):
        assert list(engine.catalog) == [f"tool:a/t{n}" for n in range(count)]


def test_a_large_listing_is_embedded_in_batches_and_only_once(make_engine, word_encoder):
    batches = []

    class Counting(word_encoder):
        def encode(self, texts):
            batches.append(sum("Job" in text for text in texts))
            return super().encode(texts)

    config = write_config(a=plain(tools=numbered(700), page=100))
    for _ in range(2):
        with connect(engine := make_engine([], model=Counting()), config, wait=PATIENCE_SECONDS):
            assert len(engine.catalog) == 700

    assert sum(batches) == 700 and max(batches) <= 256


async def test_a_tool_that_an_upgrade_removed_is_gone(make_engine):
    engine = make_engine([])
    async with agent_of(engine, {"a": plain()}) as agent:
        await agent.call("upgrade")
        await eventually(lambda: "tool:a/tides" in engine.catalog)

        assert "forecast" not in await agent.search("weather forecast")
        assert (await agent.read("forecast", city="Oslo")).is_error


async def test_slow_and_broken_servers_are_named_and_affect_only_their_own_tools(make_engine, tmp_path, monkeypatch):
    monkeypatch.setattr("discovery.integrations.mcp.gateway.WAIT_SECONDS", 0.2)
    engine = make_engine([])
    servers = {
        "good": plain(),
        "slow": plain(delay=300),
        "absent": {"command": "no-such-program"},
        "unset": {**plain(), "env": {"KEY": "${NOT_SET_ANYWHERE}"}},
        "failing": plain(needs=tmp_path / "fixed"),
    }
    async with agent_of(engine, servers) as agent:
        answer = await agent.search_until("weather forecast", lambda answer: answer.count("still starting") == 1)
        (tmp_path / "fixed").touch()
        await eventually(lambda: "tool:failing/forecast" in engine.catalog)

    assert "good__forecast" in answer and "server good" not in answer
    assert "slow are unavailable: still starting" in answer
    assert "absent are unavailable: the command 'no-such-program' was not found" in answer
    assert "unset are unavailable: the environment variable NOT_SET_ANYWHERE is not set" in answer
    assert "failing are unavailable: it exited before the handshake" in answer


async def test_a_server_that_cannot_restart_loses_its_tools(make_engine, tmp_path):
    (needed := tmp_path / "needed").touch()
    engine = make_engine([])
    async with agent_of(engine, {"a": plain(needs=needed)}) as agent:
        await agent.search("anything")
        needed.unlink()
        await agent.call("crash")
        await eventually(lambda: not engine.catalog)

        assert "server a are unavailable" in text(await agent.read("a__forecast", city="Oslo"))


async def test_a_current_server_gives_its_skills_and_its_list_changes(make_engine, skills):
    (skills / "pdf-forms" / "fields.md").write_text("Checkboxes take /Yes.")
    engine = make_engine([])
    servers = {"new": {"command": sys.executable, "args": [str(SERVERS / "modern.py"), "stdio", str(skills), "0"]}}

    async with agent_of(engine, servers) as agent:
        await eventually(lambda: "skill:new/pdf-forms" in engine.catalog)
        assert "pdf-forms" in await agent.search("fill in a PDF form")
        assert "Use pypdf to fill each field.\n\nBundled files: fields.md" in text(await agent.load("pdf-forms"))
        assert text(await agent.load("pdf-forms", file="fields.md")) == "Checkboxes take /Yes."
        assert (await agent.load("pdf-forms", file="../helm-deploy/SKILL.md")).is_error
        assert "2026-07-28" in text(await agent.read("whoami"))
        await agent.call("grow")
        await eventually(lambda: "tool:new/translate" in engine.catalog)


@pytest.mark.parametrize(("transport", "path"), [("http", "mcp"), ("sse", "sse")])
async def test_an_http_server_gets_its_headers_and_may_restart(make_engine, skills, spawn, transport, path):
    def start(port):
        process = spawn([sys.executable, SERVERS / "modern.py", transport, skills, port], stdout=subprocess.PIPE)
        return process, int(process.stdout.readline())

    process, port = start(0)
    entry = {"type": transport, "url": f"http://127.0.0.1:{port}/{path}", "headers": {"Authorization": "Bearer abcdef"}}
    async with aconnect(make_engine([]), parse_servers({"web": entry}), wait=PATIENCE_SECONDS) as gateway:
        assert "signed in with Bearer [redacted]" in text(await gateway.call("whoami"))
        process.kill()
        process.wait()
        with pytest.raises(CallError):
            await gateway.call("whoami")
        await eventually(lambda: gateway.missing)
        start(port)
        await eventually(lambda: not gateway.missing)

        assert not (await gateway.call("whoami")).is_error


@pytest.mark.parametrize("ending", ["close", signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_gateway(spawn, skills, ending):
    command = [*DISCOVERY, "serve", "--from", skills, "--mcp-config", write_config(a=plain(stubborn=True))]
    gateway = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def request(method, **params):
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=gateway.stdin, flush=True
        )
        return json.loads(gateway.stdout.readline())["result"]

    request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
    inspect = partial(request, "tools/call", name="call_capability", arguments={"name": "inspect"})
    wait_until(lambda: not inspect().get("isError"))
    pids = json.loads(inspect()["content"][0]["text"])["pids"]
    assert len(pids) == 2 and all(map(running, pids))

    gateway.stdin.close() if ending == "close" else gateway.send_signal(ending)

    assert gateway.wait(PATIENCE_SECONDS) == (-9 if ending == signal.SIGKILL else 0)
    wait_until(lambda: not any(map(running, pids)))
