"""Lays the graph out in columns, each capability to the left of what it needs."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from discovery.evaluation.graphs import distinct_edges, of_type
from discovery.index.links import DEPENDS_ON

_MOST_EDGES = 3000
_SWEEPS = 4


class Box(NamedTuple):
    """A capability's place."""

    id: str
    name: str
    kind: str
    column: int
    row: float


class Line(NamedTuple):
    """An edge between two places."""

    source: Box
    target: Box
    needs: bool
    reason: str


class Drawing(NamedTuple):
    """The capabilities that have an edge."""

    boxes: Sequence[Box]
    lines: Sequence[Line]
    omitted: int
    """How many edges were left out, because a page with them all would be slow."""


def draw(graph: nx.DiGraph[str]) -> Drawing:
    """Groups that no dependency joins are stacked, the largest first."""
    edges = list(distinct_edges(graph))
    drawn: nx.DiGraph[str] = nx.DiGraph(edges[:_MOST_EDGES])
    needs = of_type(drawn, DEPENDS_ON).copy()
    boxes: dict[str, Box] = {}
    top = 0.0
    for group in sorted(map(sorted, nx.weakly_connected_components(needs)), key=len, reverse=True):
        columns = _columns(needs.subgraph(group))
        height = max(map(len, columns))
        for column, ids in enumerate(columns):
            for place, id in enumerate(ids):
                row = top + (place + 0.5) * height / len(ids)
                boxes[id] = Box(id, graph.nodes[id]["name"], graph.nodes[id]["kind"], column, row)
        top += height + 0.5
    lines = [Line(boxes[a], boxes[b], e["type"] == DEPENDS_ON, e["reason"]) for a, b, e in drawn.edges(data=True)]
    return Drawing(list(boxes.values()), lines, len(edges) - len(lines))


def _columns(graph: nx.DiGraph[str]) -> list[list[str]]:
    """A cycle shares a column. Each node moves to its neighbours' mean height, which undoes most crossings."""
    cycles = nx.condensation(graph)
    generations = nx.topological_generations(cycles)
    columns = [sorted(id for cycle in each for id in cycles.nodes[cycle]["members"]) for each in generations]
    heights = {id: (place + 0.5) / len(ids) for ids in columns for place, id in enumerate(ids)}
    neighbours = {id: list(nx.all_neighbors(graph, id)) or [id] for id in graph}
    for ids in columns * _SWEEPS:
        ids.sort(key=lambda id: fmean(heights[other] for other in neighbours[id]))
        heights.update((id, (place + 0.5) / len(ids)) for place, id in enumerate(ids))
    return columns
