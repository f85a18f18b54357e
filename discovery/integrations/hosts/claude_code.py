"""Claude Code's settings."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import UNSET

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError
from discovery.integrations.hosts.host import Host, StaysDirect, refuse_unknown
from discovery.integrations.hosts.settings import SettingsFile

_RULE_SERVER = re.compile(r"mcp__([\w*-]+?)(?:__|$|\"|\|)")


class ClaudeCode(Host):
    """Hooks and skills are in `~/.claude/settings.json`, and servers in `~/.claude.json`."""

    name = "claude-code"
    servers_key = "mcpServers"
    skills_offer = "List {skills} by name only? The hook supplies the rest when a prompt needs it."
    next_step = "Restart Claude Code."

    def __init__(self) -> None:
        super().__init__()
        custom = os.environ.get("CLAUDE_CONFIG_DIR")
        folder = Path(custom).absolute() if custom else Path.home() / ".claude"
        self.hooks_file = folder / "settings.json"
        self.servers_file = (folder if custom else Path.home()) / ".claude.json"
        self.skill_folders = [folder / "skills"]

    def switched_off(self) -> list[str]:
        return [name for name, mode in self._overrides().items() if mode in ("off", "user-invocable-only")]

    def listed(self, skills: Sequence[CapabilityDescriptor]) -> list[CapabilityDescriptor]:
        overrides = self._overrides()
        return [skill for skill in skills if skill.name not in overrides]

    def shorten(self, skills: Sequence[CapabilityDescriptor]) -> None:
        for skill in skills:
            self.settings.set(self.hooks_file, ("skillOverrides", skill.name), "name-only")

    def _overrides(self) -> dict[str, Any]:
        return self.settings[self.hooks_file].table("skillOverrides")

    def _direct(self) -> dict[str, Any]:
        return self.settings[self.servers_file].table(self.servers_key)

    def _translate(self, name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
        refuse_unknown(entry, {"type", "command", "args", "env", "url", "headers"})
        if any(fnmatchcase(re.sub(r"[^\w-]", "_", name), pattern) for pattern in self._guarded):
            raise StaysDirect("a permission rule, a hook or a project's switch names it, and would stop applying")
        return {**entry, "inheritEnv": True} if "command" in entry else dict(entry)

    def _disconnect(self, name: str) -> None:
        self.settings.set(self.servers_file, (self.servers_key, name), UNSET)

    def _server_entry(self, command: Sequence[str], behind: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": "stdio", "command": command[0], "args": list(command[1:])}

    @cached_property
    def _guarded(self) -> set[str]:
        """Patterns for the servers that the user restricts, at user level or in any project that the host knows."""
        projects = self.settings[self.servers_file].typed(("projects",), dict[str, dict[str, Any]], {})
        files = [self.hooks_file]
        files += [Path(root, ".claude", name) for root in projects for name in ("settings.json", "settings.local.json")]
        switched = [name for project in projects.values() for name in project.get("disabledMcpServers") or ()]
        return {re.sub(r"[^\w-]", "_", name) for name in switched} | {name for file in files for name in _ruled(file)}


def _ruled(path: Path) -> Iterator[str]:
    with suppress(InputError, OSError):
        file = SettingsFile(path)
        rules = [file.get(keys, None) for keys in (("permissions", "deny"), ("permissions", "ask"), ("hooks",))]
        yield from _RULE_SERVER.findall(json.dumps(rules).replace(".*", "*"))
