"""Slash commands: the one route by which a user, and only a user, reaches a skill hidden from the model."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from discovery.capability import CapabilityDescriptor, name_key
from discovery.skills.files import resolve_placeholders
from discovery.skills.prompts import handle, skill_content
from discovery.traits import NO_TRAITS

MAX_NAME_LENGTH = 32
MAX_DESCRIPTION_LENGTH = 100

_COMMAND = re.compile(r"\s*/(\S+)\s*(.*)", re.DOTALL)
_ARGUMENT = re.compile(r"\$ARGUMENTS\[([0-9]{1,3})\]|\$([0-9])(?![.,]?[0-9])|\$([A-Za-z_]\w*)")


@dataclass(frozen=True, slots=True)
class Command:
    """A slash command to offer the user."""

    name: str
    skill: CapabilityDescriptor
    description: str
    argument_hint: str | None = None


@dataclass(frozen=True, slots=True)
class Invocation:
    """What a user's slash command asks for."""

    command: Command
    arguments: str
    text: str
    """The skill's body with the arguments filled in, to give to the model."""
    tool: str | None = None
    """If set, the host calls this tool with `tool_arguments`, and leaves the model out."""

    @property
    def tool_arguments(self) -> dict[str, str]:
        """The arguments of `tool`."""
        return {"command": self.arguments, "commandName": self.command.name, "skillName": self.command.skill.name}


def build_commands(
    skills: Iterable[CapabilityDescriptor], reserved: Iterable[str] = (), separator: str = "-"
) -> list[Command]:
    """One command for each skill, with a name that is short, plain and not taken."""
    taken = {name.lstrip("/").lower() for name in reserved}
    commands = []
    for skill in skills:
        base = re.sub(r"[^a-z0-9]+", separator, handle(skill).lower()).strip(separator) or "skill"
        name, number = base[:MAX_NAME_LENGTH].rstrip(separator), 1
        while name in taken:
            number += 1
            suffix = f"{separator}{number}"
            name = base[: MAX_NAME_LENGTH - len(suffix)].rstrip(separator) + suffix
        taken.add(name)
        line = " ".join(skill.description.split())
        line = line if len(line) <= MAX_DESCRIPTION_LENGTH else line[: MAX_DESCRIPTION_LENGTH - 3] + "..."
        commands.append(Command(name, skill, line, (skill.traits or NO_TRAITS).argument_hint))
    return commands


def resolve_command(message: str, commands: list[Command], reserved: Iterable[str] = ()) -> Invocation | None:
    """What a message such as `/deploy staging` asks for, or None if it is not one of `commands`."""
    typed = _COMMAND.match(message)
    if not typed or typed[1].lower() in {name.lstrip("/").lower() for name in reserved}:
        return None
    word, arguments = typed[1].lower(), typed[2].strip()
    exact = (command for command in commands if command.name == word)
    alike = (each for each in commands if name_key(word) in (name_key(each.name), name_key(handle(each.skill))))
    if (command := next(exact, None) or next(alike, None)) is None:
        return None
    traits = command.skill.traits or NO_TRAITS
    body = _fill_arguments(resolve_placeholders(command.skill), arguments, traits.arguments)
    return Invocation(command, arguments, skill_content(command.skill, body), traits.command_tool)


def _fill_arguments(body: str, arguments: str, names: tuple[str, ...]) -> str:
    """One pass, so that what the user typed is never itself taken for a placeholder."""
    try:
        words = shlex.split(arguments.replace("\\", "\\\\"))
    except ValueError:
        words = arguments.split()

    def value(match: re.Match[str]) -> str:
        if match[3] == "ARGUMENTS":
            return arguments
        if match[3] and match[3] not in names:
            return match[0]
        position = names.index(match[3]) if match[3] else int(match[1] or match[2])
        return words[position] if position < len(words) else match[0] if match[2] else ""

    filled = _ARGUMENT.sub(value, body)
    return filled if not arguments or re.search(r"\$ARGUMENTS\b(?!\[)", body) else f"{filled}\n\nARGUMENTS: {arguments}"
