"""The whole path: the SDK's client, `discovery serve` with the real model, and three servers from their makers."""

import os
import signal
import subprocess
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.hosts.support import DISCOVERY, PATIENCE_SECONDS, Agent, text, write_config

INSTALLED = Path(__file__).parents[2] / ".servers"

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(not INSTALLED.exists(), reason="run tests/hosts/install_servers.sh first"),
]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_tools_of_three_real_servers_are_found_and_called_and_one_may_die(
    make_engine, skills, tmp_path, mode, revision
):
    make_engine([skills], model=None)  # Exports the model, if no test has yet.
    project, pid = tmp_path / "project", tmp_path / "time.pid"
    subprocess.run(["git", "init", "--quiet", project], check=True)
    (project / "notes.txt").write_text("buy milk")
    config = write_config(
        git={"command": f"{INSTALLED}/python/bin/mcp-server-git"},
        time={
            "command": "sh",
            "args": ["-c", 'echo $$ >"$0"; exec "$1"', str(pid), f"{INSTALLED}/python/bin/mcp-server-time"],
        },
        files={"command": f"{INSTALLED}/node_modules/.bin/mcp-server-filesystem", "args": [str(project)]},
    )
    arguments = [*DISCOVERY[1:], "serve", "--from", str(skills), "--mcp-config", str(config)]

    async with Client(
        StdioServerParameters(command=DISCOVERY[0], args=arguments, env=dict(os.environ)), mode=mode
    ) as client:
        agent = Agent(client)
        assert client.protocol_version == revision
        await agent.ready()

        assert "git__git_status" in await agent.search("show the status of my working tree")
        assert "time__get_current_time" in await agent.search("what is the current time in Tokyo?")
        assert "files__write_file" in await agent.search("write this text to a new file")
        assert "+09:00" in text(await agent.read("time__get_current_time", timezone="Asia/Tokyo"))
        assert (await agent.read("files__write_file", path=str(project / "no.txt"), content="x")).is_error

        os.kill(int(pid.read_text()), signal.SIGKILL)

        assert not (await agent.call("files__write_file", path=str(project / "plan.txt"), content="x")).is_error
        assert text(await agent.read("files__read_text_file", path=str(project / "notes.txt"))) == "buy milk"
        status = text(await agent.read("git__git_status", repo_path=str(project)))
        assert "plan.txt" in status and "no.txt" not in status
        with anyio.fail_after(PATIENCE_SECONDS):
            while (await agent.read("time__get_current_time", timezone="UTC")).is_error:
                await anyio.sleep(0.1)
