"""Reads definitions in the formats of MCP, OpenAI and Anthropic, and in the descriptor's own."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from discovery.capability import KINDS, CapabilityDescriptor
from discovery.errors import InputError
from discovery.sources.fields import first, flag, mapping, strings, text
from discovery.traits import NO_TRAITS, SkillTraits

_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters")
_LIST_KEYS = ("tools", "functions", "capabilities")
_HIDING_KEYS = ("disable-model-invocation", "disableModelInvocation")
_SECRET_KEYS = ("requiredSecrets", "requires_secrets")
_TRAIT_KEYS = frozenset(("available", *_HIDING_KEYS, *_SECRET_KEYS))
_AGENTOS_KINDS = {"productivity": "extension", "emergent-tool": "tool"}


class Listing(NamedTuple):
    """The definitions in a document."""

    definitions: Sequence[Any]
    server: str | None = None
    declared: bool = False
    """Whether the document itself calls them tools."""
    partial: bool = False
    is_reply: bool = False
    """Whether it has the shape of an MCP reply, and so comes from one server."""

    def is_recognised(self, likely: bool) -> bool:
        """Whether these are capabilities, and not other records that have a name and a description."""
        items = [_unwrapped(item) for item in self.definitions if isinstance(item, dict)]
        named = [item for item in items if isinstance(item.get("name"), str)]
        if any(_is_schema(first(item, *_SCHEMA_KEYS)) or item.get("kind") in KINDS for item in named):
            return True
        plain = (item for item in named if "description" in item and "version" not in item)
        return (likely or self.declared) and any(plain)


def find_listing(document: Any) -> Listing:
    """Find the definitions in a list, a `tools/list` reply or its pages, or a lone definition."""
    if not isinstance(document, dict):
        items = document if isinstance(document, list) else [] if document is None else [document]
        pages = [find_listing(item) for item in items if isinstance(item, dict) and _holds_list(item)]
        if pages and len(pages) == len(items):
            return pages[-1]._replace(definitions=[item for page in pages for item in page.definitions])
        return Listing(items)
    if not _holds_list(document):
        return Listing([document])
    reply = mapping(document.get("result")) or document
    definitions = first(reply, *_LIST_KEYS)
    is_reply = any("inputSchema" in mapping(item) for item in definitions)
    return Listing(definitions, text(document.get("server")), "tools" in reply, bool(reply.get("nextCursor")), is_reply)


def tool_from_definition(definition: Mapping[str, Any], server: str | None = None) -> CapabilityDescriptor:
    """Describe one tool of a server. Whatever else the definition claims, it is a tool and belongs to `server`."""
    kept = {key: value for key, value in definition.items() if key not in ("id", "kind", "server", "content")}
    try:
        return describe(kept, server=server)
    except InputError as error:
        raise InputError(f"A tool definition is unusable: {error}.") from error


def describe(
    definition: Any,
    *,
    server: str | None = None,
    path: str | None = None,
    source: str | None = None,
    traits: SkillTraits | None = None,
) -> CapabilityDescriptor:
    """Describe one definition of any kind, adding to `traits`. Raises `InputError` with the cause alone."""
    if not isinstance(definition, dict):
        raise InputError("it is not a mapping with a name and a description")
    fields = _unwrapped(definition)
    name = fields.get("name")
    if not isinstance(name, str) or not name.strip():
        raise InputError("it has no name")
    kind = (text(fields.get("kind")) or "tool").lower()
    kind = _AGENTOS_KINDS.get(kind, kind)
    if kind not in KINDS:
        raise InputError(f"{name!r} has the kind {kind!r}; use one of {', '.join(KINDS)}")
    schema = first(fields, *_SCHEMA_KEYS)
    if schema and not isinstance(schema, Mapping):
        raise InputError(f"the parameters of {name!r} are not a JSON Schema object")

    annotations = dict(mapping(fields.get("annotations")))
    if (has_effects := flag(fields.get("hasSideEffects"))) is not None:
        annotations.setdefault("readOnlyHint", not has_effects)
    title = text(first(fields, "title", "displayName"))
    if not _TRAIT_KEYS.isdisjoint(fields):
        traits = msgspec.structs.replace(
            traits or NO_TRAITS,
            enabled=flag(fields.get("available")) is not False,
            model_invocable=flag(first(fields, *_HIDING_KEYS) or False) is False,
            secrets=strings(first(fields, *_SECRET_KEYS)),
        )
    needs = ("depends_on", "dependsOn", "requires_tools", "requiredTools")
    return CapabilityDescriptor(
        kind=kind,
        name=name.strip(),
        id=text(fields.get("id")) or "",
        description=text(fields.get("description")) or title or "",
        content=content if isinstance(content := fields.get("content"), str) else None,
        input_schema=schema if isinstance(schema, Mapping) else None,
        output_schema=mapping(first(fields, "outputSchema", "output_schema")) or None,
        category=text(fields.get("category")),
        tags=strings(fields.get("tags")),
        server=text(fields.get("server")) or server,
        depends_on=[name for key in needs if key in fields for name in strings(fields[key])],
        keywords=(*strings(fields.get("keywords")), *([title] if title else [])),
        related=strings(fields.get("related")),
        annotations=annotations or None,
        path=path,
        source=source,
        traits=None if traits == NO_TRAITS else traits,
    )


def _unwrapped(definition: dict[str, Any]) -> dict[str, Any]:
    """Chat Completions keeps the definition under `function`. Our own fields may stand on either level."""
    inner = definition.get("function")
    return definition | inner if isinstance(inner, dict) else definition


def _holds_list(document: dict[str, Any]) -> bool:
    """A recorded request, a test case or a lone capability may list tools too, but is not a list of them."""
    reply = mapping(document.get("result")) or document
    other = ("messages", "query", "prompt", "input", "kind", *_SCHEMA_KEYS)
    return isinstance(first(reply, *_LIST_KEYS), list) and not any(key in document for key in other)


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("type") == "object" or "properties" in value)
