"""The path gate: a call that touches a skill's `globs` is refused once, with the skill's instructions."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Protocol

from discovery.capability import CapabilityDescriptor, Entry, name_key
from discovery.sources.roots import StrPath, workspace_folders

# These only read, or are how the model gets the skill in the first place.
EXEMPT_TOOLS = (
    *("read", "read_file", "skill", "slash_command", "tool_search", "session_search", "load_brain_file"),
    *("discover_capabilities", "load_capability"),
)
MAX_WORDS = 2_000

_EXEMPT = frozenset(map(name_key, EXEMPT_TOOLS))
_PATH_KEY = re.compile(r"(?:path|file|filename|source|destination|target)s?$")
_PATCHED = re.compile(r"^\*\*\* (?:\w+ File|Move to): *(.+?)\s*$", re.MULTILINE)
_WORD = re.compile(r"""[^\s"';,|&<>()=`]+""")
_QUOTED = re.compile(r"""(["'])(.{1,300}?)\1""")
_DIRECTORY_CHANGE = re.compile(r"""\bcd\s+["']?([^\s"';&|)]+)""")


class _Visible(Protocol):
    @property
    def entries(self) -> Iterable[Entry]: ...

    def __getitem__(self, id: str, /) -> CapabilityDescriptor: ...

    def memo(self, key: str, compute: Callable[[], list[Entry]], /) -> list[Entry]: ...


class _Host(Protocol):
    @property
    def catalog(self) -> _Visible: ...

    @property
    def config(self) -> Any: ...


class _Chat(Protocol):
    @property
    def loaded(self) -> set[str]: ...

    def load(self, name: str, /) -> str: ...


class PathGate:
    """The gate for one conversation with an engine, or with a view of one.

    Given the engine's own `chat`, it keeps its marks there, and follows what that has sent and when it is compacted.
    """

    def __init__(
        self, engine: _Host, chat: _Chat | None = None, *, cwd: StrPath | None = None, seen: Iterable[str] = ()
    ) -> None:
        self._engine, self._chat, self._cwd = engine, chat, cwd
        self.enabled: bool = engine.config.path_gate
        self.seen = set(seen)
        """The skills whose bodies are in the model's context. Store it to resume the conversation."""

    def check(self, tool: str, arguments: Mapping[str, Any] | str) -> str | None:
        """Call this before a tool runs. If it gives a text, return that to the model and do not run the tool."""
        if not self.enabled:
            return None
        catalog = self._engine.catalog
        seen = self.seen | self._chat.loaded if self._chat else self.seen
        claiming = catalog.memo(
            "globs", lambda: [each for each in catalog.entries if each.traits and each.traits.globs]
        )
        matches = gated(claiming, tool, arguments, seen, self._cwd)
        for id in matches:
            if self._chat:
                self._chat.load(id)
            else:
                self.seen.add(id)
        return refusal_text([(catalog[id], path) for id, path in matches.items()]) if matches else None

    def loaded(self, *ids: str) -> None:
        """Note that the model got these skills in another way."""
        self.seen.update(ids)

    def compacted(self) -> None:
        """The bodies have left the context, so the gate is armed again."""
        self.seen.clear()


def gated(
    entries: Iterable[Entry | CapabilityDescriptor],
    tool: str,
    arguments: Mapping[str, Any] | str,
    seen: Collection[str] = (),
    cwd: StrPath | None = None,
) -> dict[str, str]:
    """The ids of the unseen skills whose `globs` a call touches, each with the path that matched."""
    claims = {entry.id: entry.traits.globs for entry in entries if entry.traits and entry.traits.globs}
    if not claims.keys() - set(seen) or name_key(tool.rpartition("__")[2]) in _EXEMPT:
        return {}
    here = _absolute(os.fspath(cwd or "."), "")
    if isinstance(arguments, str):  # OpenAI gives JSON text, or for a free-form tool the input itself.
        with contextlib.suppress(ValueError):
            arguments = json.loads(arguments)
    moved = (arguments.get("workdir") or arguments.get("cwd")) if isinstance(arguments, Mapping) else None
    start = _absolute(moved, here) if isinstance(moved, str) and "\0" not in moved else here
    paths = {_absolute(path, start): path for path in _paths(arguments, "command") if "\0" not in path}
    anchors = list(dict.fromkeys((here, *map(str, workspace_folders(here)))))
    matches = {id: _first_match(globs, paths, anchors) for id, globs in sorted(claims.items()) if id not in seen}
    return {id: paths[path] for id, path in matches.items() if path}


def refusal_text(matches: Iterable[tuple[CapabilityDescriptor, str]]) -> str:
    """The message for a refused call: why, what to do next, and each skill in full."""
    from discovery.skills.prompts import skill_content

    reasons, bodies = [], []
    for skill, path in matches:
        globs = ", ".join(skill.traits.globs if skill.traits else ())
        reasons.append(f"{path!r} is covered by the skill {skill.name!r} ({globs}).")
        bodies.append(skill_content(skill))
    advice = "Read the instructions below, then make the call again, changed if they require it."
    return "\n\n".join([f"[SKILL GATE] The call did not run. {' '.join(reasons)} {advice}", *bodies])


def _absolute(path: str, folder: str) -> str:
    """Resolved as text: the file may not exist yet."""
    return os.path.abspath(os.path.join(folder, os.path.expanduser(path)))  # noqa: PTH100, PTH111, PTH118


def _paths(value: Any, key: str) -> Iterator[str]:
    """The paths among a call's arguments: under a key that says so, in a patch, or in a shell command."""
    if isinstance(value, Mapping):
        for inner, item in value.items():
            yield from _paths(item, name_key(str(inner)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths(item, key)
    elif not isinstance(value, str) or not value:
        return
    elif _PATH_KEY.search(key):
        yield value
    elif key in ("command", "cmd", "patch", "input") and "*** Begin Patch" in value:
        yield from _PATCHED.findall(value)
    elif key in ("command", "cmd"):
        words = dict.fromkeys([*_WORD.findall(value), *(quoted for _, quoted in _QUOTED.findall(value))])
        paths = [word for word in words if word[0] != "-" and "://" not in word][:MAX_WORDS]
        yield from paths
        for folder in _DIRECTORY_CHANGE.findall(value)[:4]:
            yield from (f"{folder}/{path}" for path in paths)


def _first_match(globs: Collection[str], paths: Collection[str], anchors: Collection[str]) -> str | None:
    """A pattern that starts with `*` matches at any depth. Another relative one starts at one of `anchors`."""
    from wcmatch import glob

    def anchored(pattern: str) -> list[str]:
        pattern = os.path.expanduser(pattern.removeprefix("./"))  # noqa: PTH111
        pattern += "**" if pattern.endswith("/") else ""
        if os.path.isabs(pattern):  # noqa: PTH117
            return [pattern]
        if pattern.startswith("**") or (pattern.startswith("*") and "/" not in pattern):
            return [f"/**/{pattern}", f"**/{pattern}"]
        return [f"{glob.escape(anchor.rstrip('/'))}/{pattern}" for anchor in anchors]

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.BRACE
    excluded = [each for pattern in globs if pattern.startswith("!") for each in anchored(pattern[1:])]
    for pattern in globs:
        # Each star multiplies the matcher's work, and a malformed pattern must not stop the agent.
        if pattern.startswith("!") or any(part.strip("*").count("*") > 2 for part in pattern.split("/")):
            continue
        try:
            found = glob.globfilter(list(paths), anchored(pattern), flags=flags, exclude=excluded or None)
        except Exception:
            continue
        if found:
            return str(found[0])
    return None
