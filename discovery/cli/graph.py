"""`discovery graph`."""

import sys
from typing import Annotated, Literal

import typer

from discovery.cli.options import ConfigFile, From, IndexDir, Json, open_engine, print_json


def graph(
    name: Annotated[str | None, typer.Argument(help="A capability's name or id. Without one, the whole graph.")] = None,
    depth: Annotated[int, typer.Option(min=1, max=100, help="How many dependency edges to follow from it.")] = 3,
    format: Annotated[Literal["text", "mermaid", "graphml"], typer.Option(help="What to print.")] = "text",
    from_: From = None,
    config: ConfigFile = None,
    index_dir: IndexDir = None,
    as_json: Json = False,
) -> None:
    """Show what a capability needs, what needs it, and what it is used with.

    Example: discovery graph refund-duplicate-charge --from ./skills --format mermaid
    """
    from discovery.cli.catalog import printable
    from discovery.evaluation import graphs

    catalog = open_engine(from_, config, index_dir, prepare="never").capabilities
    centre = None if name is None else catalog.resolve(name)
    shown = graphs.dependency_graph(catalog, centre, depth)
    if as_json:
        nodes = [{"id": id, **fields} for id, fields in shown.nodes(data=True)]
        edges = [{"source": source, "target": target, **fields} for source, target, fields in shown.edges(data=True)]
        print_json({"nodes": nodes, "edges": edges})
    elif format != "text":
        print(graphs.mermaid(shown) if format == "mermaid" else graphs.graphml(shown))
    else:
        for line in graphs.edge_list(shown) if centre is None else graphs.tree(shown, centre):
            print(printable(line))
        for missing in catalog.prerequisites(centre).missing if centre else ():
            print(printable(f"It also needs {missing}, which is not in the catalog."))
    if not shown.edges:
        print(f"{centre or 'The catalog'} has no edges. Declare them with `depends_on` or presets.", file=sys.stderr)
