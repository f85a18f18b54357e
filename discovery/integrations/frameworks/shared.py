"""What the adapters have in common. One adapter serves many runs at once, so none keeps a conversation."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from discovery.capability import CapabilityDescriptor
from discovery.context.conversation import Conversation, nearest
from discovery.context.loading import with_prerequisites
from discovery.context.names import LOAD_TOOL, find_tool, shown_name
from discovery.context.state import VERSION
from discovery.errors import NotFoundError
from discovery.index.catalog import Catalog
from discovery.index.names import lookup_key
from discovery.integrations import meta_tools
from discovery.ranking.request import History

if TYPE_CHECKING:
    from discovery.engine import Engine

NOTE_KEY = "discovery"
LOAD_SKILL = replace(
    meta_tools.LOAD,
    name="load_skill",  # Pydantic AI has a `load_capability` of its own.
    description="Get a skill's full instructions. Call it before following one that you have only a summary of.",
)

_REMEMBERED_TOOL_LISTS = 16

Note = Mapping[str, Any]
"""The state of a conversation that holds just one message. It is stored with that message, so it goes when it does."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failure to import a framework into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}. Install it with: pip install 'capability-discovery[{extra}]'") from error


class Offered(NamedTuple):
    """One of the tools that a framework lets the model search."""

    name: str
    description: str
    schema: str
    """As JSON, so that a list of tools can be a key."""


class ToolFinder:
    """Ranks a framework's tools. They are indexed apart, so they never enter the engine's catalog."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._indexed = lru_cache(_REMEMBERED_TOOL_LISTS)(engine.derive)

    def find(self, queries: Sequence[str], offered: Sequence[Offered], limit: int) -> dict[str, float]:
        """The names of the tools that the queries need, or else of the nearest, best first, with their scores."""
        tools = self._engine.capabilities.memo(("offered", *offered), lambda: self._described(offered))
        engine = self._indexed(tools)
        answers = [nearest(engine.ranker.rank(query, k=limit)) for query in queries if query.strip()]
        in_turn = sorted(((rank, hit) for hits in answers for rank, hit in enumerate(hits)), key=lambda pair: pair[0])
        found = {hit.capability.name: hit.score for _, hit in in_turn}
        return dict(list(found.items())[:limit])

    def _described(self, offered: Sequence[Offered]) -> tuple[CapabilityDescriptor, ...]:
        """A tool that the engine knows keeps its id, keywords and prerequisites, and stays hidden if it is hidden."""
        everything = Catalog(self._engine.catalog.snapshot)  # The view's lists then apply to the derived engine.
        tools = []
        for name, description, schema in offered:
            tool = CapabilityDescriptor(kind="tool", name=name)
            with suppress(NotFoundError):
                known = everything[find_tool(everything, name)]
                tool = known if name in (known.name, shown_name(everything, known.id)) else tool
            description = description or tool.description
            tools.append(replace(tool, name=name, description=description, input_schema=json.loads(schema)))
        return tuple(tools)


class Addition(NamedTuple):
    """Text for the model, and what to store with it."""

    text: str
    note: Note
    tools: Set[str]
    """The `lookup_key` of each name that a framework may have for a tool that the skills in it require."""
    is_error: bool = False


def skills_for(engine: Engine, query: str, history: History, notes: Iterable[Note], **limits: Any) -> Addition:
    """The skills that a turn needs and that the noted messages don't hold."""
    shown = {id: what for note in notes for id, what in note["shown"].items()}
    chat = engine.conversation({"version": VERSION, "shown": shown}, **{**limits, "overview_tokens": 0})
    result = chat.discover(query, history=history, kind="skill")
    return _addition(engine, chat, result.text, result.ids)


def load_skill(engine: Engine, arguments: Mapping[str, Any]) -> Addition:
    """The answer to a call of `load_skill`."""
    chat = engine.conversation()
    reply = meta_tools.call(engine, LOAD_TOOL, arguments, chat)
    return _addition(engine, chat, reply, reply.ids)._replace(is_error=reply.is_error)


def _addition(engine: Engine, chat: Conversation, text: str, ids: Sequence[str]) -> Addition:
    catalog = engine.catalog
    shown = {id: what for id, what in chat.to_dict()["shown"].items() if id in ids}
    detailed = (id for id, what in shown.items() if what["level"] != "summary" and id in catalog)
    needs = [catalog.entry(need) for id in detailed for need in with_prerequisites(catalog, id)]
    tools = [name for need in needs if need.kind == "tool" for name in (need.name, shown_name(catalog, need.id))]
    tools += [name.removeprefix("tool:") for need in needs for name in catalog.prerequisites(need.id).missing]
    note = {"version": VERSION, "shown": shown}
    return Addition(text.replace(LOAD_TOOL, LOAD_SKILL.name), note, set(map(lookup_key, tools)))
