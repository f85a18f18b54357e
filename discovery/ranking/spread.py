"""Passes each likely capability's probability along the graph."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from discovery.index.arrays import Mask
from discovery.index.graph import Graph, Step
from discovery.index.links import Basis

_LEAST_SOURCE = 0.003
_MOST_SOURCES = 24
_NEAR, _FAR = 5, 8
"""An indirect prerequisite counts for less, the more there are before it."""


class Flow(NamedTuple):
    """What one hit passes to one row, before the edge's strength is applied."""

    row: int
    edge: str
    amount: float
    origin: int
    step: Step


def flows(graph: Graph, direct: Mapping[int, float], visible: Mask, allowed: Mask, *, has_ids: bool) -> Iterator[Flow]:
    """Only the request's own matches are sources, so a cycle or a clique can't feed itself.

    `has_ids` says that the conversation already holds an id, which may make a look-up needless.
    """
    for origin in sorted(direct, key=direct.__getitem__, reverse=True)[:_MOST_SOURCES]:
        if direct[origin] < _LEAST_SOURCE:
            return
        reached = {origin}
        for place, step in enumerate(graph.steps(origin)):
            link, depth = step
            start, row = (link.source, link.target) if depth else (link.target, link.source)
            if start in reached and visible[row]:
                reached.add(row)
                if allowed[row]:
                    yield Flow(row, _edge(step, place, has_ids), direct[origin] * link.share, origin, step)


def spread(
    direct: Mapping[int, float], flowing: Iterable[Flow], strengths: Mapping[str, float]
) -> tuple[dict[int, float], dict[int, Flow]]:
    """Each row's probability, and for those that gain noticeably, the flow that gave most."""
    inflow: dict[int, float] = {}
    strongest: dict[int, tuple[float, Flow]] = {}
    for flow in flowing:
        amount = flow.amount * strengths.get(flow.edge, 0.0)
        inflow[flow.row] = inflow.get(flow.row, 0.0) + amount
        if amount > strongest.get(flow.row, (direct.get(flow.row, 0.0) / 10,))[0]:
            strongest[flow.row] = amount, flow
    raised = {row: 1 - (1 - direct.get(row, 0.0)) * (1 - math.tanh(amount)) for row, amount in inflow.items()}
    return {**direct, **raised}, {row: flow for row, (_, flow) in strongest.items()}


def _edge(step: Step, place: int, has_ids: bool) -> str:
    link, depth = step
    if not depth:
        return "used_by_skill"
    if link.basis is Basis.DECLARED:
        return "declared" if depth == 1 else "indirect" if place < _NEAR else "distant" if place < _FAR else "remote"
    return "handle_given" if link.basis is Basis.HANDLE and has_ids else link.basis.name.lower()
