"""A set of skills to query, filter and present. It needs no model and no index."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from discovery.capability import CapabilityDescriptor, Problem, name_key
from discovery.config import Config, load_config
from discovery.config.record import suggest
from discovery.errors import InputError, NotFoundError
from discovery.skills import prompts
from discovery.skills.availability import Environment, Names, Scope, Unmet
from discovery.skills.commands import Command, Invocation, build_commands, resolve_command
from discovery.skills.copies import copy_skills
from discovery.sources.precedence import read_all
from discovery.sources.roots import StrPath
from discovery.sources.scan import Source, builtin_sources, listed
from discovery.traits import NO_TRAITS, platform_name

Skill = CapabilityDescriptor


@dataclass(frozen=True, slots=True)
class SkillSnapshot:
    """The skills that a model could use at one moment."""

    prompt: str
    """Every body, as Markdown."""
    skills: tuple[Skill, ...]
    version: int
    created_at: datetime


class SkillRegistry:
    """Skills by name. The queries see them all; whatever is made for a model holds only what it may see."""

    def __init__(self, sources: Sequence[Source] = (), *, scope: Scope | None = None) -> None:
        self.scope = scope or Scope()
        self.version = 1
        """Rises with every change."""
        self.problems: list[Problem] = []
        self._sources: list[Source] = []
        self._skills: dict[str, Skill] = {}
        self._registered: dict[str, Skill] = {}
        self._removed: set[str] = set()
        if sources:
            self.load(sources)

    @classmethod
    def from_config(cls, config: Config | StrPath | None = None, *, builtin: Sequence[Source] = ()) -> SkillRegistry:
        """The skills of a config, or of the usual folders, over the host application's `builtin` ones."""
        config = config if isinstance(config, Config) else load_config(config)
        return cls([*config.sources, *builtin_sources(builtin)], scope=Scope.from_config(config))

    @classmethod
    def of(
        cls, capabilities: Mapping[str, CapabilityDescriptor], scope: Scope | None = None, version: int = 1
    ) -> SkillRegistry:
        """The skills among capabilities that are already loaded."""
        registry = cls(scope=scope)
        registry.version = version
        registry._registered = {id: each for id, each in capabilities.items() if each.kind == "skill"}
        registry._skills = dict(sorted(registry._registered.items()))
        return registry

    def load(self, sources: Sequence[Source]) -> int:
        """Add sources, below those already loaded. Returns how many skills that added."""
        before = len(self)
        self._read([*self._sources, *listed(sources)])
        return len(self) - before

    def reload(self, sources: Sequence[Source] | None = None) -> int:
        """Read the sources again, or others in their place. Returns how many skills there are."""
        self._read(self._sources if sources is None else list(listed(sources)))
        return len(self)

    def register(self, skill: Skill) -> bool:
        """Add one skill, which a reload keeps. Returns false if its id is taken or it is switched off."""
        if skill.kind != "skill":
            raise InputError(f"{skill.id} is a {skill.kind}, and a registry holds skills.")
        if skill.id in self._skills or Unmet("disabled") in self.scope.unmet(skill):
            return False
        self._registered[skill.id] = skill
        self._removed.discard(skill.id)
        self._set(self._skills | {skill.id: skill})
        return True

    def unregister(self, name: str) -> bool:
        """Remove one skill, which a reload leaves out. Returns false if there is none."""
        if (skill := self.get(name)) is None:
            return False
        self._registered.pop(skill.id, None)
        self._removed.add(skill.id)
        self._set({id: other for id, other in self._skills.items() if id != skill.id})
        return True

    def clear(self) -> None:
        """Forget every skill and source."""
        self._sources, self._registered, self._removed, self.problems = [], {}, set(), []
        self._set({})

    def __len__(self) -> int:
        return len(self._skills)

    def __iter__(self) -> Iterator[Skill]:
        return iter(self._skills.values())

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str) -> Skill | None:
        """The skill with this id, or with this name in any spelling."""
        exact = self._skills.get(name) or self._skills.get(f"skill:{name}")
        return exact or next((skill for skill in self if name_key(skill.name) == name_key(name)), None)

    def select(self, names: str | Iterable[str]) -> SkillRegistry:
        """A registry of `"all"`, `"none"` or the named skills. An unknown name raises `NotFoundError`."""
        wanted = [] if names == "none" else ["*"] if names == "all" else [names] if isinstance(names, str) else names
        chosen: dict[str, Skill] = {}
        for name in wanted:
            matcher = Names([name])
            found = {skill.id: skill for skill in self if skill in matcher or prompts.handle(skill) == name}
            if not found and "*" not in name:
                hint = suggest(name, map(prompts.handle, self), otherwise="")
                raise NotFoundError(f"No skill is named {name!r}. {hint}".rstrip())
            chosen |= found
        return SkillRegistry.of(chosen, self.scope, self.version)

    def categories(self) -> list[str]:
        """The distinct categories, sorted."""
        return sorted({skill.category for skill in self if skill.category})

    def tags(self) -> list[str]:
        """The distinct tags, sorted."""
        return sorted({tag for skill in self for tag in skill.tags})

    def find(
        self,
        text: str = "",
        *,
        category: str | None = None,
        tag: str | None = None,
        source: str | None = None,
        platform: str | None = None,
        tools: Iterable[str] | None = None,
    ) -> list[Skill]:
        """The skills that pass every filter given, by name. Case is ignored.

        Args:
            text: Part of the name, the description, a tag or a keyword.
            source: Such as `curated`, `community`, `workspace`, `user` or `built-in`.
            platform: One that the skill runs on.
            tools: Names that cover all of the skill's prerequisites.
        """
        at_hand = {name_key(name) for name in tools or ()}

        def passes(skill: Skill) -> bool:
            systems = (skill.traits or NO_TRAITS).os
            needs = {name_key(name.removeprefix("tool:")) for name in skill.depends_on}
            return (
                matches(skill, text, category=category, tag=tag, source=source)
                and (platform is None or not systems or platform_name(platform) in systems)
                and (tools is None or needs <= at_hand)
            )

        return [skill for skill in self if passes(skill)]

    def eligible(self, environment: Environment | None = None) -> list[Skill]:
        """The skills that are switched on, selected, and have what they need."""
        scope = self.scope.narrow(environment=environment)
        return [skill for skill in self if not scope.unmet(skill)]

    def model_invocable(self, environment: Environment | None = None) -> list[Skill]:
        """The eligible skills that the model may see."""
        return [skill for skill in self.eligible(environment) if (skill.traits or NO_TRAITS).model_invocable]

    def user_invocable(self, environment: Environment | None = None) -> list[Skill]:
        """The eligible skills that the user may call."""
        return [skill for skill in self.eligible(environment) if (skill.traits or NO_TRAITS).user_invocable]

    def requirements(self, environment: Environment | None = None) -> dict[str, list[Unmet]]:
        """What keeps each skill from being eligible, by name. The list is empty for one that is."""
        scope = self.scope.narrow(environment=environment)
        return {prompts.handle(skill): scope.unmet(skill) for skill in self}

    def snapshot(self, environment: Environment | None = None) -> SkillSnapshot:
        """The skills that the model may see, with a prompt that holds each in full."""
        skills = tuple(self.model_invocable(environment))
        return SkillSnapshot(prompts.full_prompt(skills), skills, self.version, datetime.now(UTC))

    def prompt(self) -> str:
        """The `<available_skills>` block."""
        return prompts.available_skills(self.model_invocable())

    def skill_tool(self) -> CapabilityDescriptor | None:
        """The single `skill` tool, or None if the model may see no skill."""
        return prompts.skill_tool(self.model_invocable())

    def call_skill_tool(self, arguments: Mapping[str, Any]) -> str:
        """Answer a call of the `skill` tool. A bad call gets a text that says how to mend it."""
        name = arguments.get("skill_name") if isinstance(arguments, Mapping) else None
        if not isinstance(name, str):
            return "Error: give skill_name, the name of one of the listed skills."
        if (skill := self.get(name)) is not None and self.scope.admits(skill):
            return prompts.skill_content(skill)
        return f"Error: no skill is named {name[:200]!r}. {suggest(name, map(prompts.handle, self.model_invocable()))}"

    def commands(self, reserved: Iterable[str] = (), *, separator: str = "-") -> list[Command]:
        """A slash command for each skill that the user may call, avoiding the host's `reserved` names."""
        return build_commands(self.user_invocable(), reserved, separator)

    def resolve_command(self, message: str, reserved: Sequence[str] = ()) -> Invocation | None:
        """What the user's `/name arguments` asks for. Never pass it text that a model wrote."""
        return resolve_command(message, self.commands(reserved), reserved)

    def copy_to(self, folder: StrPath) -> list[Path]:
        """Copy the skills that the model may see into `folder`, such as a workspace's `.agent/skills`."""
        return copy_skills(self.model_invocable(), folder)

    def _read(self, sources: list[Source]) -> None:
        capabilities, self.problems = read_all(sources)
        self._sources = sources
        found = {each.id: each for each in capabilities if each.kind == "skill" and each.id not in self._removed}
        if (skills := found | self._registered) != self._skills:
            self._set(skills)

    def _set(self, skills: dict[str, Skill]) -> None:
        self._skills = dict(sorted(skills.items()))
        self.version += 1


def matches(
    item: CapabilityDescriptor, text: str, *, category: str | None, tag: str | None, source: str | None
) -> bool:
    """Whether `text` is part of its name, description, tags or keywords, and it has the labels given."""
    title = (item.traits or NO_TRAITS).display_name or ""
    searched = (item.name, title, item.description, *item.tags, *item.keywords)
    return any(text.casefold() in field.casefold() for field in searched) and all(
        wanted is None or wanted.casefold() in (label.casefold() for label in labels if label)
        for wanted, labels in ((category, [item.category]), (tag, item.tags), (source, [item.source]))
    )
