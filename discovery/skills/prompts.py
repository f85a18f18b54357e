"""The ways to present skills without ranking them: a listing, a `skill` tool, and whole bodies."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from discovery.capability import CapabilityDescriptor
from discovery.errors import InputError
from discovery.skills.files import bundled_files, folder_of, resolve_placeholders
from discovery.traits import NO_TRAITS

START, END = "<!-- SKILLS_SYSTEM:START -->", "<!-- SKILLS_SYSTEM:END -->"
_OPENSKILLS_MARKS = ("<!-- SKILLS_TABLE_START -->", "<!-- SKILLS_TABLE_END -->")
_FENCED = re.compile(r"^(`{3,}|~{3,}).*?^\1", re.MULTILINE | re.DOTALL)
_OWN_TAGS = re.compile(r"<(?=\s*/?\s*skill_(?:content|resources)\b)", re.IGNORECASE)
_USAGE = """\
<usage>
Before you start a task, check whether one of the skills below covers it. If one does, load it and follow it:
  {command} <name>
The output gives the skill's base directory, against which its relative paths resolve.
Use only the skills listed here, and do not load one that is already in your context.
</usage>"""
_SHOWN_FILES = 40


def handle(skill: CapabilityDescriptor) -> str:
    """What a listing calls a skill: its name, or what sets it apart from a namesake."""
    return skill.id.removeprefix("skill:")


def available_skills(skills: Iterable[CapabilityDescriptor], *, locations: bool = True) -> str:
    """The `<available_skills>` block, sorted by name. Empty if there are no skills."""
    items = [
        f"<skill>\n<name>{_text(handle(skill))}</name>\n<description>{_text(skill.description)}</description>\n"
        + (f"<location>{_text(skill.path)}</location>\n" if locations and folder_of(skill) and skill.path else "")
        + "</skill>\n"
        for skill in sorted(skills, key=handle)
    ]
    return f"<available_skills>\n{''.join(items)}</available_skills>" if items else ""


def skills_prompt(skills: Iterable[CapabilityDescriptor], *, command: str, locations: bool = True) -> str:
    """The block, after a note that tells the model to load a skill with `command`."""
    block = available_skills(skills, locations=locations)
    return f"{_USAGE.format(command=command)}\n\n{block}" if block else ""


def with_prompt(document: str, prompt: str) -> str:
    """A document such as AGENTS.md, with `prompt` between the markers and all else as it was."""
    newline = "\r\n" if "\r\n" in document else "\n"
    inner = f"\n{prompt}\n".replace("\n", newline) if prompt else newline
    prose = _FENCED.sub(lambda example: " " * len(example[0]), document)
    for marks in ((START, END), _OPENSKILLS_MARKS):
        starts, ends = (
            list(re.finditer(rf"(?<![^\n\ufeff])[ \t]*({mark})(?=\s*$)", prose, re.MULTILINE)) for mark in marks
        )
        if not starts and not ends:
            continue
        if len(starts) != 1 or len(ends) != 1 or ends[0].start() < starts[0].end():
            raise InputError(f"it must have {marks[0]} once, and after it {marks[1]} once")
        return document[: starts[0].end()] + inner + document[ends[0].start() :]
    gap = "" if not document else newline if document.endswith("\n") else newline * 2
    return f"{document}{gap}{START}{inner}{END}{newline}"


def skill_tool(skills: Sequence[CapabilityDescriptor]) -> CapabilityDescriptor | None:
    """The single `skill` tool, whose description lists the skills. With no skills there is no tool."""
    if not skills:
        return None
    ordered = sorted(skills, key=handle)
    lines = "".join(
        f'  <skill name="{escape(handle(skill))}">{_text(skill.description)}</skill>\n' for skill in ordered
    )
    name = {"type": "string", "enum": [handle(skill) for skill in ordered], "description": "The skill to load."}
    return CapabilityDescriptor(
        kind="tool",
        name="skill",
        description=f"Load a skill's instructions before a task that it covers.\n<skills>\n{lines}</skills>",
        input_schema={"type": "object", "properties": {"skill_name": name}, "required": ["skill_name"]},
        annotations={"readOnlyHint": True},
    )


def skill_content(skill: CapabilityDescriptor, body: str | None = None) -> str:
    """A skill's body in `<skill_content>`, with its folder and its files."""
    parts = [_OWN_TAGS.sub("&lt;", resolve_placeholders(skill) if body is None else body)]
    if folder := folder_of(skill):
        parts.append(f"Base directory: {_text(str(folder))}")
    if files := bundled_files(skill):
        lines = [f"<file>{_text(file)}</file>" for file in files[:_SHOWN_FILES]]
        more = ["and more"] if len(files) > _SHOWN_FILES else []
        parts.append("\n".join(["<skill_resources>", *lines, *more, "</skill_resources>"]))
    return f'<skill_content name="{escape(handle(skill))}">\n' + "\n\n".join(parts) + "\n</skill_content>"


def full_prompt(skills: Iterable[CapabilityDescriptor]) -> str:
    """Every skill in full, as Markdown. It has no size limit."""
    sections = []
    for skill in skills:
        title = f"{(skill.traits or NO_TRAITS).emoji or ''} {skill.name}"
        sections.append(
            f"## {' '.join(title.split())}\n\n{skill.description}\n\n{resolve_placeholders(skill)}".rstrip()
        )
    return "# Available Skills\n\n" + "\n\n---\n\n".join(sections) if sections else ""


def _text(text: str) -> str:
    return escape(" ".join(text.split()), quote=False)
