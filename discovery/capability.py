"""The records that every stage passes on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from discovery.errors import InputError
from discovery.traits import SkillTraits

KINDS = ("tool", "skill", "extension", "channel", "voice")

_SEPARATORS = re.compile(r"[-_.\s]+")


def name_key(name: str) -> str:
    """The form in which names are compared: `web-search`, `web_search` and `webSearch` share one."""
    return _SEPARATORS.sub("", name).casefold()


@dataclass(frozen=True, slots=True, kw_only=True)
class CapabilityDescriptor:
    """A skill, a tool, or anything else that an agent can be given."""

    kind: str
    name: str
    description: str = ""
    id: str = ""
    """Defaults to `<kind>:<name>`, or `<kind>:<server>/<name>`."""
    content: str | None = None
    """A skill's Markdown body, without frontmatter."""
    input_schema: Mapping[str, Any] | None = None
    output_schema: Mapping[str, Any] | None = None
    category: str | None = None
    tags: Sequence[str] = ()
    server: str | None = None
    depends_on: Sequence[str] = ()
    """Ids or names of prerequisites."""
    keywords: Sequence[str] = ()
    """Search terms and trigger phrases. They are indexed, and never shown."""
    related: Sequence[str] = ()
    """Ids or names of capabilities that are often used with this one."""
    annotations: Mapping[str, Any] | None = None
    """A tool's MCP annotations, under their wire names, such as `readOnlyHint`."""
    path: str | None = None
    """The file that it was read from."""
    source: str | None = None
    """A short label for where it came from, used for grouping and badges."""
    traits: SkillTraits | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"{self.name!r} has the kind {self.kind!r}; use one of {', '.join(KINDS)}.")
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A {self.kind} needs a name, not {self.name!r}.")
        if not self.id:
            prefix = f"{self.server}/" if self.server else ""
            object.__setattr__(self, "id", f"{self.kind}:{prefix}{self.name}")
        if self.description is None:
            object.__setattr__(self, "description", "")
        for field in ("tags", "depends_on", "keywords", "related"):
            values = getattr(self, field)
            if type(values) is not tuple:
                object.__setattr__(self, field, (values,) if isinstance(values, str) else tuple(values or ()))

    def __hash__(self) -> int:
        return hash(self.id)


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The part of a descriptor that stays in memory: enough to name, group and filter it."""

    id: str
    kind: str
    name: str
    server: str | None
    category: str | None
    source: str | None
    path: str | None
    traits: SkillTraits | None
    digest: int
    """A hash of the whole descriptor. It changes when the capability is edited."""


class Problem(msgspec.Struct, frozen=True):
    """Something that was skipped, repaired or shadowed while loading."""

    path: str
    cause: str
    action: str = "skipped"
    """`skipped`, `repaired` or `shadowed`."""

    def __str__(self) -> str:
        return f"{self.path}: {self.action}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Hit:
    """A capability that a request may need."""

    capability: CapabilityDescriptor
    score: float
    """The probability that the request needs it."""
    why: str
    """The evidence, in a line for people."""
    named: bool = False
    """Whether the request names it exactly."""
