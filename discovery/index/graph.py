"""The graph, with what each capability brings along worked out ahead of any request."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from discovery.capability import Entry
from discovery.index.arrays import Array, as_array
from discovery.index.links import DEPENDS_ON, Basis, Link

_INDIRECT_PREREQUISITES = 64
"""Bounds each closure, which keeps the graph linear in the size of the catalog."""
_USERS = 16
"""A tool that more skills use says nothing about any one of them."""


class Step(NamedTuple):
    """A link that is followed from some hit. Its source is the hit, or the target of an earlier step.

    At depth 0 it is followed backwards, from a tool to a skill that uses it.
    """

    link: Link
    depth: int


class Graph:
    """Reads the arrays that `graph_arrays` made."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._links = msgspec.msgpack.decode(arrays["links"].data, type=list[Link])
        self.missing = msgspec.msgpack.decode(arrays["missing"].data, type=dict[int, list[str]])
        self._steps = arrays["steps"]
        self._starts = arrays["step_starts"]

    def links(self) -> Sequence[Link]:
        """Every link."""
        return self._links

    def steps(self, row: int) -> list[Step]:
        """The links out of a row, then those that reach its indirect prerequisites, nearest first."""
        steps = self._steps[self._starts[row] : self._starts[row + 1]].tolist()
        return [Step(self._links[link], depth) for link, depth in steps]

    def declared(self, row: int) -> list[int]:
        """The rows that a row declares as prerequisites."""
        return [link.target for link, depth in self.steps(row) if depth == 1 and link.basis is Basis.DECLARED]


def graph_arrays(
    entries: Sequence[Entry], links: Sequence[Link], missing: Mapping[int, Sequence[str]], old: Mapping[str, Array]
) -> dict[str, Array]:
    """The stored form of a graph. Most edits change no link, and then the old closures stand."""
    size = len(entries)
    arrays = {"links": as_array(msgspec.msgpack.encode(links)), "missing": as_array(msgspec.msgpack.encode(missing))}
    arrays["skills"] = np.array([entry.kind == "skill" for entry in entries], bool)
    if old and all(np.array_equal(old[name], arrays[name]) for name in ("links", "skills")):
        return arrays | {"steps": old["steps"], "step_starts": old["step_starts"]}
    steps: list[list[int]] = [[] for _ in range(size)]
    for number, link in enumerate(links):
        steps[link.source] += number, 1
    for row, indirect in _closures(links).items():
        steps[row] += indirect
    users: dict[int, list[int]] = {}
    for number, link in enumerate(links):
        if link.type == DEPENDS_ON and (entries[link.source].kind, entries[link.target].kind) == ("skill", "tool"):
            users.setdefault(link.target, []).extend((number, 0))
    for row, backwards in users.items():
        steps[row] += backwards if len(backwards) <= 2 * _USERS else ()
    return arrays | {
        "steps": np.array([value for own in steps for value in own], np.int32).reshape(-1, 2),
        "step_starts": np.cumsum([0, *(len(own) // 2 for own in steps)]),
    }


def _closures(links: Sequence[Link]) -> dict[int, list[int]]:
    """For each row, the link number and depth of each step beyond its declared prerequisites."""
    declared = [(link.source, link.target, n) for n, link in enumerate(links) if link.basis is Basis.DECLARED]
    if not declared:
        return {}
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_weighted_edges_from(declared, weight="number")
    closures: dict[int, list[int]] = {}
    for row, direct in graph.out_degree():
        depths = {row: 0}
        for source, target in islice(nx.bfs_edges(graph, row), direct + _INDIRECT_PREREQUISITES if direct else 0):
            depths[target] = depths[source] + 1
            if source != row:
                closures.setdefault(row, []).extend((graph[source][target]["number"], depths[target]))
    return closures
