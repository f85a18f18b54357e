"""Keeps a config's credentials out of the index, the logs and the model's context."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

from discovery.errors import InputError
from discovery.integrations.mcp.config import VARIABLE, ServerConfig

HIDDEN = "[redacted]"

_CREDENTIAL_NAME = re.compile(
    r"secret|password|(key|token|pass|passwd|auth|authorization|credentials?|cookie|(\b|_)(pat|sig))(_\d+)?$", re.I
)
_ASSIGNMENT = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?(?:Bearer |Basic )?([^\s&;"'=?]+)""")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_RANDOM_WORD = re.compile(r"\b(?=\w*\d)(?=\w*[A-Za-z])\w{20,}", re.ASCII)
_SCHEME = re.compile(r"^(Bearer|Basic|Token) +", re.I)
_SHORTEST = 5  # Hiding `true` or `4096` would protect nothing and garble every result.
_DISTINCTIVE = 12  # A shorter secret is hidden only where it stands as a whole word.
_NOISY_LOGGERS = ("mcp.", "httpx", "httpcore", "discovery.integrations.mcp", "client")


class Secrets:
    """What some servers' configs must not reveal.

    Results and listings lose only credentials, known by their name or their shape, so that a region or a folder
    from the config still reads as itself. Logs and error messages lose every `env` and header value as well.
    """

    def __init__(self, servers: Iterable[ServerConfig]) -> None:
        credentials: set[str] = set()
        settings: set[str] = set()
        for server in servers:
            with suppress(InputError):  # A server with an unset variable never starts.
                for name, value in _named_values(server):
                    credentials.update(_credentials(name, value))
                full = server.expanded()
                settings.update(map(str, [*full.env.values(), *full.headers.values(), full.url or ""]))
        self._credentials = _pattern(credentials)
        self._everything = _pattern(credentials | settings)

    def hide(self, data: Any) -> Any:
        """JSON data with the credentials in its strings replaced."""
        if self._credentials is None:
            return data
        if isinstance(data, str):
            return self._credentials.sub(HIDDEN, data)
        if isinstance(data, dict):
            return {self.hide(key): self.hide(value) for key, value in data.items()}
        return [self.hide(item) for item in data] if isinstance(data, list) else data

    def scrub(self, message: str) -> str:
        """A diagnostic with no configured value in it."""
        return self._everything.sub(HIDDEN, message) if self._everything else message

    @contextmanager
    def kept_from_logs(self) -> Iterator[None]:
        """Scrub what the gateway, the SDK and its HTTP client log, whatever handlers the application has."""
        loggers = [logging.getLogger(n) for n in list(logging.root.manager.loggerDict) if n.startswith(_NOISY_LOGGERS)]
        for logger in loggers:
            logger.addFilter(self._scrub_record)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(self._scrub_record)

    def _scrub_record(self, record: logging.LogRecord) -> bool:
        # An exception can quote part of a value, which no pattern would catch, so only its type is kept.
        cause = f" ({record.exc_info[0].__name__})" if record.exc_info and record.exc_info[0] else ""
        record.msg, record.args, record.exc_info = self.scrub(record.getMessage()) + cause, None, None
        return True


def is_credential_name(name: str) -> bool:
    """Whether a variable, header or flag of this name holds a credential."""
    return bool(_CREDENTIAL_NAME.search(name))


def _named_values(server: ServerConfig) -> Iterator[tuple[str, str]]:
    """Each value that the server is given, with the variable, header or flag that names it."""
    full = server.expanded()
    flags = [(flag if str(flag).startswith("-") else "", value) for flag, value in pairwise(["", *full.args])]
    for name, value in [*full.env.items(), *full.headers.items(), *flags, ("", full.url or "")]:
        yield str(name), str(value)
    for match in VARIABLE.finditer(str([server.url, server.args, server.env, server.headers])):
        yield match["name"], os.environ.get(match["name"], "")


def _credentials(name: str, value: str) -> Iterator[str]:
    if value.startswith(("/", "~")) and os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
        return
    if is_credential_name(name):
        yield _SCHEME.sub("", value.strip())
    parts = [part for key, part in _ASSIGNMENT.findall(value) if is_credential_name(key)]
    for part in (*parts, *_URL_PASSWORD.findall(value), *_RANDOM_WORD.findall(value)):
        yield from (part, unquote(part))


def _pattern(values: set[str]) -> re.Pattern[str] | None:
    lines = {line.strip() for value in values for line in value.splitlines()}  # A server logs a key line by line.
    lines = {line for line in lines if len(line) >= _SHORTEST}
    lines |= {form for line in lines for form in (json.dumps(line)[1:-1], quote(line, safe="", errors="replace"))}
    longest_first = sorted(lines, key=len, reverse=True)
    choices = [re.escape(v) if len(v) >= _DISTINCTIVE else rf"(?<!\w){re.escape(v)}(?!\w)" for v in longest_first]
    return re.compile("|".join(choices)) if choices else None
