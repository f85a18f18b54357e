"""The two tools with which a model searches the catalog and reads from it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from discovery.capability import KINDS, CapabilityDescriptor
from discovery.context.definitions import Definition, define
from discovery.context.loading import with_prerequisites
from discovery.context.markup import plain
from discovery.context.names import CALL_TOOL, LOAD_TOOL, SEARCH_TOOL, find, find_tool, shown_name
from discovery.context.overview import group_labels
from discovery.errors import DiscoveryError, InputError

if TYPE_CHECKING:
    from discovery.context.conversation import Conversation
    from discovery.engine import Engine
    from discovery.index.catalog import Catalog

Arguments = Mapping[str, Any] | str | None

_T = TypeVar("_T")
_LONGEST_LIST = 50
_POOR_MATCH = 0.1


def _tool(name: str, description: str, required: Sequence[str], /, **properties: Any) -> CapabilityDescriptor:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    hints = None if name == CALL_TOOL else {"readOnlyHint": True, "idempotentHint": True, "openWorldHint": False}
    return CapabilityDescriptor(kind="tool", name=name, description=description, input_schema=schema, annotations=hints)


# Nothing here may depend on the catalog: these come first in the prompt, so a change would lose its whole cache.
SEARCH = _tool(
    SEARCH_TOOL,
    "Search the available skills and tools. Call it when a task needs one that you haven't been shown, "
    "before saying that you can't do it. Returns names, schemas and instructions.",
    ["query"],
    query={"type": "string", "description": "What you need to do, or a name."},
    kind={"type": "string", "enum": list(KINDS)},
    category={"type": "string", "description": "Only this group."},
    limit={"type": "integer", "minimum": 1, "maximum": _LONGEST_LIST},
)
LOAD = _tool(
    LOAD_TOOL,
    "Get a skill's full instructions or a tool's schema. Call it before using one that you have only a summary of.",
    ["name"],
    name={"type": "string"},
    section={"type": "string", "description": "Only the section with this heading."},
    file={"type": "string", "description": "The relative path of a skill's file, to read instead."},
)
CALL = _tool(
    CALL_TOOL,
    "Run a discovered tool, with arguments that follow its input schema.",
    ["name", "arguments"],
    name={"type": "string"},
    arguments={"type": "object", "additionalProperties": True},
)


class _Search(msgspec.Struct, forbid_unknown_fields=True):
    query: Annotated[str, msgspec.Meta(pattern=r"\S")]
    kind: str | None = None
    category: str | None = None
    limit: Annotated[int, msgspec.Meta(ge=1)] | None = None


class _Load(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    section: str | None = None
    file: str | None = None


class _Call(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] | str | None = None


class Reply(str):
    """The text that answers a meta-tool call. It can go to the model as it is."""

    is_error: bool = False
    ids: Sequence[str] = ()
    """The capabilities that it is about."""
    tools: Sequence[Definition] = ()
    """In a conversation with native definitions, those that must go out with it."""

    @classmethod
    def of(cls, text: str, ids: Sequence[str], tools: Sequence[Definition] = ()) -> Reply:
        reply = cls(text)
        reply.ids, reply.tools = ids, tools
        return reply

    @classmethod
    def error(cls, message: object) -> Reply:
        reply = cls(f"Error: {plain(str(message))}".encode(errors="replace").decode())
        reply.is_error = True
        return reply


def definitions(provider: str) -> list[Definition]:
    """`discover_capabilities` and `load_capability` in a provider's format. They never change."""
    tools = [define(tool, tool.name, provider) for tool in (SEARCH, LOAD)]
    if provider == "mcp":  # Or Claude Code defers the search tool itself.
        return [{**tool, "_meta": {"anthropic/alwaysLoad": True}} for tool in tools]
    return tools


def call(engine: Engine, name: str, arguments: Arguments, chat: Conversation | None = None) -> Reply:
    """Run a meta-tool. A mistake of the model's comes back as a reply that says what to change.

    With `chat`, the answer repeats nothing that the conversation has shown, and is remembered in turn.
    """
    chat = chat or engine.conversation()
    if chat.ranker is not engine.ranker:
        raise InputError("The conversation is from another engine or view. Go on with conversation(chat.to_json()).")
    try:
        if name == SEARCH_TOOL:
            return _search(engine, chat, _read(arguments, _Search, SEARCH))
        if name == LOAD_TOOL:
            return _load(engine, chat, _read(arguments, _Load, LOAD))
    except DiscoveryError as error:
        return Reply.error(error)
    return Reply.error(f"{str(name)[:200]!r} is not a meta-tool. Call {SEARCH_TOOL} or {LOAD_TOOL}.")


