"""A tool's definition in each provider's format."""

import json
from collections.abc import Mapping
from typing import Any

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError

PROVIDERS = ("anthropic", "mcp", "openai", "openai-responses")

Definition = dict[str, Any]


def require_provider(provider: str) -> None:
    """Refuse a provider whose format we don't write."""
    if provider not in PROVIDERS:
        raise InputError(f"The provider must be one of {', '.join(PROVIDERS)}, not {provider!r}.")


def parameters(tool: CapabilityDescriptor) -> dict[str, Any]:
    """A tool's input schema, with the two keys that providers insist on."""
    return {"type": "object", "properties": {}, **(tool.input_schema or {})}


def define(tool: CapabilityDescriptor, name: str, provider: str) -> Definition:
    """A definition of `tool` that is the caller's to change."""
    require_provider(provider)
    named = {"name": name, "description": tool.description}
    schema = _copy(parameters(tool))
    if provider == "anthropic":
        return {**named, "input_schema": schema}
    if provider == "openai":
        return {"type": "function", "function": {**named, "parameters": schema}}
    if provider == "openai-responses":
        return {"type": "function", **named, "parameters": schema, "strict": False}
    definition = {**named, "inputSchema": schema}
    if tool.output_schema and tool.output_schema.get("type") == "object":
        definition["outputSchema"] = _copy(tool.output_schema)
    if tool.annotations:
        definition["annotations"] = _copy(tool.annotations)
    return definition


def _copy(value: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(dict(value), default=str))
