"""Decides who gets an id when several capabilities claim it."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from discovery.capability import CapabilityDescriptor, Entry, Problem
from discovery.sources.origin import entry_of
from discovery.sources.scan import Source, scan
from discovery.traits import NO_TRAITS


def settle(claims: Sequence[tuple[int, Entry]]) -> tuple[list[tuple[int, str]], list[Problem]]:
    """The winners among `(rank, entry)` claims, as their positions and final ids, and what became of the others.

    The lower rank wins. Namesakes from different servers, or from different files of one root, all stay,
    under longer ids.
    """
    ids = _ids_by_server([entry for _, entry in claims])
    holders: dict[str, int] = {}
    for position, id in enumerate(ids):
        if claims[position][0] < claims[holders.setdefault(id, position)][0]:
            holders[id] = position
    winners: list[tuple[int, str]] = []
    problems: list[Problem] = []
    kept: dict[tuple[str, object], Entry] = {}
    repeats: Counter[str] = Counter()
    for position, (id, (rank, entry)) in enumerate(zip(ids, claims, strict=True)):
        if holders[id] == position:
            winners.append((position, id))
            continue
        best, holder = claims[holders[id]]
        kept[id, _substance(holder)] = holder
        twin = kept.get((id, _substance(entry))) if rank == best else holder
        if twin is None and entry.path and holder.path:
            longer = _longer_id(entry, holder.path, holders, repeats)
            holders[longer] = position
            kept[id, _substance(entry)] = entry
            winners.append((position, longer))
            problems.append(Problem(entry.path, f"{holder.path} is also {id}, so this one is {longer}", "repaired"))
        else:
            path = (twin or holder).path
            place = path if path and path != entry.path else "an earlier definition"
            problems.append(Problem(entry.path or id, f"{id} is taken from {place}", "shadowed"))
    return winners, problems


def settled_fields(item: Entry | CapabilityDescriptor, id: str) -> dict[str, Any]:
    """What to change in a winner whose final id is not its own."""
    server = (item.traits or NO_TRAITS).presumed_server
    return {"id": id, "server": server} if server and id == f"{item.kind}:{server}/{item.name}" else {"id": id}


def read_all(sources: Sequence[Source]) -> tuple[list[CapabilityDescriptor], list[Problem]]:
    """Everything that `sources` hold, with collisions settled, for callers that need no index."""
    origins, scan_problems, _ = scan(sources)
    readings = [(origin.rank, origin.read()) for origin in origins]
    ranked = [(rank, capability) for rank, reading in readings for capability in reading.capabilities]
    winners, collisions = settle([(rank, entry_of(capability)) for rank, capability in ranked])
    chosen = [(ranked[position][1], id) for position, id in winners]
    problems = [*scan_problems, *(problem for _, reading in readings for problem in reading.problems), *collisions]
    return [each if each.id == id else replace(each, **settled_fields(each, id)) for each, id in chosen], problems


def _ids_by_server(entries: Sequence[Entry]) -> list[str]:
    """Each entry's id, with its presumed server put in where two such servers offer one name."""
    servers: dict[str, set[str]] = {}
    presumed = [entry.traits.presumed_server if entry.traits else None for entry in entries]
    for entry, server in zip(entries, presumed, strict=True):
        if server:
            servers.setdefault(entry.id, set()).add(server)
    return [
        f"{entry.kind}:{server}/{entry.name}" if server and len(servers[entry.id]) > 1 else entry.id
        for entry, server in zip(entries, presumed, strict=True)
    ]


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
