"""What a running server answers from: an engine that opens in the background, and the gateway if there is one."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from discovery.engine import Engine
from discovery.integrations.mcp.config import ServerConfig
from discovery.integrations.mcp.gateway import Gateway


class Service:
    """Lets a transport answer its handshake before any skill has been read or any model loaded."""

    engine: Engine
    gateway: Gateway

    def __init__(self, open_engine: Callable[[], Engine], servers: Mapping[str, ServerConfig] | None = None) -> None:
        """With `servers`, even none, it is a gateway."""
        self.servers = servers
        self.opened = asyncio.Event()
        """Set once `engine` and `gateway` exist."""
        self._open_engine = open_engine

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Open the engine, watch its files and start the servers, all in the background."""
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._run)
                yield
                group.cancel_scope.cancel()
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def listed(self) -> None:
        """Wait for the catalog and, on the first search, for the servers' listings."""
        await self.opened.wait()
        await self.gateway.listed()

    def is_lexical(self) -> bool:
        """Whether the model is not ready. This can load it, so keep it off the event loop."""
        return not self.engine.ready

    async def _run(self) -> None:
        self.engine = await anyio.to_thread.run_sync(self._open_engine, abandon_on_cancel=True)
        self.gateway = Gateway(self.engine, self.servers or {})
        async with AsyncExitStack() as stack:
            stack.enter_context(self.engine.watch())
            await stack.enter_async_context(self.gateway.running())
            self.opened.set()
            await anyio.sleep_forever()
