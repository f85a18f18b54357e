"""Reads the `mcpServers` JSON that MCP hosts share."""

import difflib
import json
import os
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from discovery.errors import InputError, SourceError

VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
RULES = ("allow", "deny", "confirm")

_SERVE = re.compile(r"(^|[\s/\\])discovery(\.exe)? serve(\s|$)")
_OTHER_HOSTS_KEYS = {
    "disabledTools": "deny",
    "excludeTools": "deny",
    "includeTools": "allow",
    "httpUrl": "url",
    "serverUrl": "url",
}
_STRING = r'("(?:\\.|[^"\\\n])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")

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
    confirm: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")

    def __repr__(self) -> str:
        return "ServerConfig(...)"  # Any field may hold a credential.

    def denies(self, tool: str) -> bool:
        """Whether the rules keep this tool from being shown or called."""
        return not _matches(tool, self.allow) or _matches(tool, self.deny)

    def confirms(self, tool: str) -> bool:
        """Whether the user must agree to each call of this tool."""
        return _matches(tool, self.confirm)

    def idle_rules(self, tools: Collection[str]) -> list[str]:
        """The `deny` and `confirm` patterns that match none of these tools, and so may be misspelt."""
        return [rule for rule in self.deny + self.confirm if not any(_matches(tool, (rule,)) for tool in tools)]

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
    """The enabled servers of a config file, by name. Nothing is started.

    A host's own file also lists the gateway that reads it, and that entry is left out.
    """
    file = Path(path).expanduser()
    document = read_json(file, comments=True)
    entries = document.get("mcpServers", document.get("servers"))
    if not isinstance(entries, dict):
        raise InputError(f'{path} lists no servers. It should look like {{"mcpServers": {{"NAME": {{...}}}}}}.')
    if misplaced := [rule for rule in RULES if rule in document]:
        raise InputError(f"{path}: {misplaced[0]!r} belongs inside a server's entry.")
    try:
        return parse_servers({name: entry for name, entry in entries.items() if not _serves(entry, file)})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_servers(entries: Mapping[str, Any]) -> dict[str, ServerConfig]:
    """The enabled servers of an `mcpServers` object, by name."""
    servers = {}
    for name, entry in entries.items():
        try:
            server = _parse_server(name, entry)
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"server {name!r}: {error}.") from None
        if server.enabled and not server.disabled:
            servers[name] = server
    return servers


def is_our_server(entry: object) -> bool:
    """Whether a host's entry runs `discovery serve`."""
    return bool(_SERVE.search(_command_line(entry)))


def read_json(path: Path, *, comments: bool = False) -> dict[str, Any]:
    """A JSON object from a file. An error gives the position and never the text, which may hold a credential.

    With `comments`, it may have the comments and trailing commas that editors allow.
    """
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        for extra in (_COMMENT, _TRAILING_COMMA) if comments else ():  # Blanked, so that positions hold.
            text = extra.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except FileNotFoundError:
        raise SourceError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold a JSON object.")
    return document


def _parse_server(name: str, entry: object) -> ServerConfig:
    fields: dict[str, Any] = {}
    for key, value in msgspec.convert(entry, dict[str, Any]).items():
        key = _OTHER_HOSTS_KEYS.get(key, key)
        # A misspelt rule would otherwise permit what it was meant to stop.
        if key not in RULES and (near := difflib.get_close_matches(key.strip().lower(), RULES, n=1, cutoff=0.79)):
            raise InputError(f"unknown key {key!r}; use {near[0]!r}")
        if key in RULES and value is not None:
            patterns = [value] if isinstance(value, str) else value
            if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
                raise InputError(f"{key} should be a list of tool names")
            # People copy a tool's name as a search or their host shows it.
            prefix = re.compile(rf"^((mcp__)?{re.escape(name)}__|tool:{re.escape(name)}/)", re.I)
            fields[key] = [*fields.get(key, ()), *(prefix.sub("", pattern.strip()) for pattern in patterns)]
        elif value is not None:
            fields[key] = value
    return msgspec.convert(fields, ServerConfig, strict=False)


def _serves(entry: object, file: Path) -> bool:
    return is_our_server(entry) and file.name in _command_line(entry)


def _command_line(entry: object) -> str:
    if not isinstance(entry, dict):
        return ""
    arguments = entry.get("args")
    return " ".join(map(str, [entry.get("command"), *(arguments if isinstance(arguments, list) else ())]))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members and members[key] != value:
            raise ValueError(f"the key {key!r} is given twice")
        members[key] = value
    return members


def _matches(tool: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(tool.casefold(), pattern.casefold()) for pattern in patterns)


def _expand(value: _Scalar) -> str:
    def lookup(match: re.Match[str]) -> str:
        found = os.environ.get(match["name"])
        if match["default"] is not None:
            return found or match["default"]
        if found is None:
            raise InputError(f"the environment variable {match['name']} is not set")
        return found

    return VARIABLE.sub(lookup, value) if isinstance(value, str) else json.dumps(value)
