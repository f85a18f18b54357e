"""Puts other MCP servers' tools and skills in an engine's catalog, and calls them under the config's rules."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import MCPError
from mcp.shared.dispatcher import ProgressFnT
from mcp.types import SERVER_INFO_META_KEY, CallToolResult

from discovery.context.markup import plain
from discovery.context.names import find, find_tool
from discovery.engine import Engine
from discovery.errors import DiscoveryError, NotFoundError
from discovery.integrations.arguments import faults
from discovery.integrations.mcp.config import ServerConfig, read_servers
from discovery.integrations.mcp.offers import RemoteTool, read_skill_file
from discovery.integrations.mcp.secrets import Secrets
from discovery.integrations.mcp.upstream import WAIT_SECONDS, CallError, Upstream

__all__ = ["BlockingGateway", "CallError", "Gateway", "aconnect", "connect"]

Confirm = Callable[[str, Mapping[str, Any]], Awaitable[bool]]
"""Asks the user whether the tool with this id may run with these arguments."""


class Gateway:
    """The servers of one config, each kept connected on its own."""

    def __init__(self, engine: Engine, servers: Mapping[str, ServerConfig]) -> None:
        self._engine = engine
        self._secrets = Secrets(servers.values())
        self._upstreams = [
            Upstream(name, server, self._secrets, partial(engine.provide, f"mcp:{name}"))
            for name, server in servers.items()
        ]
        self._deadline: float | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Gateway"]:
        """Start every server without waiting for any, and stop them all on the way out."""
        with self._secrets.kept_from_logs():
            try:
                async with anyio.create_task_group() as group:
                    for upstream in self._upstreams:
                        group.start_soon(upstream.run)
                    yield self
                    group.cancel_scope.cancel()
            except BaseExceptionGroup as errors:  # Upstreams don't raise, so this is the caller's own error.
                raise errors.exceptions[0] from None

    @property
    def missing(self) -> dict[str, str]:
        """The servers that can't be called now, each with the cause."""
        return {upstream.name: upstream.fault for upstream in self._upstreams if upstream.fault}

    async def listed(self, seconds: float | None = None) -> None:
        """Wait for the servers' first listings. Only the first caller starts the clock."""
        if self._deadline is None:
            self._deadline = anyio.current_time() + (WAIT_SECONDS if seconds is None else seconds)
        with anyio.CancelScope(deadline=self._deadline):
            for upstream in self._upstreams:
                await upstream.settled.wait()

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
        confirm: Confirm | None = None,
        on_progress: ProgressFnT | None = None,
    ) -> CallToolResult:
        """Call a tool by id or name, and return its server's whole result, which may itself report an error.

        Raises:
            NotFoundError: No single tool has that name.
            CallError: A rule, `read_only` or the tool's schema refuses the call, or the server gave no result.
        """
        upstream, tool = await self._find(name)
        id, remote_name, arguments = tool.capability.id, tool.definition.name, dict(arguments or {})
        if read_only and not tool.read_only:
            raise CallError(f"{id} is not marked read-only, so nothing was run. Use call_capability.")
        if wrong := faults(tool.definition.input_schema, arguments):
            raise CallError(self._secrets.hide(f"Bad arguments for {id}, so nothing was run. {'; '.join(wrong)}"))
        if upstream.config.confirms(remote_name):
            if confirm is None:
                raise CallError(f"{id} needs the user's confirmation, and this client can't ask. Nothing was run.")
            if not await confirm(id, arguments):
                raise CallError(f"The user declined {id}, so nothing was run.")

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if on_progress:
                await on_progress(progress, total, self._secrets.hide(message))

        with self._faults_of(upstream):
            result = await upstream.request(
                lambda client: client.call_tool(
                    remote_name, arguments, progress_callback=report if on_progress else None
                )
            )
        whole = result.model_dump(by_alias=True, exclude_unset=True)
        (whole.get("_meta") or {}).pop(SERVER_INFO_META_KEY, None)
        return CallToolResult.model_validate(self._secrets.hide(whole))

    async def bundled_file(self, name: str, file: str) -> str | None:
        """A file of a skill that one of the servers offers, escaped for the model. None for any other."""
        id = find(self._engine.catalog, name)
        for upstream in self._upstreams:
            if skill := upstream.skills.get(id):
                with self._faults_of(upstream):
                    text = await upstream.request(partial(read_skill_file, entry=skill.entry, path=file))
                return plain(self._secrets.hide(text))
        return None

    async def _find(self, name: str) -> tuple[Upstream, RemoteTool]:
        with suppress(DiscoveryError):
            upstream, tool = self._look_up(name)
            if name != tool.definition.name:  # A bare name may yet turn out to mean two tools.
                return upstream, tool
        await self.listed()
        return self._look_up(name)

    def _look_up(self, name: str) -> tuple[Upstream, RemoteTool]:
        try:
            id = find_tool(self._engine.catalog, name)
        except NotFoundError:
            for upstream in self._upstreams:  # A denied tool is not in the catalog.
                for id, tool in upstream.tools.items():
                    own = tool.definition.name
                    if name in (id, own, f"{upstream.name}__{own}") and upstream.config.denies(own):
                        raise CallError(f"The user's rules deny {id}, so nothing was run.") from None
            raise
        for upstream in self._upstreams:
            if (found := upstream.tools.get(id)) and not upstream.config.denies(found.definition.name):
                return upstream, found
        raise CallError(f"{id} is not a tool of a connected server, so it can't be called here.")

    @contextmanager
    def _faults_of(self, upstream: Upstream) -> Iterator[None]:
        try:
            yield
        except MCPError as error:
            detail = f" {error.data}" if error.data else ""
            raise CallError(self._secrets.hide(f"{upstream.name} answered: {error}{detail}")) from None
        except (ValueError, RuntimeError) as error:
            cause = self._secrets.scrub(str(error).partition("\n")[0])
            raise CallError(f"{upstream.name} gave no usable result: {cause}") from None


@dataclass(frozen=True)
class BlockingGateway:
    """A gateway for code that is not async."""

    _portal: BlockingPortal
    _gateway: Gateway

    @property
    def missing(self) -> dict[str, str]:
        """The servers that can't be called now, each with the cause."""
        return self._gateway.missing

    def call(self, name: str, arguments: Mapping[str, Any] | None = None, *, read_only: bool = False) -> CallToolResult:
        """See `Gateway.call`. A tool under a `confirm` rule is refused."""
        return self._portal.call(partial(self._gateway.call, name, arguments, read_only=read_only))


@asynccontextmanager
async def aconnect(
    engine: Engine, config: str | os.PathLike[str] | Mapping[str, ServerConfig], *, wait: float = WAIT_SECONDS
) -> AsyncIterator[Gateway]:
    """Keep the servers of an `mcpServers` file in the engine's catalog, after up to `wait` seconds for listings."""
    servers = config if isinstance(config, Mapping) else read_servers(config)
    try:
        async with Gateway(engine, servers).running() as gateway:
            await gateway.listed(wait)
            yield gateway
    finally:
        for name in servers:
            engine.provide(f"mcp:{name}", [])


@contextmanager
def connect(
    engine: Engine, config: str | os.PathLike[str] | Mapping[str, ServerConfig], *, wait: float = WAIT_SECONDS
) -> Iterator[BlockingGateway]:
    """`aconnect`, with the connections on a thread of their own."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(aconnect(engine, config, wait=wait)) as gateway,
    ):
        yield BlockingGateway(portal, gateway)
