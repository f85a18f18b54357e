"""What the hook remembers about one of the host's sessions, between its processes."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
import xxhash

from discovery.folders import cache_dir
from discovery.integrations.files import remove_unused, write_whole


class Session(msgspec.Struct, kw_only=True):
    """The state of one agent in a session. A subagent has its own, because it has its own context."""

    version: Literal[1] = 1
    conversation: dict[str, Any] | None = None
    globs: dict[str, tuple[str, ...]] | None = None
    """By skill id, the patterns that could still trip the path gate. They spare most tool calls the engine."""


class SessionFile:
    """Where a `Session` is kept. An event without a session id is remembered nowhere."""

    def __init__(self, session_id: str | None, agent_id: str | None) -> None:
        self._folder = cache_dir() / "sessions"
        self._prefix = session_id and _hash(session_id)
        self._path = self._folder / f"{self._prefix}-{_hash(agent_id or '')}.json"

    def read(self) -> Session:
        """The saved state. A missing or damaged one is a fresh start, which costs only some repeated text."""
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._path.read_bytes(), type=Session)
        return Session()

    def write(self, session: Session) -> None:
        """Save the state, privately. A new session also clears out those that were left long ago."""
        if not self._prefix:
            return
        if not self._path.exists():
            remove_unused(self._folder)
        write_whole(self._path, msgspec.json.encode(session))

    def forget(self) -> None:
        """Drop the state of the session and of its subagents."""
        for path in self._folder.glob(f"{self._prefix}-*.json"):
            path.unlink(missing_ok=True)


def _hash(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="replace"))
