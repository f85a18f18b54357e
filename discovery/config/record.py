"""The settings of one catalog."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from discovery.errors import InputError
from discovery.sources.scan import Source
from discovery.tiers import Tiers


class Switches(NamedTuple):
    """What `discovery disable` and `discovery enable` say about one config."""

    off: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    """These overrule the config's `disabled` and add to its `skills`, but not to an agent's own list."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """A checked `discovery.yaml`, with its paths made absolute. It holds no secret's value."""

    sources: tuple[Source, ...] = ()
    model: str | None = None
    multilingual: bool = True
    index_dir: Path | None = None
    presets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each preset's members, as ids or names."""
    tiers: Tiers = field(default_factory=Tiers)
    skills: tuple[str, ...] | None = None
    """The selected skills, as ids, names, patterns or absolute folders. None selects all."""
    agents: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """Each agent's own selection, which replaces `skills`."""
    exclude: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()
    """What `entries` switches off."""
    switches: Switches | None = None
    """None for a config that was made in code, which the user's switches do not bind."""
    supplied: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The names of the variables that each entry supplies."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What a skill's `requires.config` is looked up in."""
    path_gate: bool = True
    agent: str | None = None
    """The agent whose own list `skills` is."""
    path: Path | None = None
    """The file that it was read from."""

    def for_agent(self, name: str) -> "Config":
        """This config with one agent's selection of skills."""
        if name not in self.agents:
            raise InputError(f"There is no agent {name!r} under agents. {suggest(name, self.agents)}")
        return self if self.agents[name] == self.skills else replace(self, skills=self.agents[name], agent=name)


def suggest(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence that names the nearest valid choice. With none near, `otherwise` or the choices."""
    import difflib

    choices = list(choices)
    if near := difflib.get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean {near[0]!r}?"
    if otherwise is not None:
        return otherwise
    return f"The choices are {', '.join(choices[:30])}." if choices else "None is defined."
