"""Reads the `mcpServers` JSON that MCP hosts share."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from discovery.errors import InputError, SourceError

VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
RULES = ("allow", "deny", "confirm")

_Scalar = str | int | float | bool


class ServerConfig(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """One entry of `mcpServers`. Keys that only other hosts know are ignored."""

    command: str | None = None
    args: tuple[_Scalar, ...] = ()
    env: dict[str, _Scalar] = {}
    inherit_env: bool = False
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, _Scalar] = {}
    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    disabled: bool = False
    enabled: bool = True
    timeout_seconds: Annotated[float, msgspec.Meta(gt=0)] = 120
    allow: tuple[str, ...] = ("*",)
    deny: tuple[str, ...] = ()
    disabled_tools: tuple[str, ...] = ()
    confirm: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")

    def __repr__(self) -> str:
        return "ServerConfig(...)"  # Any field may hold a credential.

    def denies(self, tool: str) -> bool:
        """Whether the rules keep this tool from being shown or called."""
        return not _matches(tool, self.allow) or _matches(tool, self.deny + self.disabled_tools)

    def confirms(self, tool: str) -> bool:
        """Whether the user must agree to each call of this tool."""
        return _matches(tool, self.confirm)

    def expanded(self) -> "ServerConfig":
        """A copy whose values are all text, with `${VAR}` and `${VAR:-default}` filled in from the environment."""
        return msgspec.structs.replace(
            self,
            command=self.command and os.path.expanduser(_expand(self.command)),  # noqa: PTH111 - Path drops a "./"
            args=tuple(map(_expand, self.args)),
            env={name: _expand(value) for name, value in self.env.items()},
            cwd=self.cwd and str(Path(_expand(self.cwd)).expanduser()),
            url=self.url and _expand(self.url),
            headers={name: _expand(value) for name, value in self.headers.items()},
        )


def read_servers(path: str | os.PathLike[str]) -> dict[str, ServerConfig]:
    """The enabled servers of a config file, by name. Nothing is started."""
    document = read_json(Path(path))
    entries = document.get("mcpServers", document.get("servers"))
    if not isinstance(entries, dict):
        raise InputError(f'{path} lists no servers. It should look like {{"mcpServers": {{"NAME": {{...}}}}}}.')
    try:
        return parse_servers(entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_servers(entries: Mapping[str, Any]) -> dict[str, ServerConfig]:
    """The enabled servers of an `mcpServers` object, by name."""
    servers = {}
    for name, entry in entries.items():
        try:
            server = msgspec.convert(entry, ServerConfig)
        except msgspec.ValidationError as error:
            raise InputError(f"server {name!r}: {error}.") from None
        for key in entry.keys() - RULES:  # A misspelt rule would otherwise permit what it was meant to stop.
            if near := difflib.get_close_matches(key.lower(), RULES, n=1, cutoff=0.79):
                raise InputError(f"server {name!r}: unknown key {key!r}. Did you mean {near[0]!r}?")
        if server.enabled and not server.disabled:
            servers[name] = server
    return servers


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object from a file. An error gives the position and never the text, which may hold a credential."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except FileNotFoundError:
        raise SourceError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold a JSON object.")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if members.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} is given twice")
    return members


def _matches(tool: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(tool.casefold(), pattern.strip().casefold()) for pattern in patterns)


def _expand(value: _Scalar) -> str:
    def lookup(match: re.Match[str]) -> str:
        found = os.environ.get(match["name"])
        if match["default"] is not None:
            return found or match["default"]
        if found is None:
            raise InputError(f"the environment variable {match['name']} is not set")
        return found

    return VARIABLE.sub(lookup, value) if isinstance(value, str) else json.dumps(value)
