"""Codex's settings."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.integrations.hosts.host import Host, StaysDirect, refuse_unknown
from discovery.integrations.mcp.config import VARIABLE, parse_servers

_RENAMED = {
    "command": "command",
    "args": "args",
    "env": "env",
    "cwd": "cwd",
    "url": "url",
    "http_headers": "headers",
    "enabled_tools": "allow",
    "disabled_tools": "deny",
    "tool_timeout_sec": "timeoutSeconds",
}
_NOT_NEEDED = {"enabled", "startup_timeout_sec", "startup_timeout_ms"}
# Codex gives a server only the variables that its entry lists, and the hook and the server must share their folders.
_FOLDER_VARIABLES = ("DISCOVERY_CACHE_DIR", "DISCOVERY_DATA_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "HF_HOME")
_LISTS_SKILLS = ("skills", "include_instructions")
_TIMEOUT_MARGIN_SECONDS = 15


class _SkillRule(msgspec.Struct):
    name: str = ""
    path: str = ""
    enabled: bool = True


class _FromEnvironment(msgspec.Struct):
    """The settings with which Codex hands a server some of its own variables."""

    env_vars: list[str] = []
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str | None = None


class Codex(Host):
    """Hooks are in `~/.codex/hooks.json`, and the rest in `~/.codex/config.toml`."""

    name = "codex"
    servers_key = "mcp_servers"
    skills_offer = (
        "Codex has no name-only mode. Leave its whole skill list out of the prompt? "
        "The hook supplies your {skills} when a prompt needs them, but not those of plugins."
    )
    next_step = "Restart Codex, and trust the new hooks in /hooks: it skips them until you do."

    def __init__(self) -> None:
        super().__init__()
        folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
        self.hooks_file = folder / "hooks.json"
        self.servers_file = folder / "config.toml"
        self.skill_folders = [folder / "skills", Path.home() / ".agents" / "skills"]

    def switched_off(self) -> list[str]:
        rules = self.settings[self.servers_file].typed(("skills", "config"), list[_SkillRule], [])
        names = [rule.name or Path(rule.path.removesuffix("SKILL.md")).name for rule in rules if not rule.enabled]
        return [name for name in names if name]

    def listed(self, skills: Sequence[CapabilityDescriptor]) -> list[CapabilityDescriptor]:
        off = self.switched_off()
        lists = self.settings[self.servers_file].get(_LISTS_SKILLS, True)
        return [skill for skill in skills if lists and skill.name not in off]

    def shorten(self, skills: Sequence[CapabilityDescriptor]) -> None:
        if skills:
            self.settings.set(self.servers_file, _LISTS_SKILLS, False)

    def _direct(self) -> dict[str, Any]:
        entries = self.settings[self.servers_file].table(self.servers_key)
        return {
            name: entry for name, entry in entries.items() if isinstance(entry, dict) and entry.get("enabled", True)
        }

    def _translate(self, name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
        refuse_unknown(entry, {*_RENAMED, *_FromEnvironment.__struct_fields__, *_NOT_NEEDED})
        if VARIABLE.search(str(entry)):
            raise StaysDirect("Codex passes ${...} on as text, and the gateway would expand it")
        moved = {ours: entry[theirs] for theirs, ours in _RENAMED.items() if theirs in entry}
        given = msgspec.convert(entry, _FromEnvironment)
        passed = {variable: f"${{{variable}}}" for variable in given.env_vars}
        headers = {header: f"${{{variable}}}" for header, variable in given.env_http_headers.items()}
        if variable := given.bearer_token_env_var:
            headers["Authorization"] = f"Bearer ${{{variable}}}"
        for key, added in (("env", passed), ("headers", headers)):
            if added:
                moved[key] = added | moved.get(key, {})
        return moved

    def _disconnect(self, name: str) -> None:
        self.settings.set(self.servers_file, (self.servers_key, name, "enabled"), False)

    def _server_entry(self, command: Sequence[str], behind: Mapping[str, Any]) -> dict[str, Any]:
        entry: dict[str, Any] = {"command": command[0], "args": list(command[1:])}
        variables = {match["name"] for match in VARIABLE.finditer(str(behind))}
        entry["env_vars"] = [*_FOLDER_VARIABLES, *sorted(variables)]
        if timeouts := [server.timeout_seconds for server in parse_servers(behind).values()]:
            entry["tool_timeout_sec"] = int(max(timeouts)) + _TIMEOUT_MARGIN_SECONDS
        return entry
