"""Writes docs/benchmarks.md and its plots from every stored result: `python -m benchmarks.report`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import plots
from benchmarks.results import Results, load_every
from benchmarks.standings import MEASURES, Standings

DOCS = Path(__file__).parent.parent / "docs"
TITLES = {
    "retrieval": "Retrieval",
    "peers": "Peers",
    "ablation": "Ablation",
    "languages": "Languages",
    "conversations": "Conversations",
    "speed": "Speed",
    "hosts": "Hosts",
    "parsing": "Parsing",
    "faults": "Faults",
    "folders": "`discovery eval`",
}
"""The sections in order. A result that is not named here follows them."""

_METHOD = Path(__file__).with_name("method.md")
_FOLDED_OVER = 45


def build(results: Mapping[str, Results]) -> tuple[str, dict[str, Figure]]:
    """The page, and the figures that it shows, by file name."""
    figures: dict[str, Figure] = {}

    def image(name: str, description: str, figure: Figure) -> str:
        figures[f"{name}.svg"] = figure
        return f"![{description}](plots/{name}.svg)"

    def blocks() -> Iterator[str]:
        yield "# Benchmarks"
        yield "`python -m benchmarks.report` writes this page from `benchmarks/results/`. See the [method](#method)."
        if "retrieval" in results:
            standings = Standings(results)
            yield "## Against other retrievers"
            yield image("overview", "Recall@5 and the time for a request, for each system", plots.overview(standings))
            yield standings.summary().markdown()
            yield image("sets", "Recall@5 on each set", plots.by_set(standings))
            yield from (standings.by_set(measure).markdown() for measure in MEASURES)
        for name in filter(results.__contains__, dict.fromkeys([*TITLES, *sorted(results)])):
            found = results[name]
            yield f"## {TITLES.get(name, name.capitalize())}"
            yield f"`python -m benchmarks.{name} data`, on {found.date}. {found.processor}."
            for table in found.tables:
                yield table.markdown(folded=len(table.rows) > _FOLDED_OVER)
                if name == "conversations" and {"Budget", "In context", "In detail"} <= set(table.columns):
                    yield image("budget", table.title, plots.shares(table, "Budget", "In context", "In detail"))
        yield _METHOD.read_text(encoding="utf-8")

    return "\n\n".join(blocks()), figures


def write(results: Mapping[str, Results], docs: Path) -> None:
    """The same results give the same bytes."""
    page, figures = build(results)
    (docs / "plots").mkdir(parents=True, exist_ok=True)
    (docs / "benchmarks.md").write_text(page, encoding="utf-8")
    with matplotlib.rc_context({"svg.hashsalt": "plots"}):
        for name, figure in figures.items():
            figure.savefig(docs / "plots" / name, metadata={"Date": None, "Creator": None})


def main() -> None:
    results = load_every()
    write(results, DOCS)
    print(f"Wrote docs/benchmarks.md from {', '.join(results)}.")
    if missing := [name for name in TITLES if name not in results]:
        print(f"No results are stored for {', '.join(missing)}.")


if __name__ == "__main__":
    main()
