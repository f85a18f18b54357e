"""Keeps one server connected: starts it, follows its list changes, and restarts it when it dies."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import TypeVar

import anyio
from mcp import Client, MCPError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import ResourceListChangedNotification, ToolListChangedNotification

from discovery.capability import CapabilityDescriptor
from discovery.errors import DiscoveryError
from discovery.integrations.mcp.config import ServerConfig
from discovery.integrations.mcp.listings import save_listing
from discovery.integrations.mcp.offers import RemoteSkill, RemoteTool, list_skills, list_tools
from discovery.integrations.mcp.secrets import Secrets
from discovery.integrations.mcp.transports import open_transport

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

WAIT_SECONDS = 5.0
"""How long a first search, or a call, waits for a server that is starting."""
_LISTING_SECONDS = 120.0  # A first `npx` or `uvx` run downloads its server.
_RELIST_SECONDS = 300.0  # For servers that change without saying so.
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 60.0


class _Progress(IntEnum):
    """How far the latest connection got."""

    NONE = 0
    GREETED = 1
    SERVED = 2


class CallError(DiscoveryError):
    """A call was refused, or its server gave no result."""


class Upstream:
    """One server behind the gateway."""

    def __init__(
        self,
        name: str,
        config: ServerConfig,
        secrets: Secrets,
        provide: Callable[[Sequence[CapabilityDescriptor]], object],
    ) -> None:
        self.name = name
        self.config = config
        self.tools: dict[str, RemoteTool] = {}
        """By id, denied ones included."""
        self.skills: dict[str, RemoteSkill] = {}
        self.fault: str | None = "still starting"
        """Why it can't be called now, if it can't."""
        self.settled = asyncio.Event()
        """Set while it is either connected or known to be down."""
        self._secrets = secrets
        self._provide = provide
        self._provided: Sequence[CapabilityDescriptor] | None = None
        self._client: Client | None = None
        self._progress = _Progress.NONE
        self._connection = anyio.CancelScope()

    async def run(self) -> None:
        """Stay connected until cancelled. No fault of the server gets out of here."""
        delay = _FIRST_DELAY
        while True:
            started, self._progress = anyio.current_time(), _Progress.NONE
            fault = await self._attempt("auto")
            if self._progress < _Progress.GREETED:  # Some older servers exit on any first message but `initialize`.
                fault = await self._attempt("legacy")
            if self._progress == _Progress.SERVED:  # Its tools stay in the catalog unless the restart fails.
                logger.warning("%s is restarting: %s", self.name, fault)
                if anyio.current_time() - started > _LONGEST_DELAY:
                    delay = _FIRST_DELAY
            elif fault != self.fault:
                logger.warning("%s is unavailable: %s", self.name, fault)
                await self._publish([], [])
                self.fault = fault
                self.settled.set()
            await anyio.sleep(delay)
            delay = min(2 * delay, _LONGEST_DELAY)

    async def request(self, send: Callable[[Client], Awaitable[_T]]) -> _T:
        """Send a request within the server's time-out. It is sent again only if it can't have run."""
        with suppress(SessionNotFoundError):
            return await self._send(send)
        return await self._send(send)

    async def _send(self, send: Callable[[Client], Awaitable[_T]]) -> _T:
        if not self.settled.is_set():
            with anyio.move_on_after(WAIT_SECONDS):
                await self.settled.wait()
        if (client := self._client) is None:
            raise CallError(f"The server {self.name} is unavailable ({self.fault}), so nothing was run.")
        unknown = "The call may have run, so it was not sent again."
        try:
            with anyio.fail_after(self.config.timeout_seconds):
                return await send(client)
        except TimeoutError:
            raise CallError(f"{self.name} gave no answer in {self.config.timeout_seconds:g} s. {unknown}") from None
        except ConnectionClosedError:
            raise CallError(f"The connection to {self.name} was lost. {unknown}") from None
        except SessionNotFoundError:
            if client is self._client:
                self._disconnect()
            raise

    async def _attempt(self, mode: str) -> str:
        """Connect, serve for as long as the connection lasts, and say what ended it."""
        try:
            await self._serve(mode)
        except Exception as error:
            return self._secrets.scrub(_cause(error))
        return "the connection ended" if self._progress else "it exited before the handshake"

    async def _serve(self, mode: str) -> None:
        changed = asyncio.Event()

        async def on_message(message: object) -> None:
            if isinstance(message, ToolListChangedNotification | ResourceListChangedNotification):
                changed.set()

        with anyio.fail_after(_LISTING_SECONDS) as startup, anyio.CancelScope() as connection:
            self._connection = connection
            client = Client(
                open_transport(self.name, self.config, on_end=self._disconnect),
                mode=mode,
                message_handler=on_message,
                extensions=[SkillsClientExtension()],
                cache=None,
                validate_tool_results=False,
            )
            async with client, anyio.create_task_group() as group:
                self._progress = _Progress.GREETED
                await self._list(client)
                startup.deadline = math.inf
                self._client, self.fault, self._progress = client, None, _Progress.SERVED
                self.settled.set()
                try:
                    group.start_soon(_subscribe, client, changed)
                    await self._follow(client, changed)
                finally:
                    self._disconnect()

    def _disconnect(self) -> None:
        if self._client:
            self._client, self.fault = None, "restarting"
            self.settled.clear()
        self._connection.cancel()

    async def _follow(self, client: Client, changed: asyncio.Event) -> None:
        while True:
            with anyio.move_on_after(_RELIST_SECONDS):
                await changed.wait()
            changed.clear()
            try:
                with anyio.fail_after(_LISTING_SECONDS):
                    await self._list(client)
            except (ConnectionClosedError, SessionNotFoundError):
                raise
            except (MCPError, TimeoutError, ValueError) as error:  # Calls in flight may yet succeed.
                logger.warning("%s could not list its tools again: %s", self.name, _cause(error))
            await anyio.sleep(_FIRST_DELAY)  # A burst of changes costs one listing.

    async def _list(self, client: Client) -> None:
        tools = await list_tools(client, self.name, self._secrets)
        if not self.tools:
            for rule in self.config.idle_rules([tool.definition.name for tool in tools]):
                logger.warning("%s: the rule %r matches none of its tools", self.name, rule)
        await self._publish(tools, await list_skills(client, self.name, self._secrets, list(self.skills.values())))

    async def _publish(self, tools: Sequence[RemoteTool], skills: Sequence[RemoteSkill]) -> None:
        self.tools = {tool.capability.id: tool for tool in tools}
        self.skills = {skill.capability.id: skill for skill in skills}
        offered = [tool.capability for tool in tools if not self.config.denies(tool.definition.name)]
        offered += [skill.capability for skill in skills]
        if offered != self._provided:
            await anyio.to_thread.run_sync(save_listing, self.name, self.config, offered)
            await anyio.to_thread.run_sync(self._provide, offered, abandon_on_cancel=True)
            self._provided = offered


async def _subscribe(client: Client, changed: asyncio.Event) -> None:
    """Ask a server on the stateless protocol for its list changes. Older ones send them unasked."""
    offers = client.server_capabilities
    tools = bool(offers.tools and offers.tools.list_changed)
    resources = bool(offers.resources and offers.resources.list_changed)
    with suppress(ListenNotSupportedError, MCPError):
        while tools or resources:
            with suppress(SubscriptionLost):
                async with client.listen(tools_list_changed=tools, resources_list_changed=resources) as events:
                    changed.set()  # Changes from before the subscription are not replayed.
                    async for _ in events:
                        changed.set()
            await anyio.sleep(1)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no listing in {_LISTING_SECONDS:g} s"
    return str(error).partition("\n")[0] or type(error).__name__
