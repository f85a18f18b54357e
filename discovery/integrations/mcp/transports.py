"""Opens the connection that a server's config describes."""

import logging
import os
import shutil
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from discovery.errors import InputError
from discovery.integrations.mcp import leash
from discovery.integrations.mcp.config import ServerConfig

logger = logging.getLogger(__name__)

BEHIND_GATEWAY = "DISCOVERY_BEHIND_GATEWAY"
"""Set for each server, so that a gateway that lists itself in some disguise can't start itself without end."""
_HTTP_TIMEOUT = httpx2.Timeout(30, read=None)  # Each request has its own deadline, and a change stream has none.


@asynccontextmanager
async def open_transport(name: str, server: ServerConfig, on_end: Callable[[], object]) -> AsyncIterator[Any]:
    """The SDK's streams for one server. `on_end` is called when the connection ends, before any call fails of it."""
    server = server.expanded()
    headers = {key: str(value) for key, value in server.headers.items()}
    async with AsyncExitStack() as stack:
        if server.url and server.type == "sse":
            read, write = await stack.enter_async_context(sse_client(server.url, headers, max_sse_event_size=None))
        elif server.url:
            http = httpx2.AsyncClient(headers=headers, timeout=_HTTP_TIMEOUT, event_hooks={"response": [_authorized]})
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=None)
            read, write = await stack.enter_async_context(transport)
        else:
            parameters = _parameters(server)
            reader, writer = os.pipe()
            threading.Thread(target=_log_stderr, args=(name, reader), daemon=True).start()
            with os.fdopen(writer, "w") as stderr:
                read, write = await stack.enter_async_context(stdio_client(parameters, stderr))
        yield _Watched(read, on_end), write


@dataclass
class _Watched:
    """A read stream that reports its end. The SDK's client would stay silent until the next call."""

    stream: Any
    on_end: Callable[[], object]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def __aiter__(self) -> Any:
        return aiter(self.stream)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.on_end()
        await self.stream.aclose()


async def _authorized(response: httpx2.Response) -> None:
    """The SDK reports any status as "an error response", and this one has a remedy."""
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        raise InputError("it answered 401 Unauthorized; check its `headers`, or connect directly if it uses OAuth")


def _parameters(server: ServerConfig) -> StdioServerParameters:
    env = {key: value for key, value in os.environ.items() if server.inherit_env and key != "DISCOVERY_TOKEN"}
    env.update((key, str(value)) for key, value in server.env.items())
    env[BEHIND_GATEWAY] = "1"
    program = str(server.command)
    if not shutil.which(program, path=env.get("PATH")) and not Path(server.cwd or "", program).is_file():
        hint = "; its arguments belong in `args`" if " " in program else ""
        raise InputError(f"the command {program!r} was not found{hint}")
    command = [program, *map(str, server.args)]
    if os.name == "posix":  # On Windows the SDK's job object does the leash's work.
        command = [sys.executable, "-I", "-S", leash.__file__, str(os.getpid()), *command]
    return StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=server.cwd)


def _log_stderr(name: str, reader: int) -> None:
    with os.fdopen(reader, errors="replace") as lines:
        for line in lines:
            logger.info("%s: %s", name, line.rstrip())
