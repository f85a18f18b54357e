"""The catalog's edges as a networkx graph, and that graph as text, Mermaid and GraphML."""

from __future__ import annotations

import re
from collections.abc import Iterator

import networkx as nx

from discovery.index.catalog import Catalog
from discovery.index.links import COMPOSED_WITH, DEPENDS_ON

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MERMAID_SYNTAX = re.compile(r"[^\w ./-]")


def dependency_graph(catalog: Catalog, centre: str | None = None, depth: int = 3) -> nx.DiGraph[str]:
    """Nodes have a `name` and a `kind`, and edges a `type` and a `reason`.

    With a `centre`, it holds that id's companions, and what it needs or is needed by within `depth` edges.
    """
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from((entry.id, {"name": entry.name, "kind": entry.kind}) for entry in catalog.entries)
    graph.add_edges_from((e.source, e.target, {"type": e.type, "reason": e.reason}) for e in catalog.edges())
    if centre is not None:
        needs = of_type(graph, DEPENDS_ON)
        near = {
            *nx.all_neighbors(graph, centre),
            *nx.single_source_shortest_path_length(needs, centre, depth),
            *nx.single_source_shortest_path_length(needs.reverse(copy=False), centre, depth),
        }
        graph.remove_nodes_from([id for id in graph if id not in near])
    return graph


def of_type(graph: nx.DiGraph[str], type: str) -> nx.DiGraph[str]:
    """A view with all the nodes, and the edges of one type."""
    view: nx.DiGraph[str] = nx.subgraph_view(graph, filter_edge=lambda a, b: graph[a][b]["type"] == type)
    return view


def tree(graph: nx.DiGraph[str], centre: str) -> Iterator[str]:
    """The lines that show a neighbourhood. Each capability is given once in a section, by its shortest path."""
    needs = of_type(graph, DEPENDS_ON)
    companions = nx.ego_graph(of_type(graph, COMPOSED_WITH).to_undirected(), centre)
    yield centre
    for title, view in {"needs": needs, "needed by": needs.reverse(copy=False), "used with": companions}.items():
        if branches := dict(nx.bfs_successors(view, centre)):
            if branches[centre]:
                yield title
            yield from _branches(view, branches, centre, "")


def edge_list(graph: nx.DiGraph[str]) -> Iterator[str]:
    """A line for each edge."""
    for source, target, fields in distinct_edges(graph):
        yield f"{source} {'needs' if fields['type'] == DEPENDS_ON else 'is used with'} {target}  ({fields['reason']})"


def mermaid(graph: nx.DiGraph[str]) -> str:
    """A flowchart: skills are rounded, and a dotted line joins companions."""
    keys = {id: f"n{number}" for number, id in enumerate(graph)}
    lines = ["flowchart LR"]
    for id in graph:
        kind = graph.nodes[id]["kind"]
        label = _mermaid_text(id.removeprefix(f"{kind}:"))
        lines.append(f"  {keys[id]}([{label}])" if kind == "skill" else f"  {keys[id]}[{label}]")
    for source, target, fields in distinct_edges(graph):
        arrow = "-->" if fields["type"] == DEPENDS_ON else "-.-"
        lines.append(f"  {keys[source]} {arrow}|{_mermaid_text(fields['reason'])}| {keys[target]}")
    return "\n".join(lines)


def graphml(graph: nx.DiGraph[str]) -> str:
    """GraphML, in ASCII, for Gephi, yEd or networkx."""
    return _NOT_XML.sub("", re.sub(r"&#6553[45];", "", "\n".join(nx.generate_graphml(graph))))


def distinct_edges(graph: nx.DiGraph[str]) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Every edge, but only one of the two between a pair of companions."""
    for source, target, fields in graph.edges(data=True):
        back = graph.get_edge_data(target, source)
        if not (fields["type"] == COMPOSED_WITH and back and (back["type"] == DEPENDS_ON or target < source)):
            yield source, target, fields


def _branches(graph: nx.Graph[str], branches: dict[str, list[str]], parent: str, indent: str) -> Iterator[str]:
    for child in (children := branches.get(parent, [])):
        fork, stem = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
        yield f"{indent}{fork}{child}  ({graph[parent][child]['reason']})"
        yield from _branches(graph, branches, child, indent + stem)


def _mermaid_text(text: str) -> str:
    return '"' + _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", text or " ") + '"'
