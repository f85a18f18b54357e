import subprocess
import threading
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from discovery.integrations.mcp.server import build_server
from discovery.integrations.mcp.service import Service
from tests.hosts.support import DISCOVERY, PATIENCE_SECONDS, agent_of, eventually, plain, text

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_finds_and_loads_a_skill(make_engine, skills, mode):
    async with agent_of(make_engine([skills]), mode=mode) as agent:
        assert "helm-deploy" in await agent.search("deploy the helm chart")
        assert "Use pypdf" in text(await agent.load("pdf-forms"))


async def test_the_tools_are_annotated_and_never_deferred(make_engine, skills):
    """Hosts refuse a tool without annotations, and defer one that doesn't ask to be loaded."""
    async with agent_of(make_engine([skills]), {}) as agent:
        tools = (await agent.client.list_tools()).tools

    assert {
        tool.name: (tool.annotations.read_only_hint, bool(tool.annotations.destructive_hint)) for tool in tools
    } == {
        "discover_capabilities": (True, False),
        "load_capability": (True, False),
        "call_readonly_capability": (True, False),
        "call_capability": (False, True),
    }
    assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools)


async def test_mistakes_come_back_as_errors_that_say_what_to_change(make_engine, skills):
    async with agent_of(make_engine([skills])) as agent:
        results = {
            "query": await agent.client.call_tool("discover_capabilities", {"text": "pdf"}),
            "Did you mean pdf-forms": await agent.load("pdf-form5"),
            "only discover_capabilities, load_capability": await agent.call("anything"),
        }

    assert all(result.is_error and advice in text(result) for advice, result in results.items())


async def test_the_handshake_does_not_wait_for_the_catalog(make_engine, skills):
    release = threading.Event()
    service = Service(lambda: release.wait() and make_engine([skills]))

    async with service.running(), Client(build_server(service), mode="legacy") as client:
        before = await client.list_tools()
        release.set()
        assert "pdf-forms" in text(await client.call_tool("discover_capabilities", {"query": "fill a PDF form"}))
        assert (await client.list_tools()).tools == before.tools


async def test_it_ranks_lexically_and_says_so_until_the_model_is_ready(make_engine, word_encoder):
    release = threading.Event()

    class Slow(word_encoder):
        def encode(self, texts):
            assert len(texts) < 100 or release.wait()
            return super().encode(texts)

    tools = [{"name": f"tool_{n}", "description": f"Handle widget{n}."} for n in range(200)]
    engine = make_engine(tools, model=Slow(), prepare="background")
    async with agent_of(engine) as agent:
        early = await agent.search("widget77")
        release.set()
        await eventually(lambda: engine.ready)
        late = await agent.search("widget77")

    assert "tool_77" in early and "lexical" in early
    assert "tool_77" in late and "lexical" not in late


async def test_nested_chat_completions_tools_are_found_even_by_a_very_long_request(make_engine):
    jobs = {"refund_charge": "Refund a card charge.", "book_room": "Book a meeting room."}
    tools = [{"type": "function", "function": {"name": name, "description": job}} for name, job in jobs.items()]

    async with agent_of(make_engine(tools)) as agent:
        assert "refund_charge" in await agent.search("Please refund the card charge. " * 35_000, limit=1)


async def test_a_new_skill_is_found_without_a_restart(make_engine, skills, write_skill):
    engine = make_engine([skills])
    async with agent_of(engine) as agent:
        await agent.search("anything")
        write_skill(skills, "sourdough", "Bake sourdough bread.")
        await eventually(lambda: "skill:sourdough" in engine.catalog)

        assert "sourdough" in await agent.search("bake some bread")


async def test_a_first_run_with_no_model_answers_and_starts_nothing_that_it_finds(skills, tmp_path):
    started = tmp_path / "started"
    found = '{"mcpServers": {"a": {"command": "touch", "args": ["%s"]}}}' % started  # noqa: UP031
    for name in (".mcp.json", "mcp.json"):
        Path(name).write_text(found)
    Path("discovery.yaml").write_text("sources: [.]\n")
    skills.rename("skills")
    env = {"DISCOVERY_CACHE_DIR": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}

    async with Client(StdioServerParameters(command=DISCOVERY[0], args=[*DISCOVERY[1:], "serve"], env=env)) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        answer = text(await client.call_tool("discover_capabilities", {"query": "fill a PDF form"}))

    assert names == ["discover_capabilities", "load_capability"]
    assert "pdf-forms" in answer and "lexical" in answer
    assert not started.exists()


def test_a_missing_source_ends_the_server_with_its_cause(spawn):
    server = spawn([*DISCOVERY, "serve", "--from", "nowhere"], stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    assert server.wait(PATIENCE_SECONDS) == 1
    assert "nowhere" in server.stderr.read()


def test_a_gateway_behind_a_gateway_refuses_to_start(cli, monkeypatch):
    monkeypatch.setenv("DISCOVERY_BEHIND_GATEWAY", "1")

    assert "can't start another gateway" in cli("serve", "--mcp-config", "servers.json").err


async def test_a_skill_brings_the_gateway_tool_that_it_needs(make_engine, tmp_path, write_skill):
    write_skill(tmp_path, "picnic", "Plan a picnic in the park.", "Check the sky first.", depends_on=["forecast"])

    async with agent_of(make_engine([tmp_path]), {"sky": plain()}) as agent:
        answer = await agent.search("plan a picnic in the park")

        assert "sky__forecast" in answer and "city" in answer
        assert not (await agent.read("sky__forecast", city="Oslo")).is_error
