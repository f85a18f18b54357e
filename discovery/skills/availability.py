"""Decides what one agent may see: the allow-lists, the switches, and what each skill needs of its machine."""

from __future__ import annotations

import fnmatch
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from discovery.capability import CapabilityDescriptor, Entry, name_key
from discovery.errors import InputError
from discovery.sources.roots import is_within
from discovery.traits import NO_TRAITS, platform_name

if TYPE_CHECKING:
    from discovery.config import Config

Listed = Entry | CapabilityDescriptor


@dataclass(frozen=True, slots=True, kw_only=True)
class Environment:
    """The machine that an agent runs on. By default, this process's."""

    platform: str = sys.platform
    variables: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    bins: Collection[str] | Callable[[str], bool] | None = None
    """The programs that it has, or a test for one. By default, those on the `PATH`."""
    settings: Mapping[str, Any] | None = field(default=None, repr=False)
    """What `requires.config` is looked up in. By default, the config's `settings`."""
    tools: Collection[str] = ()
    """The host's own tools. A skill that is a fallback for one of them is not offered."""

    def has_bin(self, name: str) -> bool:
        """Whether a program is there. It is never run."""
        if self.bins is None:
            return shutil.which(name, path=self.variables.get("PATH")) is not None
        return self.bins(name) if callable(self.bins) else name in self.bins


class Unmet(NamedTuple):
    """One reason why a capability is not available."""

    kind: str
    """`disabled`, `unlisted`, `os`, `bins`, `any_bins`, `env`, `config` or `fallback`."""
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _REASONS[self.kind].format(", ".join(self.names))


_REASONS = {
    "disabled": "it is switched off",
    "unlisted": "it is excluded, or not among the selected",
    "os": "it runs only on {}",
    "bins": "it needs the programs: {}",
    "any_bins": "it needs one of the programs: {}",
    "env": "it needs the variables: {}",
    "config": "it needs the settings: {}",
    "fallback": "it stands in for tools that are present: {}",
}


