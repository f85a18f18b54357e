"""Pydantic AI: a `ToolSearch` strategy, and a capability that brings skills."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from discovery.context.definitions import parameters
from discovery.index.names import lookup_key
from discovery.integrations.frameworks import shared
from discovery.integrations.frameworks.shared import LOAD_SKILL, NOTE_KEY

with shared.needs_extra("pydantic-ai"):
    from pydantic_ai import FunctionToolset, RunContext, Tool, ToolDefinition, ToolFailed, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, ToolSearch
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        TextContent,
        TextPart,
        ToolAvailabilityDeltaPart,
        ToolReturnPart,
        UserPromptPart,
        post_compaction_window,
    )

if TYPE_CHECKING:
    from discovery.engine import Engine


def tool_search(engine: Engine, *, max_results: int = 10, **options: Any) -> ToolSearch[Any]:
    """A `ToolSearch` that defers the agent's tools and ranks them as `engine` would. `options` go to `ToolSearch`."""
    finder = shared.ToolFinder(engine)

    async def strategy(ctx: RunContext[Any], queries: Sequence[str], tools: Sequence[ToolDefinition]) -> list[str]:
        offered = [shared.Offered(t.name, t.description or "", json.dumps(t.parameters_json_schema)) for t in tools]
        return list(await asyncio.to_thread(finder.find, queries, offered, max_results))

    options.setdefault("tools", lambda ctx, tool: tool.name != LOAD_SKILL.name)
    return ToolSearch(strategy=strategy, max_results=max_results, **options)


class Skills(AbstractCapability[Any]):
    """Adds the skills that each prompt needs, once, and a `load_skill` tool. `limits` are those of a conversation."""

    def __init__(self, engine: Engine, **limits: Any) -> None:
        engine.conversation(**limits)  # A bad limit should fail here, not in the first run.
        self._engine, self._limits = engine, limits

    def get_toolset(self) -> FunctionToolset[Any]:
        async def load(ctx: RunContext[Any], /, **arguments: Any) -> ToolReturn[str]:
            loaded = await asyncio.to_thread(shared.load_skill, self._engine, arguments)
            if loaded.is_error:
                raise ToolFailed(loaded.text)
            return ToolReturn(loaded.text, metadata={NOTE_KEY: loaded.note}, tools=_deferred(ctx, loaded.tools))

        tool = Tool.from_schema(load, LOAD_SKILL.name, LOAD_SKILL.description, parameters(LOAD_SKILL), takes_ctx=True)
        return FunctionToolset([tool])

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        *earlier, request = messages
        said = [message["content"] for message in _history([request])]
        if not isinstance(request, ModelRequest) or not said or any(_notes([request])):
            return messages
        notes = list(_notes(post_compaction_window(messages)))
        history = list(_history(earlier))
        added = await asyncio.to_thread(
            shared.skills_for, self._engine, "\n".join(said), history, notes, **self._limits
        )
        if not added.text:
            return messages
        parts = [*request.parts, UserPromptPart([TextContent(added.text, metadata={NOTE_KEY: added.note})])]
        if tools := _deferred(ctx, added.tools):
            parts.append(ToolAvailabilityDeltaPart(tools_added=tools))
        return [*earlier, replace(request, parts=parts)]


def _deferred(ctx: RunContext[Any], keys: Set[str]) -> list[str]:
    """Those of the tools that the agent has and the model can't see yet."""
    return [name for name in ctx.tools if lookup_key(name) in keys and name not in ctx.available_tool_names]


def _history(messages: Sequence[ModelMessage]) -> Iterator[dict[str, str]]:
    """What the user and the model said, without what was added to it."""
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, TextPart):
            yield {"role": "assistant", "content": part.content}
        elif isinstance(part, UserPromptPart):
            for item in [part.content] if isinstance(part.content, str) else part.content:
                if isinstance(item, str) or (isinstance(item, TextContent) and not _note(item)):
                    yield {"role": "user", "content": item if isinstance(item, str) else item.content}


def _notes(messages: Sequence[ModelMessage]) -> Iterator[shared.Note]:
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolReturnPart) and (note := _note(part)):
            yield note
        elif isinstance(part, UserPromptPart) and not isinstance(part.content, str):
            yield from filter(None, (_note(item) for item in part.content if isinstance(item, TextContent)))


def _note(holder: TextContent | ToolReturnPart) -> shared.Note | None:
    return holder.metadata.get(NOTE_KEY) if isinstance(holder.metadata, dict) else None
