"""Times the hook, the MCP server and the gateway, each as the real process that a host would start."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import httpx2
import numpy as np
import yaml
from mcp import Client, StdioServerParameters

from benchmarks import datasets
from benchmarks.results import Table, save
from discovery import CapabilityDescriptor, Engine
from discovery.evaluation.baselines import BASELINE_MODEL
from discovery.integrations.hook.session import SessionFile

SKILLS = 1000
REQUESTS = 200
HOOK_RUNS = 30
BASELINE_RUNS = 5
CALLS = 500
_WARM_UP = 10
_READY_SECONDS = 1800

_DISCOVERY = [sys.executable, "-P", "-m", "discovery"]
_BASELINE = (
    "import sys; from sentence_transformers import SentenceTransformer; "
    f"SentenceTransformer({BASELINE_MODEL!r}, device='cpu', local_files_only=True).encode(sys.stdin.read())"
)
_ECHO_SERVER = """
from mcp.server import MCPServer
server = MCPServer("echo", log_level="ERROR")
@server.tool()
async def echo(text: str) -> str:
    return text
server.run()
"""


def time_hook(sources: Path, index_dir: Path, requests: Sequence[str]) -> list[float]:
    """Seconds for each prompt of a new session, from the start of a fresh process to its exit."""
    events = [{"hook_event_name": "UserPromptSubmit", "prompt": request} for request in [requests[0], *requests]]
    with _sessions(len(events)) as sessions:
        command = _command("hook", sources, index_dir)
        _time_process([*command, "--prepare", "main"], "")
        return [_time_process(command, json.dumps(e | s)) for e, s in zip(events, sessions, strict=True)][1:]


def time_gate(sources: Path, index_dir: Path, runs: int) -> list[float]:
    """Seconds for each tool call that the path gate lets through, as a fresh process."""
    call = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "notes"}}
    with _sessions(1) as [session]:
        command = _command("hook", sources, index_dir)
        return [_time_process(command, json.dumps(call | session)) for _ in range(runs + 1)][1:]


def time_mcp_stdio(sources: Path, index_dir: Path, requests: Sequence[str]) -> list[float]:
    """Seconds for each `discover_capabilities` call by the SDK's client, over standard input and output."""
    return anyio.run(_time_searches, _stdio(_command("serve", sources, index_dir)), requests)


def time_mcp_http(sources: Path, index_dir: Path, requests: Sequence[str]) -> list[float]:
    """Seconds for each `discover_capabilities` call by the SDK's client, over streamable HTTP."""
    with _http_server(sources, index_dir) as url:
        return anyio.run(_time_searches, f"{url}/mcp", requests)


def time_post(sources: Path, index_dir: Path, requests: Sequence[str]) -> list[float]:
    """Seconds for each `POST /discover` on one connection."""
    with _http_server(sources, index_dir) as url, httpx2.Client(base_url=url, timeout=_READY_SECONDS) as client:

        def post(request: str) -> Any:
            return client.post("/discover", json={"query": request}).raise_for_status().json()

        deadline = time.monotonic() + _READY_SECONDS
        while post("read a file")["lexical"]:
            if time.monotonic() > deadline:
                raise TimeoutError("The server's model never became ready.")
            time.sleep(0.1)
        return _time_each(post, requests)


INTERFACES = {
    "MCP over stdio": time_mcp_stdio,
    "MCP over HTTP": time_mcp_http,
    "POST /discover": time_post,
    "Hook, a fresh process": time_hook,
}


async def time_calls(sources: Path, index_dir: Path, mode: str) -> tuple[list[float], list[float]]:
    """Seconds for each call of one tool, directly and through the gateway, in turns."""
    echo, config = [sys.executable, "-c", _ECHO_SERVER], sources.with_name("servers.json")
    entry = {"command": echo[0], "args": echo[1:], "env": {"API_TOKEN": "a-secret-to-look-for-in-results"}}
    config.write_text(json.dumps({"mcpServers": {"echo": entry}}))
    serve = [*_command("serve", sources, index_dir), "--mcp-config", str(config)]
    arguments = {"text": "A line of a typical result. " * 40}
    async with Client(_stdio(echo), mode=mode) as direct, _ready(_stdio(serve), mode) as gateway:
        calls = [
            partial(_call, direct, "echo", arguments),
            partial(_call, gateway, "call_capability", {"name": "echo__echo", "arguments": arguments}),
        ]
        times = [await _time_awaited(call) for _ in range(_WARM_UP + CALLS) for call in calls][2 * _WARM_UP :]
    return times[::2], times[1::2]


def write_skills(folder: Path, capabilities: Iterable[CapabilityDescriptor]) -> None:
    """One SKILL.md folder for each capability, numbered so that names may repeat."""
    for number, item in enumerate(capabilities):
        name = f"{re.sub('[^a-z0-9]+', '-', item.name.lower())[:50].strip('-')}-{number}"
        header = yaml.safe_dump({"name": name, "description": item.description})
        (folder / name).mkdir(parents=True)
        (folder / name / "SKILL.md").write_text(f"---\n{header}---\n{item.content or ''}", encoding="utf-8")


def _command(name: str, sources: Path, index_dir: Path) -> list[str]:
    return [
        *_DISCOVERY,
        name,
        "--config" if sources.suffix == ".yaml" else "--from",
        str(sources),
        "--index-dir",
        str(index_dir),
    ]


def _stdio(command: Sequence[str]) -> StdioServerParameters:
    return StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))


