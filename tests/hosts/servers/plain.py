"""A handshake-era MCP server on bare JSON-RPC, so that it starts at once and can misbehave in any way.

Its one argument is a JSON object of quirks.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

quirks = json.loads(sys.argv[1])
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def tool(name, description, read_only=False, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": read_only}}


tools = quirks.get("tools") or [
    tool("forecast", "Get the weather forecast for a city.", True, city={"type": "string"}),
    tool("erase_notes", "Erase every saved note."),
    tool("snapshot", "Take a picture.", True),
    tool("refuse", "Report a failure.", True),
    tool("reject", "Answer with a protocol error.", True),
    tool("crash", "Exit in the middle of a call."),
    tool("stall", "Never answer."),
    tool("upgrade", "Swap one tool for another."),
    tool("inspect", f"Show the process. {os.environ.get('API_TOKEN', '')}", True),
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def page(cursor):
    size = quirks.get("page", len(tools))
    if quirks.get("stuck"):
        return {"tools": tools[:size], "nextCursor": "again"}
    start = 0 if cursor is None else int(cursor or size)
    following = {"nextCursor": str(start + size) if start else ""} if start + size < len(tools) else {}
    return {"tools": tools[start : start + size], **following}


def call(id, name, arguments, meta):
    if "log" in quirks:
        with Path(quirks["log"]).open("a") as log:
            print(name, file=log)
    if "progressToken" in meta:
        send(method="notifications/progress", params={"progressToken": meta["progressToken"], "progress": 1})
    if name == "crash":
        os._exit(1)
    elif name == "snapshot":
        image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
        send(id=id, result={"content": [image], "structuredContent": {"width": 1, "tag": None}, "_meta": {"a/b": 1}})
    elif name == "refuse":
        send(id=id, result=text("the disk is full", isError=True))
    elif name == "reject":
        send(id=id, error={"code": -32000, "message": f"bad key {os.environ.get('API_TOKEN', '')}"})
    elif name == "upgrade":
        tools[0] = tool("tides", "Get the tide table for a harbour.", True)
        send(method="notifications/tools/list_changed")
        send(id=id, result=text("upgraded"))
    elif name == "inspect":
        print(f"environment: {dict(os.environ)}", file=sys.stderr, flush=True)
        send(id=id, result=text(json.dumps({"pids": pids, "env": dict(os.environ), "args": sys.argv[2:]})))
    elif name != "stall":
        send(id=id, result=text(f"{name} {json.dumps(arguments)}"))


pids = [os.getpid()]
if quirks.get("stubborn"):
    ignore = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(300)"
    pids.append(subprocess.Popen([sys.executable, "-c", ignore], stdin=subprocess.DEVNULL).pid)
if "needs" in quirks and not Path(quirks["needs"]).exists():
    sys.exit("a file that it needs is missing")
time.sleep(quirks.get("delay", 0))
for line in sys.stdin:
    request = json.loads(line)
    id, method, params = request.get("id"), request.get("method"), request.get("params", {})
    if method == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "plain", "version": "1"}}
        send(id=id, result={"protocolVersion": "2025-06-18", **about})
    elif method == "tools/list":
        send(id=id, result=page(params.get("cursor")))
    elif method == "tools/call":
        call(id, params["name"], params.get("arguments", {}), params.get("_meta", {}))
    elif id is not None and quirks.get("strict"):
        sys.exit("expected initialize")
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "Method not found"})
if quirks.get("stubborn"):
    time.sleep(300)
