"""Finds the edges between capabilities: those declared, and those that schemas and bodies imply."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

from discovery.capability import Entry
from discovery.index.clues import Clues, is_handle
from discovery.index.names import Names

DEPENDS_ON = "DEPENDS_ON"
COMPOSED_WITH = "COMPOSED_WITH"

Presets = Mapping[str, Sequence[str]]

_SAME_NAME = 3
_NAMESAKES_COMPARED = 100
_PROVIDERS = 3
_LEAST_SHARE = 0.1
_PRESET_NEIGHBOURS = 8


class Basis(IntEnum):
    """What an edge rests on."""

    DECLARED = 0
    HANDLE = 1
    """The source requires an id or a token that the target yields."""
    VALUE = 2
    """The source requires some other value that the target yields."""
    CALL = 3
    """The source's body calls the target, a tool."""
    MENTION = 4
    """The source's body names the target, another skill."""
    COMPOSED = 5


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


def find_links(
    entries: Sequence[Entry], clues: Sequence[Clues], names: Names, presets: Presets
) -> tuple[list[Link], dict[int, list[str]]]:
    """The links, at most one for each ordered pair, and each row's declared prerequisites that match nothing."""
    links: list[Link] = []
    missing: dict[int, list[str]] = {}
    for row, clue in enumerate(clues):
        for name in clue.depends_on:
            # A skill may be written as a path, such as `read-qc/fastp-workflow`.
            rows = names.spelled_like(name) or names.spelled_like(f"skill:{name.rpartition('/')[2]}")
            targets = _meant(rows, row, entries)
            links += [Link(row, target, Basis.DECLARED, "declared") for target in targets]
            if not targets and row not in rows:
                missing.setdefault(row, []).append(name)
    links += _input_links(entries, clues)
    links += _body_links(entries, clues, names)
    links += _composed_links(entries, clues, names, presets)
    first: dict[tuple[int, int], Link] = {}
    for link in links:
        first.setdefault((link.source, link.target), link)
    return sorted(first.values(), key=lambda link: link.source), missing


def _meant(rows: Sequence[int], row: int, entries: Sequence[Entry]) -> list[int]:
    """Which of some namesakes `row` means: those on its own server if any, and tools before skills."""
    rows = [other for other in rows[:_NAMESAKES_COMPARED] if other != row]
    if len(rows) > 1:
        rows = [other for other in rows if entries[other].server == entries[row].server is not None] or rows
        rows = [other for other in rows if entries[other].kind == "tool"] or rows
    return rows[:_SAME_NAME]


def _input_links(entries: Sequence[Entry], clues: Sequence[Clues]) -> Iterator[Link]:
    """From a tool to the few of its own service that yield what it requires, unless it declares its needs."""
    offers: dict[tuple[str | None, str], list[tuple[float, int]]] = {}
    for row, clue in enumerate(clues):
        for value, use in clue.gives.items():
            offers.setdefault((_service(entries[row]), value), []).append((use, row))
    shares = {key: _shares(providers) for key, providers in offers.items()}
    for row, clue in enumerate(clues):
        for value, parameter in clue.takes.items() if not clue.depends_on else ():
            basis = Basis.HANDLE if is_handle(value) else Basis.VALUE
            for target, share in shares.get((_service(entries[row]), value), ()):
                yield Link(row, target, basis, f"yields {parameter}", share)


def _service(entry: Entry) -> str | None:
    return entry.server or entry.category or entry.source


def _shares(providers: Sequence[tuple[float, int]]) -> list[tuple[int, float]]:
    """The likeliest providers of one value. One that dozens of tools yield, such as a name, points to none."""
    best = max(use for use, _ in providers)
    rows = [row for use, row in providers if use == best]
    share = min(best, 1 / len(rows))
    return [(row, share) for row in rows[:_PROVIDERS]] if share >= _LEAST_SHARE else []


def _body_links(entries: Sequence[Entry], clues: Sequence[Clues], names: Names) -> Iterator[Link]:
    """From a skill to what its body names. The more that it names, the less each one counts."""
    for row, clue in enumerate(clues):
        keys = sorted(names.by_key.keys() & clue.mentions.split()) if clue.mentions else ()
        named = [_meant(names.by_key[key], row, entries) for key in keys if row not in names.by_key[key][:_SAME_NAME]]
        kinds = Counter(entries[rows[0]].kind for rows in named if rows)
        for rows in named:
            for target in rows:
                kind = entries[target].kind
                basis, reason = (Basis.MENTION, "named") if kind == "skill" else (Basis.CALL, "called")
                yield Link(row, target, basis, f"{reason} in its body", max(1, kinds[kind]) ** -0.5 / len(rows))


def _composed_links(entries: Sequence[Entry], clues: Sequence[Clues], names: Names, presets: Presets) -> Iterator[Link]:
    """Each member of a preset is linked to the next few, so a large preset is no clique."""
    for row, clue in enumerate(clues):
        for name in clue.related:
            for target in _meant(names.spelled_like(name), row, entries):
                yield Link(row, target, Basis.COMPOSED, "declared as related", 1 / len(clue.related))
    for preset, members in presets.items():
        rows = list(dict.fromkeys(row for member in members for row in names.spelled_like(member)[:_SAME_NAME]))
        for place, row in enumerate(rows):
            for step in range(1, min(len(rows), _PRESET_NEIGHBOURS + 1)):
                target = rows[(place + step) % len(rows)]
                yield Link(row, target, Basis.COMPOSED, f"preset {preset}", 1 / (len(rows) - 1))
