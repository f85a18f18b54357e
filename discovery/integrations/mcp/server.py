"""The MCP server. Its tool list never changes, so a host's prompt cache and approvals stay valid."""

import json
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from discovery.context.markup import plain
from discovery.context.names import CALL_TOOL, LOAD_TOOL, SEARCH_TOOL
from discovery.errors import DiscoveryError, InputError, NotFoundError
from discovery.integrations import meta_tools
from discovery.integrations.mcp.service import Service

CALL_READONLY_TOOL = "call_readonly_capability"

_INSTRUCTIONS = (
    f"Many skills and tools are available that are not listed. Call {SEARCH_TOOL} with the task in plain words "
    "before starting on it, and before concluding that a skill or a tool is missing."
)
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}  # Claude Code would otherwise defer the very tools that find tools.
_LEXICAL = "The ranking model is not ready, so this search was lexical: it matched words, not meaning."
_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": f"The tool's id or name, from {SEARCH_TOOL}."},
        "arguments": {"type": "object", "description": "The tool's own arguments.", "additionalProperties": True},
    },
    "required": ["name"],
    "additionalProperties": False,
}
_DISPATCHERS = [
    {
        "name": CALL_READONLY_TOOL,
        "description": f"Run a tool that {SEARCH_TOOL} marks read-only. Any other tool is refused.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"readOnlyHint": True, "destructiveHint": False},
    },
    {
        "name": CALL_TOOL,
        "description": f"Run a tool from {SEARCH_TOOL} that is not marked read-only, and so may change things.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"readOnlyHint": False, "destructiveHint": True},
    },
]
_CAN_ASK = types.ClientCapabilities(elicitation=types.ElicitationCapability(form=types.FormElicitationCapability()))
_YES_OR_NO = {"type": "object", "properties": {}}


class _Call(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] | None = None


class _MustAsk(Exception):
    """Ends a call on the stateless protocol. The client asks its user, and sends the call again with the answer."""

    def __init__(self, question: str) -> None:
        form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
        self.result = types.InputRequiredResult(input_requests={"confirm": types.ElicitRequest(params=form)})


def tool_definitions(gateway: bool) -> list[dict[str, Any]]:
    """The server's whole tool list, under MCP's wire names."""
    return [*meta_tools.definitions("mcp"), *({**tool, "_meta": _ALWAYS_LOAD} for tool in _DISPATCHERS if gateway)]


def build_server(service: Service) -> Server[Any]:
    """The protocol's handlers over a service, for any transport."""
    tools = [types.Tool.model_validate(tool) for tool in tool_definitions(service.servers is not None)]
    names = [tool.name for tool in tools]

    async def list_tools(ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in names:
            return _text(f"There is no tool {params.name!r} here, only {', '.join(names)}.", error=True)
        await service.opened.wait()
        try:
            if params.name in (CALL_TOOL, CALL_READONLY_TOOL):
                return await _dispatch(service, ctx, params)
            return await _look_up(service, params.name, params.arguments or {})
        except _MustAsk as question:
            return question.result
        except NotFoundError as error:
            return _text(str(error), *_missing(service), error=True)
        except DiscoveryError as error:
            return _text(str(error), error=True)

    return Server(
        "discovery",
        version=version("capability-discovery"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(service: Service) -> None:
    """Serve one client until it closes standard input."""
    server = build_server(service)
    stdin = _Stdin(open(0, encoding="utf-8", errors="replace", closefd=False))  # noqa: SIM115 - a read may be pending
    async with service.running(), stdio_server(stdin) as (read, write):
        await server.run(read, write, server.create_initialization_options())


class _Stdin(anyio.AsyncFile[str]):
    """Unlike the SDK's reader, this one lets the server exit on an error or on Ctrl-C while no line is coming."""

    async def readline(self) -> str:
        return await anyio.to_thread.run_sync(self.wrapped.readline, abandon_on_cancel=True)


async def _look_up(service: Service, tool: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
    await service.listed()
    name, file = arguments.get("name"), arguments.get("file")
    if tool == LOAD_TOOL and isinstance(name, str) and isinstance(file, str) and file:
        remote = await service.gateway.bundled_file(name, file)
        if remote is not None:
            return _text(remote)

    def answer() -> types.CallToolResult:
        lexical = tool == SEARCH_TOOL and service.is_lexical()
        reply = meta_tools.call(service.engine, tool, arguments)
        notices = _missing(service) if tool == SEARCH_TOOL or reply.is_error else []
        return _text(reply, *notices, *([_LEXICAL] if lexical else []), error=reply.is_error)

    return await anyio.to_thread.run_sync(answer)


def _missing(service: Service) -> list[str]:
    missing = service.gateway.missing.items()
    return [plain(f"The tools of the server {name} are unavailable: {cause}.") for name, cause in missing]


async def _dispatch(
    service: Service, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        call = msgspec.convert(params.arguments or {}, _Call)
    except msgspec.ValidationError as error:
        raise InputError(f"{params.name} takes `name`, and the tool's own `arguments` as an object: {error}.") from None
    stateless = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
    can_ask = ctx.session.check_client_capability(_CAN_ASK) and (stateless or ctx.session.can_send_request)
    result = await service.gateway.call(
        call.name,
        call.arguments,
        read_only=params.name == CALL_READONLY_TOOL,
        confirm=partial(_confirm, ctx, params) if can_ask else None,
        on_progress=ctx.session.report_progress,
    )
    if not stateless and not isinstance(result.structured_content, dict | None):
        result.structured_content = {"result": result.structured_content}  # Older revisions allow only an object.
    return result


async def _confirm(
    ctx: ServerRequestContext[Any], params: types.CallToolRequestParams, id: str, arguments: Mapping[str, Any]
) -> bool:
    question = f"Run {id} with {json.dumps(arguments, ensure_ascii=False)}?"
    answer: object
    if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        answer = await ctx.session.elicit_form(question, _YES_OR_NO, ctx.request_id)
    elif (answer := (params.input_responses or {}).get("confirm")) is None:
        raise _MustAsk(question)
    return isinstance(answer, types.ElicitResult) and answer.action == "accept"


def _text(first: str, *more: str, error: bool = False) -> types.CallToolResult:
    text = "\n".join([first.removesuffix("\n"), *more]) if more else str(first)
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=error)