async def acall(engine: Engine, name: str, arguments: Arguments, chat: Conversation | None = None) -> Reply:
    """`call`, in a thread."""
    import asyncio

    return await asyncio.to_thread(call, engine, name, arguments, chat)


def target(engine: Engine, name: str, arguments: Arguments) -> tuple[CapabilityDescriptor, dict[str, Any]]:
    """The tool that a model called, directly or through `call_capability`, and its arguments.

    Raises `NotFoundError` or `InputError`, with a message for the model.
    """
    from discovery.integrations.arguments import faults

    if name == CALL_TOOL:
        asked = _read(arguments, _Call, CALL)
        name, arguments = asked.name, asked.arguments
    catalog = engine.catalog
    tool = catalog[find_tool(catalog, name)]
    values = _read(arguments, dict[str, Any], tool)
    if wrong := faults(tool.input_schema or {}, values):
        raise InputError(f"{'; '.join(wrong)}. {name} takes {json.dumps(tool.input_schema)}")
    return tool, values


def _read(arguments: Arguments, shape: type[_T], tool: CapabilityDescriptor) -> _T:
    """A model's arguments, given as an object or as JSON text. Raises `InputError`, with the schema to follow."""
    try:
        values = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
        return msgspec.convert(values, shape, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = str(error)[:200].replace("`str` matching regex '\\\\S'", "text that isn't empty").replace("$.", "")
        raise InputError(f"{cause}. {tool.name} takes {json.dumps(tool.input_schema)}") from error


def _search(engine: Engine, chat: Conversation, asked: _Search) -> Reply:
    catalog = engine.catalog
    kind, category = _filters(catalog, asked)
    result = chat.search(asked.query, kind, category, asked.limit and min(asked.limit, _LONGEST_LIST))
    tools = result.tools(chat.native) if chat.native else []
    lines = [result.text] if result.text else []
    if tools:
        lines.append(_now_callable(result.exported))
    if known := [shown_name(catalog, id) for id in result.known if id in catalog]:
        lines.append(f"Shown earlier: {', '.join(known)}\n")
    if not lines:
        lines.append("Nothing was found." + (" Try again without kind and category." if kind or category else ""))
    elif not known and all(hit.score < _POOR_MATCH and not hit.named for hit in result.summaries + result.details):
        lines.append("These are only the nearest matches. If none fits, try other words.\n")
    return Reply.of("".join(lines), [*result.ids, *result.known], tools)


def _filters(catalog: Catalog, asked: _Search) -> tuple[str | None, str | None]:
    kind, category = (asked.kind or "any").lower(), (asked.category or "").strip() or None
    if category and not catalog.mask(None, category).any():
        if category.lower().removesuffix("s") in KINDS:  # The overview's name for those that have no group.
            return category.lower().removesuffix("s"), None
        labels = ", ".join(group_labels(catalog, _LONGEST_LIST))
        raise InputError(f"There is no category {category[:200]!r}. Leave it out{labels and ', or use: '}{labels}.")
    return None if kind == "any" else kind, category


def _load(engine: Engine, chat: Conversation, asked: _Load) -> Reply:
    catalog = engine.catalog
    id = find(catalog, asked.name)
    if not chat.native or asked.section or asked.file:
        return Reply.of(chat.load(id, asked.section, asked.file) or "It is empty.", [id])
    # A tool can't be called without its definition, and a model may take an undefined one for missing.
    loaded = chat.loaded
    needs = (need for need in with_prerequisites(catalog, id) if need not in loaded)
    undefined = {need: shown_name(catalog, need) for need in needs if catalog.entry(need).kind == "tool"}
    texts = {each: chat.load(each) for each in (id, *undefined)}
    text = ("" if id in undefined else texts[id]) + (_now_callable(undefined.values()) if undefined else "")
    return Reply.of(text, list(texts), [define(catalog[need], name, chat.native) for need, name in undefined.items()])


def _now_callable(names: Iterable[str]) -> str:
    return f"Now callable: {', '.join(names)}\n"
