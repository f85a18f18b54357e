"""LangChain: a retriever for `ToolSearchMiddleware`, and a middleware that brings skills."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from discovery.context.definitions import parameters
from discovery.integrations.frameworks import shared
from discovery.integrations.frameworks.shared import LOAD_SKILL, NOTE_KEY

with shared.needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState
    from langchain.agents.middleware.tool_search import SearchHit
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
    from langchain_core.tools import BaseTool, StructuredTool, ToolException

if TYPE_CHECKING:
    from discovery.engine import Engine


class Retriever:
    """Ranks the searchable tools as `engine` would, and returns those that are needed, up to `k`."""

    def __init__(self, engine: Engine, *, k: int = 10) -> None:
        self._finder, self.k = shared.ToolFinder(engine), k

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any = None) -> list[SearchHit]:
        """The tools that `query` needs, best first."""
        by_name = {tool.name: tool for tool in tools}
        offered = [
            shared.Offered(t.name, t.description, json.dumps({"properties": t.args}, default=str)) for t in tools
        ]
        return [SearchHit(by_name[name], score) for name, score in self._finder.find([query], offered, self.k).items()]


class SkillsMiddleware(AgentMiddleware[Any, Any]):
    """Adds the skills that each prompt needs, once, and a `load_skill` tool. `limits` are those of a conversation."""

    def __init__(self, engine: Engine, **limits: Any) -> None:
        engine.conversation(**limits)  # A bad limit should fail here, not in the first run.
        self._engine, self._limits = engine, limits
        self.tools = [
            StructuredTool(
                name=LOAD_SKILL.name,
                description=LOAD_SKILL.description,
                args_schema=parameters(LOAD_SKILL),
                func=self._load,
                response_format="content_and_artifact",
                handle_tool_error=True,
            )
        ]

    def before_agent(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        messages = state["messages"]
        if not messages or not isinstance(messages[-1], HumanMessage) or _note(messages[-1]):
            return None
        history = [
            {"role": "user" if isinstance(message, HumanMessage) else "assistant", "content": str(message.text)}
            for message in messages[:-1]
            if isinstance(message, HumanMessage | AIMessage) and message.text and not _note(message)
        ]
        notes = filter(None, map(_note, messages))
        added = shared.skills_for(self._engine, str(messages[-1].text), history, notes, **self._limits)
        if not added.text:
            return None
        return {"messages": [HumanMessage(added.text, response_metadata={NOTE_KEY: added.note})]}

    async def abefore_agent(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def _load(self, /, **arguments: Any) -> tuple[str, dict[str, shared.Note]]:
        loaded = shared.load_skill(self._engine, arguments)
        if loaded.is_error:
            raise ToolException(loaded.text)
        return loaded.text, {NOTE_KEY: loaded.note}


def _note(message: BaseMessage) -> shared.Note | None:
    holder = getattr(message, "artifact", None) or message.response_metadata
    return holder.get(NOTE_KEY) if isinstance(holder, dict) else None
