"""What is the same for every host: registering the hook and the server, moving servers, and undoing it all."""

import json
import os
import re
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import UNSET, ValidationError

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError
from discovery.folders import data_dir
from discovery.integrations.hosts.settings import Settings
from discovery.integrations.mcp.config import is_our_server, parse_servers
from discovery.integrations.mcp.secrets import is_credential_name

SERVER_NAME = "discovery"

# -P keeps the working folder off the import path, so that a repository can't replace this package with its own.
_PROGRAM = (sys.executable, "-P", "-m", "discovery")
_OUR_HOOK = re.compile(r"(^|[\s/\\])discovery(\.exe)?['\"]? hook(\s|$)")
_EVENTS = {"UserPromptSubmit": {}, "PreToolUse": {}, "SessionStart": {"matcher": "compact|clear"}}
_HOOK_TIMEOUT_SECONDS = 10


class StaysDirect(Exception):
    """Why a server can't go behind the gateway."""


class Host(ABC):
    """One host's user-level settings, with changes that are not saved yet."""

    name: ClassVar[str]
    servers_key: ClassVar[str]
    skills_offer: ClassVar[str]
    """The question that offers to shorten its skill list."""
    next_step: ClassVar[str]
    hooks_file: Path
    servers_file: Path
    skill_folders: Sequence[Path]

    def __init__(self) -> None:
        folder = data_dir().absolute() / "hosts" / self.name
        self.gateway_file = folder / "servers.json"
        self.settings = Settings(folder / "install.json")

    @abstractmethod
    def switched_off(self) -> list[str]:
        """The names of the skills that the user keeps from the model in this host."""

    @abstractmethod
    def listed(self, skills: Sequence[CapabilityDescriptor]) -> list[CapabilityDescriptor]:
        """Those of its own skills whose descriptions the host still lists."""

    @abstractmethod
    def shorten(self, skills: Sequence[CapabilityDescriptor]) -> None:
        """Stop the host from listing these skills' descriptions."""

    @abstractmethod
    def _direct(self) -> dict[str, Any]:
        """The servers that the host connects to itself, in its own format."""

    @abstractmethod
    def _translate(self, name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
        """The gateway's entry for one of the host's servers. Raises `StaysDirect`."""

    @abstractmethod
    def _disconnect(self, name: str) -> None:
        """Stop the host from connecting to a server itself."""

    @abstractmethod
    def _server_entry(self, command: Sequence[str], behind: Mapping[str, Any]) -> dict[str, Any]:
        """The host's entry for our server, given the servers behind it."""

    def own_skills(self, capabilities: Sequence[CapabilityDescriptor]) -> list[CapabilityDescriptor]:
        """The skills that are in the host's user-level folders, whether directly or through a link."""
        files = {file.resolve() for folder in self.skill_folders for file in folder.glob("*/SKILL.md")}
        return [item for item in capabilities if item.path and Path(item.path).resolve() in files]

    def movable(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The gateway's entries for the servers that can move behind it, and why each of the others can't."""
        entries, reasons = {}, {}
        for name, entry in self._direct().items():
            if name == SERVER_NAME or not isinstance(entry, dict) or is_our_server(entry):
                continue
            try:
                moved = self._translate(name, entry)
                if not parse_servers({name: moved}):
                    raise StaysDirect("it is switched off")
                if "url" in moved and not any(map(is_credential_name, moved.get("headers", ()))):
                    raise StaysDirect("it has no credential header, so it may sign in with OAuth")
                entries[name] = moved
            except (StaysDirect, InputError, ValidationError) as reason:
                reasons[name] = str(reason).removesuffix(".")
        return entries, reasons

    def move(self, entries: Mapping[str, Any]) -> None:
        """Put servers behind the gateway."""
        for name, entry in entries.items():
            self.settings.set(self.gateway_file, ("mcpServers", name), entry)
            self._disconnect(name)

    def register(self, options: Sequence[str]) -> None:
        """Add the hook and the server, or bring them up to date. Both get the catalog's `options`."""
        taken = self.settings[self.servers_file].get((self.servers_key, SERVER_NAME), None)
        if taken and not is_our_server(taken):
            raise InputError(f"{self.servers_file} has another server called {SERVER_NAME!r}. Rename it first.")
        behind = self.settings[self.gateway_file].table("mcpServers")
        options = [*options, *(f"--deny={name}" for name in self.switched_off())]
        options += ["--mcp-config", str(self.gateway_file)] if behind else []
        words = [*_PROGRAM, "hook", *options]
        command = shlex.join(words if os.name == "posix" else [word.replace("\\", "/") for word in words])
        handler = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
        for event, match in _EVENTS.items():
            group, groups = {**match, "hooks": [handler]}, self._groups(event)
            if group not in groups:
                if self.settings[self.hooks_file].get(("hooks", event)) is UNSET:
                    self.settings.set(self.hooks_file, ("hooks", event), [])
                self.settings[self.hooks_file].put(("hooks", event), [*_without_ours(groups), group])
        entry = self._server_entry([*_PROGRAM, "serve", *options], behind)
        self.settings.set(self.servers_file, (self.servers_key, SERVER_NAME), entry)

    def remove(self) -> None:
        """Undo every install. The hook and the server go even if they were edited or added by hand."""
        for event in _EVENTS:
            groups = self._groups(event)
            if groups != (others := list(_without_ours(groups))):
                self.settings[self.hooks_file].put(("hooks", event), others)
        servers, keys = self.settings[self.servers_file], (self.servers_key, SERVER_NAME)
        if is_our_server(servers.get(keys, {})):
            servers.put(keys, UNSET)
        self.settings.undo()

    def describe(self) -> Iterator[str]:
        """The unsaved changes, in lines for people. Other servers' settings may be secret, and are not shown."""
        for path, file in self.settings.files.items():
            if changes := file.changes():
                yield str(path)
            for keys, before, after in changes:
                label = ".".join(keys)
                if keys[0] == "hooks" and len(keys) == 2:
                    old, new = before or [], after or []
                    yield from (f"  - {label}: {_commands(group)}" for group in old if group not in new)
                    yield from (f"  + {label}: {_commands(group)}" for group in new if group not in old)
                elif after is UNSET:
                    yield f"  - {label}"
                elif isinstance(after, dict) and not is_our_server(after):
                    yield f"  + {label}"
                else:
                    yield f"  + {label} = {json.dumps(after, ensure_ascii=False)}"

    def _groups(self, event: str) -> list[Any]:
        return self.settings[self.hooks_file].typed(("hooks", event), list[dict[str, Any]], [])


def refuse_unknown(entry: Mapping[str, Any], known: set[str]) -> None:
    """A server stays direct if the gateway would drop one of its settings."""
    if "oauth" in entry or "scopes" in entry:
        raise StaysDirect("it signs in with OAuth")
    if unknown := sorted(entry.keys() - known):
        raise StaysDirect(f"the gateway has no setting like `{unknown[0]}`")


def _commands(group: Mapping[str, Any]) -> str:
    return "; ".join(str(handler.get("command")) for handler in group["hooks"])


def _without_ours(groups: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for group in groups:
        handlers = group.get("hooks") or []
        others = [h for h in handlers if not (isinstance(h, dict) and _OUR_HOOK.search(str(h.get("command"))))]
        if len(others) == len(handlers):
            yield group
        elif others:
            yield {**group, "hooks": others}
