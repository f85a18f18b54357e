"""`discovery serve`: the MCP server and gateway."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from discovery.cli.options import ConfigFile, From, IndexDir
from discovery.errors import InputError

if TYPE_CHECKING:
    from discovery.engine import Engine

McpConfig = Annotated[
    Path | None, typer.Option("--mcp-config", metavar="FILE", help="The gateway's servers, as mcpServers JSON.")
]
Deny = Annotated[list[str] | None, typer.Option("--deny", metavar="NAME", help="Hide a capability. Repeatable.")]

DEFAULT_PORT = 8765


def serve(
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    mcp_config: McpConfig = None,
    deny: Deny = None,
    http: Annotated[bool, typer.Option("--http", help="Serve over HTTP instead of standard input and output.")] = False,
    host: Annotated[
        str | None,
        typer.Option(
            "--host", metavar="ADDRESS", help="The HTTP address. Any but loopback needs a token in DISCOVERY_TOKEN."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option("--port", metavar="PORT", help=f"The HTTP port: {DEFAULT_PORT}, or 0 for any free one."),
    ] = None,
) -> None:
    """Serve the catalog over MCP, and be a gateway to other MCP servers.

    Example: discovery serve --from ./skills --mcp-config servers.json
    """
    import anyio

    from discovery.config import load_config
    from discovery.engine import Engine
    from discovery.integrations.mcp.config import read_servers
    from discovery.integrations.mcp.server import serve_stdio
    from discovery.integrations.mcp.service import Service
    from discovery.integrations.mcp.transports import BEHIND_GATEWAY

    if mcp_config and os.environ.get(BEHIND_GATEWAY):
        raise InputError(f"A gateway can't start another gateway. Take this one out of {mcp_config}.")
    logging.basicConfig(format="discovery: %(message)s", level=logging.WARNING, force=True)
    logging.getLogger("discovery").setLevel(logging.INFO)
    settings = load_config(config, from_ or None)

    def open_engine() -> "Engine":
        engine = Engine.from_config(settings, index_dir=index_dir, prepare="background")
        return engine.view(deny=deny) if deny else engine

    service = Service(open_engine, read_servers(mcp_config) if mcp_config else None)
    with suppress(KeyboardInterrupt):
        if not http and host is None and port is None:
            anyio.run(serve_stdio, service)
            return
        from discovery.integrations.mcp.http import listen, serve_http

        host, token = host or "127.0.0.1", os.environ.get("DISCOVERY_TOKEN")
        listener = listen(host, DEFAULT_PORT if port is None else port, token)
        address = f"[{host}]" if ":" in host else host
        print(f"discovery: serving http://{address}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
        anyio.run(serve_http, service, listener, token)
