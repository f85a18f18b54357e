"""Reads and checks a `discovery.yaml`."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from discovery.config.record import Config, suggest
from discovery.errors import InputError
from discovery.limits import MAX_SKILL_BYTES
from discovery.sources.documents import parse_json, parse_yaml, read_text
from discovery.sources.fields import first, flag, mapping, strings
from discovery.sources.roots import Confinement, Root, StrPath, is_within, usual_roots
from discovery.tiers import Tiers

VERSION = 1
PROFILES: dict[str, dict[str, Any]] = {
    "balanced": {},
    "aggressive": {"budget": 4600},
    "precision": {"budget": 2400, "max_summaries": 4, "max_details": 1},
}

_T = TypeVar("_T")
_TIER_KEYS = tuple(field.name for field in dataclass_fields(Tiers))
_KEYS = (
    *("version", "sources", "include_defaults", "model", "multilingual", "index_dir", "profile", "profiles"),
    *_TIER_KEYS,
    *("presets", "preset", "skills", "agents", "exclude", "entries", "settings", "path_gate"),
)
_HUB_NAME = re.compile(r"\w[\w.-]{,95}(/\w[\w.-]{,95})?", re.ASCII)


class _Section:
    """A mapping in the file. Its errors name the key and never the value, which may be a secret."""

    def __init__(self, values: Any, where: str = "", keys: Collection[str] | None = None) -> None:
        if not isinstance(values, dict | None):
            raise InputError(f"{where.rstrip('.') or 'the file'} must be a mapping of keys to values.")
        self.values: dict[str, Any] = values or {}
        self.where = where
        for key in self.values:
            if keys and key not in keys:
                shown = re.sub(r"([:= ]).+", r"\1…", key, flags=re.DOTALL)  # A value may have run into its key.
                raise InputError(f"the key {where + shown!r} is not known. {suggest(key, keys)}")

    def section(self, key: str, keys: Collection[str] | None = None) -> "_Section":
        return _Section(self.values.get(key), f"{self.where}{key}.", keys)

    def flag(self, key: str, default: bool) -> bool:
        value = self._read(key, flag, "true or false")
        return default if value is None else value

    def text(self, key: str) -> str | None:
        return self._read(key, lambda value: value if isinstance(value, str) else None, "text")

    def names(self, key: str) -> tuple[str, ...]:
        def read(value: Any) -> tuple[str, ...] | None:
            items = value if isinstance(value, list) else [value]
            return strings(value) if all(type(item) in (str, int) for item in items) else None

        return self._read(key, read, "a list of names") or ()

    def choice(self, key: str, choices: dict[str, _T]) -> _T | None:
        name = self.text(key)
        if name is not None and name not in choices:
            raise InputError(f"{self.where}{key} cannot be {name!r}. {suggest(name, choices)}")
        return None if name is None else choices[name]

    def _read(self, key: str, read: Callable[[Any], _T | None], expected: str) -> _T | None:
        if self.values.get(key) is None:
            return None
        if (value := read(self.values[key])) is None:
            raise InputError(f"{self.where}{key} must be {expected}.")
        return value


class _Paths:
    """Makes the file's paths absolute, and keeps those of a found config in bounds."""

    def __init__(self, folder: Path, confinement: Confinement | None) -> None:
        self._folder = folder
        self._confinement = confinement

    def root(self, written: str, **details: Any) -> Root:
        path = self.absolute(written)
        return Root(path, within=self._confinement.limits(path) if self._confinement else None, **details)

    def inside(self, key: str, written: StrPath) -> Path:
        path = self.absolute(written)
        if self._confinement and not is_within(os.path.realpath(path), [self._confinement.workspace]):
            raise InputError(f"{key} leads outside the workspace. If you trust this file, name it with --config.")
        return path

    def model(self, written: str) -> str:
        """A folder beside the file, or else a name on the hub."""
        if not _HUB_NAME.fullmatch(written) or self.absolute(written).exists() or Path(written).exists():
            return str(self.inside("model", written))
        return written

    def absolute(self, written: StrPath) -> Path:
        if "\0" in str(written):
            raise InputError(f"the path {str(written)!r} has a NUL. Write a path with backslashes in single quotes.")
        return Path(os.path.normpath(self._folder / os.path.expanduser(written)))  # noqa: PTH111  It never raises.


