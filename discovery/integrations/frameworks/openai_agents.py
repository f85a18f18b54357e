"""OpenAI Agents SDK: the meta-tools as function tools. Its runner refuses a client-run tool search."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from discovery.capability import CapabilityDescriptor
from discovery.context.definitions import parameters
from discovery.errors import DiscoveryError
from discovery.integrations import meta_tools
from discovery.integrations.frameworks.shared import needs_extra

with needs_extra("openai-agents"):
    from agents import FunctionTool
    from agents.tool_context import ToolContext

if TYPE_CHECKING:
    from discovery.context.conversation import Conversation
    from discovery.engine import Engine

Runner = Callable[[CapabilityDescriptor, dict[str, Any]], Any]


def function_tools(
    engine: Engine, run: Runner | None = None, *, chat: Conversation | None = None
) -> list[FunctionTool]:
    """`discover_capabilities` and `load_capability`.

    With `run(tool, arguments)`, which may be async, there is also `call_capability`. It passes the model's calls of
    the catalog's tools to `run`, which decides whether each is allowed.

    With `chat`, the tools are for that one conversation, and repeat nothing in it.
    """

    async def answer(context: ToolContext[Any], arguments: str) -> str:
        return str(await meta_tools.acall(engine, context.tool_name, arguments, chat))

    async def dispatch(context: ToolContext[Any], arguments: str) -> Any:
        assert run is not None
        try:
            tool, values = meta_tools.target(engine, meta_tools.CALL.name, arguments)
        except DiscoveryError as error:
            return str(meta_tools.Reply.error(error))
        output = await asyncio.to_thread(run, tool, values)
        return await output if inspect.isawaitable(output) else output

    tools = [_function(meta_tools.SEARCH, answer), _function(meta_tools.LOAD, answer)]
    return [*tools, _function(meta_tools.CALL, dispatch)] if run else tools


def _function(tool: CapabilityDescriptor, invoke: Callable[[ToolContext[Any], str], Awaitable[Any]]) -> FunctionTool:
    return FunctionTool(tool.name, tool.description, parameters(tool), invoke, strict_json_schema=False)
