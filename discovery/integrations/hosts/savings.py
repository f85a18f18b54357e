"""Counts the tokens that a host would no longer list."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from discovery.capability import CapabilityDescriptor
from discovery.context.tokens import count_tokens
from discovery.engine import Engine
from discovery.integrations.mcp.config import parse_servers
from discovery.integrations.mcp.gateway import connect
from discovery.integrations.mcp.server import tool_definitions

_LISTED_CHARACTERS = 1536  # Where Claude Code cuts a description.
_TRIAL_SECONDS = 30


class Trial(NamedTuple):
    """What some servers offered when the gateway connected to them."""

    tools: Sequence[CapabilityDescriptor]
    missing: Mapping[str, str]


def try_servers(engine: Engine, entries: Mapping[str, Any]) -> Trial:
    """Connect to each server once. This also saves the listings that the hook ranks."""
    with connect(engine, parse_servers(entries), wait=_TRIAL_SECONDS) as gateway:
        tools = [item for item in engine.catalog.values() if item.kind == "tool" and item.server in entries]
        return Trial(tools, gateway.missing)


def skill_tokens(skills: Sequence[CapabilityDescriptor]) -> int:
    """The tokens of these skills' descriptions."""
    return sum(count_tokens(skill.description[:_LISTED_CHARACTERS]) for skill in skills)


def tool_tokens(tools: Sequence[CapabilityDescriptor]) -> int:
    """The tokens of these tools' definitions."""
    return sum(_definition_tokens(tool.name, tool.description, tool.input_schema) for tool in tools)


def own_tokens(gateway: bool) -> int:
    """The tokens of the tools that the server adds."""
    return sum(_definition_tokens(t["name"], t["description"], t["inputSchema"]) for t in tool_definitions(gateway))


def _definition_tokens(name: str, description: str, schema: object) -> int:
    return count_tokens(json.dumps({"name": name, "description": description, "input_schema": schema}))