def read_config(file: Path, confinement: Confinement | None, start: StrPath | None) -> Config:
    """Read a config. Raises `InputError`, naming the file and the key."""
    paths = _Paths(file.parent, confinement)
    try:
        document = parse_yaml(read_text(str(paths.inside("it", file)), MAX_SKILL_BYTES))
        if mapping(document).get("version") not in (None, VERSION, str(VERSION)):
            raise InputError(f"version must be {VERSION} for this release.")
        return _config(_Section(document, keys=_KEYS), paths, start)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _config(top: _Section, paths: _Paths, start: StrPath | None) -> Config:
    presets = _presets(top, paths)
    skills, folders, with_defaults = _selection(top, paths)
    if (members := top.choice("preset", presets)) is not None and top.values.get("skills") != "all":
        skills = (*members, *(skills or ()))
    roots = [*folders, *_roots(top, paths)]
    if top.flag("include_defaults", with_defaults or not (folders or "sources" in top.values)):
        roots += usual_roots(start)
    agents, model, index_dir = top.section("agents"), top.text("model"), top.text("index_dir")
    keys = ("enabled", "env", "api_key", "apiKey")
    entries = {name: top.section("entries").section(name, keys) for name in top.section("entries").values}
    return Config(
        sources=tuple(roots),
        model=paths.model(model) if model else None,
        multilingual=top.flag("multilingual", True),
        index_dir=paths.inside("index_dir", index_dir) if index_dir else None,
        presets=presets,
        tiers=_tiers(top),
        skills=skills,
        agents={name: skills if own is None else _names(agents, name) for name, own in agents.values.items()},
        exclude=top.names("exclude"),
        disabled=tuple(name for name, entry in entries.items() if not entry.flag("enabled", True)),
        supplied={name: _supplied(entry) for name, entry in entries.items()},
        settings=top.section("settings").values,
        path_gate=top.flag("path_gate", True),
    )


def _roots(top: _Section, paths: _Paths) -> list[Root]:
    written = top.values.get("sources") or []
    roots = []
    for number, item in enumerate(written if isinstance(written, list) else [written]):
        values = item if isinstance(item, dict) else {"path": item}
        source = _Section(values, f"sources[{number}].", ("path", "label", "server", "optional"))
        if not (path := source.text("path")):
            raise InputError(f"sources[{number}] needs a path.")
        details = {"label": source.text("label"), "server": source.text("server")}
        roots.append(paths.root(path, optional=source.flag("optional", False), **details))
    return roots


def _selection(top: _Section, paths: _Paths) -> tuple[tuple[str, ...] | None, list[Root], bool]:
    """The selected skills, the folders that are selected whole, and whether the usual folders are wanted too."""
    if not isinstance(top.values.get("skills"), dict):
        return _names(top, "skills"), [], False
    section = top.section("skills", ("names", "dirs", "include_defaults"))
    folders = [paths.root(folder) for folder in section.names("dirs")]
    with_defaults = section.flag("include_defaults", False)
    whole = [str(root.path) for root in (*folders, *(usual_roots() if with_defaults else ()))]
    names = _names(section, "names") if "names" in section.values else ()
    return None if names is None else (*names, *whole), folders, with_defaults


def _names(section: _Section, key: str) -> tuple[str, ...] | None:
    value = section.values.get(key)
    return None if value in (None, "all") else () if value == "none" else section.names(key)


def _tiers(top: _Section) -> Tiers:
    """A value that is written out beats the profile's."""
    own = top.section("profiles")
    profiles = {name: Tiers(**limits) for name, limits in PROFILES.items()}
    profiles |= {name: Tiers(**_limits(own.section(name, _TIER_KEYS))) for name in own.values}
    return replace(top.choice("profile", profiles) or Tiers(), **_limits(top))


def _limits(section: _Section) -> dict[str, Any]:
    written = (key for key in _TIER_KEYS if section.values.get(key) is not None)
    return {key: section.names(key) if key == "pins" else _number(section.values[key]) for key in written}


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}(_[0-9]{3})*", value) else value


def _presets(top: _Section, paths: _Paths) -> dict[str, tuple[str, ...]]:
    """Presets are written in place, or are the folders of a folder, each with Wunderland's `agent.config.json`."""
    if not isinstance(folder := top.values.get("presets"), str):
        section = top.section("presets")
        return {name: section.names(name) for name in section.values}
    presets = {}
    for file in sorted(paths.inside("presets", folder).glob("*/agent.config.json")):
        try:
            preset = mapping(parse_json(read_text(str(paths.inside("it", file)), MAX_SKILL_BYTES)))
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        presets[file.parent.name] = (
            *(f"skill:{name}" for name in strings(preset.get("suggestedSkills"))),
            *(f"channel:{name}" for name in strings(preset.get("suggestedChannels"))),
            *(f"tool:{name}" for name in strings(mapping(preset.get("suggestedExtensions")).get("tools"))),
        )
    if not presets:
        raise InputError(f"presets names {paths.absolute(folder)}, which holds no */agent.config.json.")
    return presets


def _supplied(entry: _Section) -> frozenset[str]:
    values = entry.section("env").values | {"api_key": first(entry.values, "api_key", "apiKey")}
    return frozenset(name for name, value in values.items() if value is not None and str(value).strip())