class Names:
    """Matches by exact id, by name or `server/name` in any spelling, by a pattern with `*`, or by absolute folder.

    With `broad`, `tool:search` also covers that name on any server. That suits a list that takes away.
    """

    def __init__(self, names: Iterable[str], *, broad: bool = False) -> None:
        self._broad = broad
        self._ids = frozenset([names] if isinstance(names, str) else names)
        if not all(isinstance(name, str) for name in self._ids):
            raise InputError("A list of capabilities holds ids and names, as text.")
        self._keys = frozenset(_key(name.removeprefix("mcp__")) for name in self._ids)
        self._folders = [name for name in self._ids if os.path.isabs(name)]  # noqa: PTH117
        patterns = [fnmatch.translate(name) for name in self._ids if "*" in name]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def __contains__(self, item: Listed) -> bool:
        if not self._ids:
            return False
        names = [item.name, f"{item.server}/{item.name}"] if item.server else [item.name]
        if item.traits and item.traits.key:
            names.append(item.traits.key)
        if self._broad:
            names += (item.id, f"{item.kind}:{item.name}")
        if item.id in self._ids or not self._keys.isdisjoint(map(_key, names)):
            return True
        if self._folders and item.path and is_within(item.path, self._folders):
            return True
        if item.server:
            names += (f"{item.server}__{item.name}", f"mcp__{item.server}__{item.name}")
        return self._pattern is not None and any(map(self._pattern.match, (item.id, *names)))


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """One agent's lists and environment."""

    environment: Environment = field(default_factory=Environment)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    supplied: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The variables that config entries supply, by the `name_key` of the entry. `api_key` stands for `primaryEnv`."""
    disabled: Names | None = None
    skills: Names | None = None
    """The selected skills. Other kinds are not bound by it."""
    allowed: tuple[Names, ...] = ()
    denied: tuple[Names, ...] = ()

    @classmethod
    def from_config(cls, config: Config) -> Scope:
        """The scope that a config describes, on this machine."""
        off, on = config.switches or ((), ())
        overruled = set(map(name_key, on))
        disabled = [*off, *(name for name in config.disabled if name_key(name) not in overruled)]
        return cls(
            settings=config.settings,
            supplied={name_key(key): names for key, names in config.supplied.items()},
            disabled=Names(disabled) if disabled else None,
            skills=None if config.skills is None else Names((*config.skills, *(() if config.agent else on))),
            denied=(Names(config.exclude, broad=True),) if config.exclude else (),
        )

    def narrow(
        self,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        environment: Environment | Mapping[str, str] | None = None,
    ) -> Scope:
        """A scope whose lists add to this one's. A mapping as `environment` replaces the variables, whole."""
        if isinstance(environment, Mapping):
            if not all(isinstance(value, str) for value in environment.values()):
                raise InputError(
                    "environment maps variable names to text. For a platform or programs, use Environment."
                )
            environment = replace(self.environment, variables=dict(environment))
        elif not isinstance(environment, Environment | None):
            raise InputError(f"environment is a mapping of variables or an Environment, not {type(environment)}.")
        return replace(
            self,
            environment=environment or self.environment,
            allowed=self.allowed if allow is None else (*self.allowed, Names(allow)),
            denied=self.denied if deny is None else (*self.denied, Names(deny, broad=True)),
        )

    def lists(self, item: Listed) -> bool:
        """Whether the allow-lists and exclusions let it through, whatever it needs."""
        if self.skills is not None and item.kind == "skill" and item not in self.skills:
            return False
        if not self.allowed and not self.denied:
            return True
        return all(item in names for names in self.allowed) and not any(item in names for names in self.denied)

    def admits(self, item: Listed) -> bool:
        """Whether the model may see it."""
        return (item.traits is None or item.traits.model_invocable) and not self.unmet(item)

    def unmet(self, item: Listed) -> list[Unmet]:
        """Why it is not available, to the model or to the user. Empty if it is."""
        traits, machine = item.traits or NO_TRAITS, self.environment
        unmet = []
        if not traits.enabled or (self.disabled is not None and item in self.disabled):
            unmet.append(Unmet("disabled"))
        if not self.lists(item):
            unmet.append(Unmet("unlisted"))
        if traits is NO_TRAITS:
            return unmet
        if traits.os and platform_name(machine.platform) not in traits.os:
            return [*unmet, Unmet("os", traits.os)]
        if traits.always or not (traits.bins or traits.any_bins or traits.env or traits.config or traits.fallback_for):
            return unmet
        settings = self.settings if machine.settings is None else machine.settings
        tools = set(map(name_key, machine.tools))
        lacking = {
            "bins": [name for name in traits.bins if not machine.has_bin(name)],
            "any_bins": () if any(map(machine.has_bin, traits.any_bins)) else traits.any_bins,
            "env": [name for name in traits.env if not self._has_variable(item, name)],
            "config": [path for path in traits.config if not _is_on(settings, path)],
            "fallback": [name for name in traits.fallback_for if name_key(name) in tools],
        }
        return unmet + [Unmet(kind, tuple(names)) for kind, names in lacking.items() if names]

    def _has_variable(self, item: Listed, name: str) -> bool:
        traits = item.traits or NO_TRAITS
        supplied = self.supplied.get(name_key(traits.key or item.name), ())
        if name in supplied or (name == traits.primary_env and "api_key" in supplied):
            return True
        return bool(self.environment.variables.get(name, "").strip())


def _key(name: str) -> str:
    return name_key(name).replace("/", "")


def _is_on(settings: Any, path: str) -> bool:
    """Whether a dotted path leads to something other than null, false, 0 or blank text. An empty list is on."""
    if path in settings:
        settings = settings[path]
    else:
        for key in path.split("."):
            settings = settings.get(key) if isinstance(settings, Mapping) else None
    if isinstance(settings, str):
        return settings.strip().lower() not in ("", "no", "off", "false")
    return settings not in (None, False)
