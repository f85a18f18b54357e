"""The HTTP server: MCP at `/mcp`, and plain JSON for agents in other languages."""

import hmac
import ipaddress
import socket
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import anyio
import msgspec
import uvicorn
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from discovery.context.names import find
from discovery.engine import Engine
from discovery.errors import DiscoveryError, InputError, NotFoundError
from discovery.integrations.mcp.server import build_server
from discovery.integrations.mcp.service import Service
from discovery.limits import MAX_REQUEST_CHARACTERS

MAX_BODY_BYTES = 8 * MAX_REQUEST_CHARACTERS  # JSON can spend six bytes on a character, and state travels too.
_VIEWS_KEPT = 128


class View(msgspec.Struct, forbid_unknown_fields=True):
    """The arguments of `Engine.view`."""

    allow: list[str] | None = None
    deny: list[str] | None = None
    environment: dict[str, str] | None = None
    namespace: str | None = None


class _Body(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    view: View | None = None
    state: dict[str, Any] | str | None = None


class DiscoverBody(_Body):
    """The body of `POST /discover`."""

    query: str
    budget: int | None = None
    history: list[dict[str, Any]] | None = None
    kind: str | None = None
    category: str | None = None
    used: list[str] = []
    native: str | None = None


class LoadBody(_Body):
    """The body of `POST /load`."""

    name: str
    section: str | None = None
    file: str | None = None


_B = TypeVar("_B", bound=_Body)


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Open the server's socket. Any address but loopback needs a token."""
    if not token and not _is_loopback(host):
        raise InputError(f"Serving on {host} needs a bearer token. Set DISCOVERY_TOKEN, or leave out --host.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Can't listen on {host} port {port}: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer waits 40 ms for an ACK.
    return listener


async def serve_http(service: Service, listener: socket.socket, token: str | None) -> None:
    """Serve until interrupted."""
    app = build_app(service, token, loopback=_is_loopback(listener.getsockname()[0]))
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
    async with service.running():
        await uvicorn.Server(config).serve([listener])


def build_app(service: Service, token: str | None, *, loopback: bool) -> ASGIApp:
    """Every route, behind one guard."""

    async def discover(engine: Engine, body: DiscoverBody) -> dict[str, Any]:
        return await anyio.to_thread.run_sync(_discover, engine, body) | {"missing": service.gateway.missing}

    async def load(engine: Engine, body: LoadBody) -> dict[str, Any]:
        id = find(engine.catalog, body.name)
        chat = engine.conversation(body.state)
        text = await service.gateway.bundled_file(id, body.file) if body.file else None
        if text is None:
            text = await anyio.to_thread.run_sync(chat.load, id, body.section, body.file)
        return {"id": id, "text": text, "state": msgspec.Raw(chat.to_json())}

    async def health(request: Request) -> Response:
        if not service.opened.is_set():
            return _json({"status": "starting"}, 503)
        lexical, missing = await anyio.to_thread.run_sync(service.is_lexical), service.gateway.missing
        return _json(
            {"status": "ok", "capabilities": len(service.engine.catalog), "lexical": lexical, "missing": missing}
        )

    servers = (service.servers or {}).values()
    app = build_server(service).streamable_http_app(
        # Replicas share nothing, unless a client of an older revision needs a session to be asked for confirmation.
        stateless_http=not any(server.confirm for server in servers),
        json_response=not servers,
        max_request_body_size=MAX_BODY_BYTES,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # The guard does it.
        custom_starlette_routes=[
            _post("/discover", service, DiscoverBody, discover),
            _post("/load", service, LoadBody, load),
            Route("/health", health),
        ],
    )
    limited = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else _refusal(Headers(scope=scope), token, loopback)
        await (refusal or limited)(scope, receive, send)

    return guarded


def _refusal(headers: Headers, token: str | None, loopback: bool) -> Response | None:
    """A web page must not reach a local server, whether directly or through a name that it points at loopback."""
    host, origin = headers.get("host", ""), headers.get("origin")
    if loopback and not _names_loopback(f"//{host}"):
        return _json({"error": "The Host header must name a loopback address."}, 421)
    if origin is not None and not (_names_loopback(origin) if loopback else origin.partition("://")[2] == host):
        return _json({"error": "Requests from this Origin are not accepted."}, 403)
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
        return _json({"error": "Send the header `Authorization: Bearer TOKEN`."}, 401, {"WWW-Authenticate": "Bearer"})
    return None


def _post(path: str, service: Service, shape: type[_B], answer: Callable[[Engine, _B], Awaitable[object]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            body = msgspec.json.decode(await request.body(), type=shape)
        except (ValueError, RecursionError) as error:
            return _json({"error": f"Bad request body: {error}."}, 400)
        await service.listed()
        try:
            engine = _view(service.engine, msgspec.json.encode(body.view)) if body.view else service.engine
            return _json(await answer(engine, body))
        except DiscoveryError as error:
            status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
            return _json({"error": str(error)}, status)

    return Route(path, endpoint, methods=["POST"])


@lru_cache(_VIEWS_KEPT)
def _view(engine: Engine, arguments: bytes) -> Engine:
    """A new view filters the whole catalog, so those in use are kept."""
    return engine.view(**msgspec.json.decode(arguments))


def _discover(engine: Engine, body: DiscoverBody) -> dict[str, Any]:
    chat = engine.conversation(body.state, budget=body.budget, native=body.native)
    for id in body.used:
        chat.used(id)
    result = chat.discover(body.query, history=body.history, kind=body.kind, category=body.category)
    tools = {"tools": result.tools(body.native)} if body.native else {}
    return {**result.to_dict(), **tools, "lexical": result.lexical, "state": msgspec.Raw(chat.to_json())}


def _json(data: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(data), status, headers, media_type="application/json")


def _names_loopback(url: str) -> bool:
    try:
        return _is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
