"""Servers and clients for the tests of the MCP server and gateway."""

import json
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from mcp import Client

from discovery.integrations.mcp.config import parse_servers
from discovery.integrations.mcp.server import build_server
from discovery.integrations.mcp.service import Service

SERVERS = Path(__file__).parent / "servers"
DISCOVERY = [sys.executable, "-m", "discovery"]
PATIENCE_SECONDS = 120


def plain(**quirks):
    """The config entry of a bare JSON-RPC server with these quirks."""
    return {"command": sys.executable, "args": ["-S", str(SERVERS / "plain.py"), json.dumps(quirks, default=str)]}


def write_config(**servers):
    path = Path("servers.json").absolute()
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


class Agent:
    """An MCP client, with a method for each of our tools."""

    def __init__(self, client):
        self.client = client

    async def search(self, query, **more):
        return text(await self.client.call_tool("discover_capabilities", {"query": query, **more}))

    async def search_until(self, query, condition):
        with anyio.fail_after(PATIENCE_SECONDS):
            while not condition(answer := await self.search(query)):
                await anyio.sleep(0.1)
        return answer

    async def ready(self):
        """Wait for the model and the servers of a gateway in another process."""
        await self.search_until("anything", lambda answer: "unavailable" not in answer and "lexical" not in answer)

    async def load(self, name, **more):
        return await self.client.call_tool("load_capability", {"name": name, **more})

    async def call(self, name, **arguments):
        return await self.client.call_tool("call_capability", {"name": name, "arguments": arguments})

    async def read(self, name, **arguments):
        return await self.client.call_tool("call_readonly_capability", {"name": name, "arguments": arguments})


@asynccontextmanager
async def agent_of(engine, servers=None, **client_options):
    """An agent that is connected to a server in this process."""
    service = Service(lambda: engine, None if servers is None else parse_servers(servers))
    async with service.running(), Client(build_server(service), **client_options) as client:
        yield Agent(client)


def text(result):
    return "".join(block.text for block in result.content)


async def eventually(condition):
    with anyio.fail_after(PATIENCE_SECONDS):
        while not condition():
            await anyio.sleep(0.02)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
