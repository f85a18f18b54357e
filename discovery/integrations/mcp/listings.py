"""What each server last offered, kept in the cache so that the hook can rank it without starting anything."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.folders import cache_dir
from discovery.integrations.files import remove_unused, write_whole
from discovery.integrations.mcp.config import ServerConfig


def save_listing(name: str, server: ServerConfig, capabilities: Sequence[CapabilityDescriptor]) -> None:
    """Keep a server's listing. A cache that can't be written costs only the hook's knowledge of it."""
    with suppress(OSError):
        path = _path(name, server)
        write_whole(path, msgspec.json.encode(capabilities))
        remove_unused(path.parent)


def saved_listings(servers: Mapping[str, ServerConfig]) -> list[CapabilityDescriptor]:
    """What these servers last offered, under today's rules. A server that left the config is never read."""
    capabilities = []
    for name, server in servers.items():
        with suppress(OSError, ValueError):
            listing = msgspec.json.decode(_path(name, server).read_bytes(), type=list[CapabilityDescriptor])
            capabilities += [item for item in listing if item.kind != "tool" or not server.denies(item.name)]
    return capabilities


def _path(name: str, server: ServerConfig) -> Path:
    identity = msgspec.json.encode([name, server.command, server.args, server.env, server.cwd, server.url])
    return cache_dir() / "listings" / f"{hashlib.sha256(identity).hexdigest()[:32]}.json"
