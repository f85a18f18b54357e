"""A report in words: the lines for a terminal, and the phrases that the page shares with them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from discovery.evaluation.checks import Comparison
from discovery.evaluation.metrics import Estimate
from discovery.evaluation.outcomes import BASELINE_SHOWS, SHARES
from discovery.evaluation.report import OURS, Report

MEANINGS = {
    "ndcg@10": "how near the top the needed ones rank",
    "recall@5": "needed ones in the top 5",
    "recall@10": "needed ones in the top 10",
    "mrr": "1 / rank of the first needed one",
    "map@10": "precision at each needed one",
    "needed-shown": "needed ones that reach the context",
    "false-triggers": "shown against the labels",
    "silent": "needed something, shown nothing",
    "shown": "capabilities a turn",
    "tokens": "tokens a turn",
}
FIGURES_NOTE = f"Brackets hold 95% confidence intervals. A baseline shows its top {BASELINE_SHOWS}, with prerequisites."

_T = TypeVar("_T")
_QUERY_CHARACTERS = 100


def headline(report: Report) -> str:
    """What was measured."""
    sorts = ", ".join(f"{count:,} {sort}" for sort, count in report.requests.items())
    requests = f"Requests: {sum(report.requests.values()):,} ({sorts})." if sorts else "No requests were given."
    unseen = f" ({report.unseen:,} more can never be found; `discovery check` says why)" if report.unseen else ""
    return f"Capabilities: {report.capabilities:,}{unseen}. Budget: {report.budget:,} tokens. {requests}"


def figure_rows(report: Report) -> list[list[str]]:
    """A header, then for each measure its name, each system's figure, and its meaning."""
    runs = report.runs.values()
    return [
        ["", *report.runs, ""],
        *(
            [name, *(_figure(name, r.figures[name]) for r in runs), MEANINGS[name]]
            for name in report.runs[OURS].figures
        ),
        ["p50 ms", *(f"{run.p50_ms:.2f}" for run in runs), "time for a request"],
        ["p95 ms", *(f"{run.p95_ms:.2f}" for run in runs), ""],
    ]


def change_rows(comparison: Comparison) -> list[list[str]]:
    """For each measure, its change since the saved run."""
    return [[name, f"{c.mean:+.3f} ({c.low:+.2f} to {c.high:+.2f})"] for name, c in comparison.changes.items()]


def lines(report: Report, comparison: Comparison | None = None, most: int | None = None) -> Iterator[str]:
    """The whole report, with at most `most` items in each list."""

    def section(title: str, items: Sequence[_T], describe: Callable[[_T], Sequence[str]]) -> Iterator[str]:
        if items:
            yield from ("", f"{title}: {len(items):,}")
        for first, *rest in map(describe, items[:most]):
            yield f"  {first}"
            yield from (f"      {line}" for line in rest)
        if most and items[most:]:
            yield f"  and {len(items) - most:,} more; --all or --html lists them."

    yield headline(report)
    if report.runs:
        yield from ("", *_grid(figure_rows(report)), FIGURES_NOTE)
    if comparison:
        yield from ("", f"Change since the saved run, on {comparison.requests:,} shared requests:")
        yield from (f"  {line}" for line in _grid(change_rows(comparison)))
        worse = list(comparison.worse.items())
        yield from section("Requests that fare worse", worse, lambda w: [f"{_quoted(w[0])}: {', '.join(w[1])}"])
    never = list(report.never_shown.items())
    yield from section("Never shown when needed", never, lambda n: [f"{n[0]}, needed by {n[1]}"])
    for kind, title in {"missed": "Misses", "false trigger": "False triggers"}.items():
        misses = [miss for miss in report.misses if miss.kind == kind]
        yield from section(title, misses, lambda m: [f"{m.capability} for {_quoted(m.query)}", m.cause, m.advice])
    titles = {"near-duplicate": "Near-duplicates", "confusable": "Easily confused", "thin": "Thin descriptions"}
    for kind, title in titles.items():
        findings = [finding for finding in report.findings if finding.kind == kind]
        yield from section(title, findings, lambda f: [" and ".join(f.capabilities), f"{f.cause} {f.advice}"])
    if not report.findings:
        yield from ("", "No near-duplicates, confusable pairs or thin descriptions.")
    yield from section(
        "Subjects that nothing serves",
        report.gaps,
        lambda gap: [f"{', '.join(gap.words)} ({len(gap.queries)})", *map(_quoted, [*dict.fromkeys(gap.queries)][:3])],
    )
    if "no label" in report.requests and not report.gaps:
        yield from ("", "Each request without a label was served, or is small talk.")


def _figure(measure: str, value: Estimate) -> str:
    if measure in SHARES:
        return f"{value.mean:.3f} ({value.low:.2f}-{value.high:.2f})"
    return f"{value.mean:,.0f}" if measure == "tokens" else f"{value.mean:.1f}"


def _grid(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _quoted(query: str) -> str:
    line = " ".join(query.split())
    return f'"{line}"' if len(line) <= _QUERY_CHARACTERS else f'"{line[: _QUERY_CHARACTERS - 3]}..."'