@contextmanager
def _sessions(count: int) -> Iterator[list[dict[str, str]]]:
    ids = [f"benchmark-{os.getpid()}-{number}" for number in range(count)]
    try:
        yield [{"session_id": id} for id in ids]
    finally:
        for id in ids:
            SessionFile(id, None).forget()


@contextmanager
def _http_server(sources: Path, index_dir: Path) -> Iterator[str]:
    command = [*_command("serve", sources, index_dir), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.terminate()


@asynccontextmanager
async def _ready(target: Any, mode: str = "auto") -> AsyncIterator[Client]:
    async with Client(target, mode=mode) as client:
        with anyio.fail_after(_READY_SECONDS):
            while re.search("search was lexical|are unavailable: still", await _search(client, "read a file")):
                await anyio.sleep(0.1)
        yield client


async def _time_searches(target: Any, requests: Sequence[str]) -> list[float]:
    async with _ready(target) as client:
        return [await _time_awaited(partial(_search, client, text)) for text in _warmed(requests)][_WARM_UP:]


async def _search(client: Client, request: str) -> str:
    return await _call(client, "discover_capabilities", {"query": request})


async def _call(client: Client, tool: str, arguments: dict[str, Any]) -> str:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return result.content[0].text


async def _time_awaited(call: Callable[[], Awaitable[object]]) -> float:
    started = time.perf_counter()
    await call()
    return time.perf_counter() - started


def _time_each(call: Callable[[str], object], requests: Sequence[str]) -> list[float]:
    times = []
    for request in _warmed(requests):
        started = time.perf_counter()
        call(request)
        times.append(time.perf_counter() - started)
    return times[_WARM_UP:]


def _warmed(requests: Sequence[str]) -> list[str]:
    """The requests, after some others that warm the process up and leave no cached answer to them."""
    return [*(f"convert report {number} to a spreadsheet" for number in range(_WARM_UP)), *requests]


def _time_process(command: Sequence[str], input: str) -> float:
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}  # Or a run would time the compiler, which users don't meet.
    started = time.perf_counter()
    done = subprocess.run(command, input=input, env=env, capture_output=True, encoding="utf-8", check=True)
    if "discovery hook:" in done.stderr:  # The hook exits 0 whatever goes wrong, and a failure is quick.
        raise RuntimeError(done.stderr)
    return time.perf_counter() - started


def _milliseconds(times: Sequence[float]) -> list[float]:
    return list(np.percentile(times, [50, 95]) * 1000)


def _hook_table(sources: Path, index_dir: Path, requests: Sequence[str]) -> Table:
    baseline = [_time_process([sys.executable, "-c", _BASELINE], text) for text in requests[: BASELINE_RUNS + 1]][1:]
    rows = {
        "Baseline: load sentence-transformers, encode one query": baseline,
        "Hook on a prompt": time_hook(sources, index_dir, requests[:HOOK_RUNS]),
        "Hook on a tool call": time_gate(sources, index_dir, HOOK_RUNS),
    }
    return Table(
        "The hook",
        f"Fresh processes from start to exit, with {SKILLS:,} skills indexed: {HOOK_RUNS} runs of the hook and "
        f"{BASELINE_RUNS} of the baseline, each after one that is not counted. The target for a prompt is 12 times.",
        ["Process", "p50 ms", "p95 ms", "Times faster"],
        [[name, *_milliseconds(times), np.median(baseline) / np.median(times)] for name, times in rows.items()],
    )


def _server_table(engine: Engine, sources: Path, index_dir: Path, requests: Sequence[str]) -> Table:
    rows = {"`engine.discover`, in process": _time_each(engine.discover, requests)}
    rows |= {name: timer(sources, index_dir, requests) for name, timer in INTERFACES.items() if timer is not time_hook}
    return Table(
        "Searching through the server",
        f"{len(requests)} `skill-triggers` requests, one at a time, on {SKILLS:,} skills from that set and "
        "`skillsbench`. The client's time is included.",
        ["Interface", "p50 ms", "p95 ms"],
        [[name, *_milliseconds(times)] for name, times in rows.items()],
    )


def _gateway_table(sources: Path, index_dir: Path) -> Table:
    rows = []
    for mode, revision in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
        direct, through = (_milliseconds(times)[0] for times in anyio.run(time_calls, sources, index_dir, mode))
        rows.append([revision, direct, through, through - direct])
    return Table(
        "The gateway",
        f"{CALLS} calls of a tool that echoes 1 KB, over stdio, taking turns with direct calls to another copy of its "
        "server. Arguments are validated and results searched for a secret. The target is at most 5 ms added.",
        ["Client's revision", "Direct p50 ms", "Gateway p50 ms", "Added ms"],
        rows,
    )


def main() -> None:
    data = datasets.parser(__doc__).parse_args().data
    triggers, others = (datasets.load(data, name) for name in ("skill-triggers", "skillsbench"))
    requests = [query.query for query in triggers.sample(size=REQUESTS)]
    with tempfile.TemporaryDirectory() as folder:
        sources, index_dir = Path(folder, "skills"), Path(folder, "index")
        write_skills(sources, [*triggers.corpus, *others.corpus][:SKILLS])
        engine = Engine.from_sources([sources], index_dir)
        tables = [
            _hook_table(sources, index_dir, requests),
            _server_table(engine, sources, index_dir, requests),
            _gateway_table(sources, index_dir),
        ]
    save("hosts", tables)


if __name__ == "__main__":
    main()
