"""`discovery install`: set up a coding agent, or undo that."""

import logging
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from discovery.capability import CapabilityDescriptor
from discovery.cli.options import ConfigFile, From, IndexDir, open_engine

if TYPE_CHECKING:
    from discovery.integrations.hosts.host import Host


class HostName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


def install(
    host_name: Annotated[HostName, typer.Argument(metavar="HOST", help="The agent to set up.")],
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    name_only: Annotated[
        bool | None, typer.Option("--name-only/--no-name-only", help="Stop the host from listing skill descriptions.")
    ] = None,
    gateway: Annotated[
        bool | None, typer.Option("--gateway/--no-gateway", help="Move the host's MCP servers behind the gateway.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept both offers and the change.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and save nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Undo every install for this host.")] = False,
) -> None:
    """Register the hook and the MCP server with Claude Code or Codex, for this user.

    Example: discovery install claude-code --dry-run
    """
    logging.getLogger("discovery.integrations.mcp").addHandler(logging.NullHandler())  # Causes are printed below.
    host = _open(host_name)
    named = [*(("--from", path) for path in from_ or ()), ("--config", config), ("--index-dir", index_dir)]
    options = [word for flag, path in named if path for word in (flag, str(path.expanduser().absolute()))]
    skills: Sequence[CapabilityDescriptor] = []
    servers: Mapping[str, Any] = {}
    saving = None
    if not remove:
        skills, servers, saving = _offer(host, from_, config, index_dir, _or(name_only, yes), _or(gateway, yes))

    def edited(host: "Host") -> "Host":
        if remove:
            host.remove()
        else:
            host.shorten(skills)
            host.move(servers)
            host.register(options)
        return host

    if not (changes := list(edited(host).describe())):
        print("Nothing to change.")
        return
    print("\n".join([*changes, saving] if saving else changes))
    if dry_run or not (yes or not _interactive() or typer.confirm("Save this change?", default=True)):
        print("Nothing was saved.")
        return
    edited(_open(host_name)).settings.save()  # Read again: a running host may have written its files meanwhile.
    print("Removed." if remove else f"Saved. {host.next_step}")
    if remove and host.gateway_file.exists():
        print(f"{host.gateway_file} was kept, because it holds your own edits.")


def _open(name: HostName) -> "Host":
    from discovery.integrations.hosts.claude_code import ClaudeCode
    from discovery.integrations.hosts.codex import Codex

    return ClaudeCode() if name is HostName.CLAUDE_CODE else Codex()


def _offer(
    host: "Host",
    from_: list[Path] | None,
    config: Path | None,
    index_dir: Path | None,
    name_only: bool | None,
    gateway: bool | None,
) -> tuple[Sequence[CapabilityDescriptor], Mapping[str, Any], str]:
    """The skills to shorten, the servers to move, and a line on what that saves."""
    from discovery.integrations.hosts import savings

    engine = open_engine(from_, config, index_dir, prepare="never")
    skills = host.listed(host.own_skills(list(engine.catalog.values())))
    if skills and not _accepts(name_only, host.skills_offer.format(skills=_count(skills, "skill")), "--name-only"):
        skills = []
    servers, direct = host.movable()
    question = f"Move {', '.join(servers)} behind the gateway? Only their tools and skills pass through it."
    tools: Sequence[CapabilityDescriptor] = []
    if servers and _accepts(gateway, question, "--gateway"):
        tools, missing = savings.try_servers(engine, servers)
        direct |= {name: f"the gateway could not reach it ({cause})" for name, cause in missing.items()}
        servers = {name: entry for name, entry in servers.items() if name not in missing}
    else:
        servers = {}
    for name, reason in direct.items():
        print(f"{name} stays direct: {reason}.")
    described, defined = savings.skill_tokens(skills), savings.tool_tokens(tools)
    added = savings.own_tokens(bool(servers) or host.gateway_file.exists())
    if not skills and not servers:
        return skills, servers, f"This saves no tokens by itself, and the server's own tools take {added:,}."
    saving = (
        f"Tokens saved on each request: up to {described + defined:,} ({described:,} for {_count(skills, 'skill')}, "
        f"{defined:,} for {_count(tools, 'tool')}). The server's own tools take {added:,}."
    )
    return skills, servers, saving


def _interactive() -> bool:
    return sys.stdin.isatty()


def _count(items: Sequence[object], noun: str) -> str:
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"


def _or(answer: bool | None, yes: bool) -> bool | None:
    return True if answer is None and yes else answer


def _accepts(answer: bool | None, question: str, flag: str) -> bool:
    if answer is not None:
        return answer
    if _interactive():
        return typer.confirm(question, default=True)
    print(f"{question} To accept, run this again with {flag}.")
    return False
