"""Decides who gets an id when several capabilities claim it."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import PurePath

from discovery.capability import CapabilityDescriptor, Entry, Problem
from discovery.sources.origin import entry_of
from discovery.sources.scan import Source, scan


def settle(claims: Sequence[tuple[int, Entry]]) -> tuple[list[tuple[int, str]], list[Problem]]:
    """The winners among `(rank, entry)` claims, as their positions and final ids, and what became of the others.

    The lower rank wins. Namesakes from different servers, or from different files of one root, all stay: the later
    ones get a longer id.
    """
    holders: dict[str, int] = {}
    for position, (rank, entry) in enumerate(claims):
        if rank < claims[holders.setdefault(entry.id, position)][0]:
            holders[entry.id] = position
    winners: list[tuple[int, str]] = []
    problems: list[Problem] = []
    kept: dict[tuple[str, object], Entry] = {}
    repeats: Counter[str] = Counter()
    for position, (rank, entry) in enumerate(claims):
        if holders[entry.id] == position:
            winners.append((position, entry.id))
            continue
        best, holder = claims[holders[entry.id]]
        own_id = f"{entry.kind}:{entry.server}/{entry.name}"
        if entry.server and holder.server not in (None, entry.server) and own_id not in holders:
            holders[own_id] = position
            winners.append((position, own_id))
            continue
        kept[entry.id, _substance(holder)] = holder
        twin = kept.get((entry.id, _substance(entry)))
        if rank == best and twin is None and entry.path and holder.path:
            id = _longer_id(entry, holder.path, holders, repeats)
            holders[id] = position
            kept[entry.id, _substance(entry)] = entry
            winners.append((position, id))
            problems.append(Problem(entry.path, f"{holder.path} is also {entry.id}, so this one is {id}", "repaired"))
        else:
            winner = twin if twin and rank == best else holder
            place = winner.path if winner.path and winner.path != entry.path else "an earlier definition"
            problems.append(Problem(entry.path or entry.id, f"{entry.id} is taken from {place}", "shadowed"))
    return winners, problems


def read_all(sources: Sequence[Source]) -> tuple[list[CapabilityDescriptor], list[Problem]]:
    """Everything that `sources` hold, with collisions settled, for callers that need no index."""
    origins, scan_problems, _ = scan(sources)
    readings = [(origin.rank, origin.read()) for origin in origins]
    ranked = [(rank, capability) for rank, reading in readings for capability in reading.capabilities]
    winners, collisions = settle([(rank, entry_of(capability)) for rank, capability in ranked])
    chosen = [(ranked[position][1], id) for position, id in winners]
    problems = [*scan_problems, *(problem for _, reading in readings for problem in reading.problems), *collisions]
    return [each if each.id == id else replace(each, id=id) for each, id in chosen], problems


def _substance(entry: Entry) -> object:
    """Equal for two copies of one skill, and for two definitions in one file."""
    traits = entry.traits
    return traits if traits and traits.checksum else entry.path


def _longer_id(entry: Entry, other_path: str, taken: Container[str], repeats: Counter[str]) -> str:
    """Qualify the name with the first part of the path that sets the entry apart."""
    own, other = PurePath(entry.path or "").with_suffix("").parts, PurePath(other_path).with_suffix("").parts
    part = next((mine for mine, theirs in zip(own, other, strict=False) if mine != theirs), own[-1])
    id = base = f"{entry.kind}:{part}/{entry.name}"
    while id in taken:
        repeats[base] += 1
        id = f"{base}-{repeats[base] + 1}"
    return id
