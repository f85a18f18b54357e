"""Checks a SKILL.md against the Agent Skills specification."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from discovery.limits import MAX_SKILL_BYTES
from discovery.skills.frontmatter import parse_frontmatter
from discovery.sources.documents import read_text

_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_KEYS = (*_LENGTHS, "license", "metadata", "allowed-tools")


class Verdict(NamedTuple):
    """How a file departs from the specification."""

    violations: list[str]
    extensions: list[str]
    """What harnesses commonly add, and only the specification's own validator refuses."""


def validate(path: str) -> Verdict:
    """Check one file. Raises `InputError` if it cannot be read at all."""
    fields, _, repairs = parse_frontmatter(read_text(path, MAX_SKILL_BYTES))
    violations = [*repairs, *(_violations(fields, Path(path)) if fields or not repairs else ())]
    extensions = []
    if extra := [key for key in fields if key not in _KEYS]:
        extensions.append(f"keys outside the specification: {', '.join(extra)}")
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        extensions.append("metadata is not a mapping of text to text")
    return Verdict(violations, extensions)


def _violations(fields: dict[str, Any], file: Path) -> Iterator[str]:
    if file.name not in ("SKILL.md", "skill.md"):
        yield "the file must be named SKILL.md"
    for key, limit in _LENGTHS.items():
        value = fields.get(key)
        if not isinstance(value, str | None):
            yield f"{key} must be text"
        elif value and len(value.strip()) > limit:
            yield f"{key} has {len(value.strip()):,} characters, and the limit is {limit:,}"
        elif key != "compatibility" and not (value and value.strip()):
            yield f"{key} is required"
    if isinstance(name := fields.get("name"), str) and (name := unicodedata.normalize("NFKC", name.strip())):
        if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
            yield f"the name {name!r} must be lower-case letters and digits, joined by single hyphens"
        if name != unicodedata.normalize("NFKC", file.parent.name):
            yield f"the name {name!r} must be that of its folder, {file.parent.name!r}"
