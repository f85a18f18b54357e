"""An MCP server on the official SDK, with skills and a changing tool list. With `http` or `sse` it prints its port."""

import socket
import sys

import uvicorn
from mcp.extensions.skills.server import Skills
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations

transport, skills, port = sys.argv[1:]
server = MCPServer("modern", extensions=[Skills(skills)], log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def whoami(ctx: Context) -> str:
    """Say who is signed in."""
    return f"signed in with {(ctx.headers or {}).get('authorization')} on {ctx.protocol_version}"


def translate(text: str) -> str:
    """Translate a sentence into French."""
    return text


@server.tool()
async def grow(ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(translate)
    await ctx.notify_tools_changed()
    return "grown"


if transport == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", int(port)))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
