"""A report as one page that loads nothing and runs no script but its own."""

import base64
import hashlib
from importlib.resources import files

from discovery.evaluation import text
from discovery.evaluation.checks import Comparison
from discovery.evaluation.report import Report
from discovery.index.catalog import Catalog


def html_page(report: Report, catalog: Catalog, comparison: Comparison | None = None) -> str:
    """The figures, recall against budget, each miss and finding, and the dependency graph of `catalog`."""
    import jinja2

    from discovery.evaluation.drawing import draw
    from discovery.evaluation.graphs import dependency_graph

    template, style, script = (
        files("discovery.evaluation").joinpath("templates", name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        report=report,
        comparison=comparison,
        text=text,
        drawing=draw(dependency_graph(catalog)),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
