import os
import re
import subprocess
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.types import ElicitResult

from discovery.integrations.mcp.config import parse_servers
from discovery.integrations.mcp.gateway import aconnect
from discovery.integrations.mcp.http import MAX_BODY_BYTES, build_app
from discovery.integrations.mcp.service import Service
from tests.hosts.support import DISCOVERY, PATIENCE_SECONDS, Agent, plain, text, write_config

pytestmark = pytest.mark.anyio


@pytest.fixture
def replica(make_engine, skills):
    """A client of a new server in this process."""

    @asynccontextmanager
    async def start(token=None, loopback=True):
        service = Service(lambda: make_engine([skills]))
        transport = httpx2.ASGITransport(build_app(service, token, loopback=loopback))
        async with service.running(), httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
            await service.opened.wait()
            yield client

    return start


async def test_a_conversation_goes_on_at_another_replica(replica):
    request = {"query": "deploy the helm chart to kubernetes"}
    async with replica() as one, replica() as another:
        first = (await one.post("/discover", json=request)).json()
        second = (await another.post("/discover", json={**request, "state": first["state"]})).json()
        fresh = (await one.post("/discover", json=request)).json()

    assert first == fresh and first["ids"][0] == "skill:helm-deploy" and "helm upgrade" in first["text"]
    assert "helm upgrade" not in second["text"] and "skill:helm-deploy" in second["known"]
    assert second["overview"] == first["overview"]


async def test_what_was_loaded_is_not_sent_again(replica):
    async with replica() as client:
        loaded = (await client.post("/load", json={"name": "helm-deploy"})).json()
        turn = await client.post("/discover", json={"query": "deploy the helm chart", "state": loaded["state"]})

    assert "helm upgrade" in loaded["text"] and "helm upgrade" not in turn.json()["text"]


async def test_a_view_holds_for_its_request_alone(replica):
    view = {"deny": ["pdf-forms"]}
    async with replica() as client:
        found = await client.post("/discover", json={"query": "fill in a PDF form", "view": view})
        hidden = await client.post("/load", json={"name": "pdf-forms", "view": view})
        shown = await client.post("/load", json={"name": "pdf-forms"})

    assert found.status_code == 200 and "pdf-forms" not in found.text
    assert hidden.status_code == 404
    assert shown.json()["id"] == "skill:pdf-forms" and "Use pypdf" in shown.json()["text"]


async def test_health_reports_the_catalog(replica):
    async with replica() as client:
        health = (await client.get("/health")).json()

    assert health == {"status": "ok", "capabilities": 3, "lexical": False, "missing": {}}


async def test_a_bad_request_gets_its_cause(replica):
    bodies = {
        b"{": "truncated",
        b"{}": "query",
        b'{"query": "\xff"}': "UTF-8",
        b'{"query": "a", "veiw": {}}': "veiw",
        b'{"query": "a", "budget": -1}': "budget",
        b'{"query": "a", "kind": "plugin"}': "kind",
        b'{"query": "a", "state": {"version": 99}}': "state",
        b'{"query": "a", "history": [' + b'{"a":' * 5000: "",
    }
    async with replica() as client:
        for body, cause in bodies.items():
            response = await client.post("/discover", content=body)
            assert (response.status_code, cause in response.json()["error"]) == (400, True), response.text
        oversized = await client.post("/discover", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})

    assert oversized.status_code == 413


@pytest.mark.parametrize("path", ["/mcp", "/discover", "/load", "/health"])
async def test_every_route_checks_host_and_origin(replica, path):
    async with replica() as client:
        assert (await client.post(path, headers={"Host": "localhost.example"})).status_code == 421
        assert (await client.post(path, headers={"Origin": "http://example.invalid"})).status_code == 403
        assert (await client.post(path, headers={"Origin": "null"})).status_code == 403
        assert (await client.get("/health", headers={"Origin": "http://[::1]:3000"})).status_code == 200


async def test_a_token_is_required_once_it_is_set(replica):
    async with replica(token="open-sesame", loopback=False) as client:
        client.headers["Host"] = "catalog.example"
        headers = [{}, {"Authorization": "Bearer open"}, {"Authorization": "Bearer open-sesame"}]

        assert [(await client.get("/health", headers=each)).status_code for each in headers] == [401, 401, 200]
        assert (await client.post("/mcp")).status_code == 401


async def test_a_gateway_says_when_a_server_refuses_its_token(spawn, skills, make_engine):
    command = [*DISCOVERY, "serve", "--from", skills, "--port", 0]
    server = spawn(command, stderr=subprocess.PIPE, env={**os.environ, "DISCOVERY_TOKEN": "open-sesame"})
    url = re.search(r"http://\S+", server.stderr.readline())[0]
    tokens = {"right": "open-sesame", "wrong": "open-barley"}
    entries = {name: {"url": url, "headers": {"Authorization": f"Bearer {token}"}} for name, token in tokens.items()}

    async with aconnect(make_engine([]), parse_servers(entries), wait=PATIENCE_SECONDS) as gateway:
        assert list(gateway.missing) == ["wrong"] and "401 Unauthorized" in gateway.missing["wrong"]


def test_no_address_but_loopback_is_served_without_a_token(cli, skills):
    result = cli("serve", "--from", skills, "--host", "0.0.0.0")

    assert result.code == 1 and "DISCOVERY_TOKEN" in result.err


@pytest.mark.parametrize("confirm", [[], ["forecast"]])
async def test_the_command_serves_mcp_of_both_revisions_on_loopback(spawn, skills, confirm):
    config = write_config(sky={**plain(), "confirm": confirm})
    command = [*DISCOVERY, "serve", "--from", skills, "--mcp-config", config, "--port", 0]
    server = spawn(command, stderr=subprocess.PIPE, env=dict(os.environ))
    url = re.search(r"http://127\.0\.0\.1:\d+/mcp", server.stderr.readline())[0]
    questions = []

    async def agree(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={})

    for mode in ("auto", "legacy"):
        async with Client(url, mode=mode, elicitation_callback=agree) as client:
            await Agent(client).search_until("anything", lambda answer: "unavailable" not in answer)
            assert "pdf-forms" in await Agent(client).search("fill in a PDF form")
            assert text(await Agent(client).read("forecast", city="Oslo")) == 'forecast {"city": "Oslo"}'

    assert len(questions) == 2 * len(confirm)
