"""Finds the edges between capabilities: those declared, and those that schemas and bodies imply."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

from discovery.capability import CapabilityDescriptor, Entry
from discovery.index.names import Names

DEPENDS_ON = "DEPENDS_ON"
COMPOSED_WITH = "COMPOSED_WITH"

_SAME_NAME = 3
_PRESET_NEIGHBOURS = 8


class Basis(IntEnum):
    """What an edge rests on."""

    DECLARED = 0
    INPUT = 1
    MENTION = 2
    COMPOSED = 3


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An edge between two rows."""

    source: int
    target: int
    basis: Basis
    reason: str
    share: float = 1.0
    """Below 1 where the target is one of several alternatives."""

    @property
    def type(self) -> str:
        return COMPOSED_WITH if self.basis is Basis.COMPOSED else DEPENDS_ON


class Edge(NamedTuple):
    """An edge between two capabilities, by id."""

    source: str
    target: str
    type: str
    reason: str


class Clues(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What one capability says about others. It is stored, so that an edit rereads one capability."""

    depends_on: Sequence[str]
    related: Sequence[str]


def clues_of(capability: CapabilityDescriptor) -> Clues:
    """Everything that `find_links` needs from a descriptor."""
    return Clues(capability.depends_on, capability.related)


def find_links(
    entries: Sequence[Entry], clues: Sequence[Clues], names: Names, presets: Mapping[str, Sequence[str]]
) -> tuple[list[Link], dict[int, list[str]]]:
    """The links, at most one for each ordered pair, and each row's declared prerequisites that match nothing."""
    links: list[Link] = []
    missing: dict[int, list[str]] = {}
    for row, clue in enumerate(clues):
        for name in clue.depends_on:
            targets = _meant(name, row, entries, names)
            links += [Link(row, target, Basis.DECLARED, "declared") for target in targets]
            if not targets and name != entries[row].id:
                missing.setdefault(row, []).append(name)
    links += _preset_links(presets, names)
    first = {(link.source, link.target): link for link in reversed(links)}
    return sorted(reversed(first.values()), key=lambda link: link.source), missing


def _meant(name: str, row: int, entries: Sequence[Entry], names: Names) -> list[int]:
    """The rows that `row` means by a name: those on its own server if any, and tools before skills."""
    rows = [other for other in names.spelled_like(name)[:100] if other != row]
    if len(rows) > 1:
        rows = [other for other in rows if entries[other].server == entries[row].server is not None] or rows
        rows = [other for other in rows if entries[other].kind == "tool"] or rows
    return rows[:_SAME_NAME]


def _preset_links(presets: Mapping[str, Sequence[str]], names: Names) -> Iterator[Link]:
    """Each member is linked to the next few, so a large preset is no clique."""
    for preset, members in presets.items():
        rows = list(dict.fromkeys(row for member in members for row in names.spelled_like(member)[:_SAME_NAME]))
        for place, row in enumerate(rows):
            for step in range(1, min(len(rows), _PRESET_NEIGHBOURS + 1)):
                target = rows[(place + step) % len(rows)]
                yield Link(row, target, Basis.COMPOSED, f"preset {preset}", 1 / (len(rows) - 1))
