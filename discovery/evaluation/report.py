"""One evaluation of a catalog, from start to finish."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from discovery.engine import Engine
from discovery.errors import InputError
from discovery.evaluation.audit import Finding, Gap, audit, find_gaps
from discovery.evaluation.baselines import BASELINE_MODEL, bm25_baseline, dense_baseline
from discovery.evaluation.labels import Written, read_requests
from discovery.evaluation.misses import Miss, Point, budget_curve, explain
from discovery.evaluation.outcomes import Outcome, Run, prepare_for, run_baseline, run_engine

FORMAT = 1
"""The version of a saved report. Every later release must read it."""
OURS = "discovery"


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """All that `discovery eval` shows."""

    format: int = FORMAT
    capabilities: int
    unseen: int
    """How many more are kept from the model, or did not load."""
    budget: int
    requests: Mapping[str, int]
    """How many `need something`, `need nothing`, `only rule out` or have `no label`."""
    runs: Mapping[str, Run]
    """By system: `discovery`, then `bm25` and `dense`. Empty without labels."""
    curve: Sequence[Point]
    misses: Sequence[Miss]
    never_shown: Mapping[str, int]
    """The capabilities that no request which needs them was shown, with the number of those requests."""
    findings: Sequence[Finding]
    gaps: Sequence[Gap]

    def figure(self, measure: str) -> float:
        """The engine's mean for one measure, such as `recall@5`."""
        figures = self.runs[OURS].figures if self.runs else {}
        if measure not in figures:
            measured = f"they measure {', '.join(figures)}" if figures else "none has a `relevant` label"
            raise InputError(f"These requests don't measure {measure!r}: {measured}.")
        return figures[measure].mean


def evaluate(
    engine: Engine, requests: Written | Iterable[Written] = (), *, budget: int | None = None, baselines: bool = True
) -> Report:
    """Measure an engine on labelled requests, and find what to improve in its catalog.

    Args:
        engine: The engine or view to measure. Nothing is recorded in it.
        requests: Files or folders of requests, or mappings with `query` and, for labels, `relevant`.
        budget: The tokens that a turn may use; by default the engine's own.
        baselines: Whether to run BM25 and sentence-transformers plus FAISS too. The second takes seconds to load.
    """
    if not engine.catalog:
        raise InputError(
            "No capabilities are available to evaluate. Name a folder with --from, or run `discovery check`."
        )
    tiers = engine.config.tiers if budget is None else dataclasses.replace(engine.config.tiers, budget=budget)
    sources = [requests] if isinstance(requests, str | os.PathLike | Mapping) else requests
    every = read_requests(sources, engine.capabilities)
    labelled = [request for request in every if request.has_labels]
    prepare_for(engine, every)
    runs = {OURS: run_engine(engine, labelled, tiers.budget)} if labelled else {}
    if labelled and baselines:
        corpus, model = list(engine.catalog.values()), engine.config.model or BASELINE_MODEL
        runs["bm25"] = run_baseline(engine, bm25_baseline(corpus), labelled, tiers)
        runs["dense"] = run_baseline(engine, dense_baseline(corpus, model), labelled, tiers)
    outcomes = runs[OURS].outcomes if runs else ()
    return Report(
        capabilities=len(engine.catalog),
        unseen=len(engine.capabilities) - len(engine.catalog) + sum(p.action == "skipped" for p in engine.problems),
        budget=tiers.budget,
        requests=dict(Counter(request.expectation for request in every)),
        runs=runs,
        curve=budget_curve(engine, labelled, tiers),
        misses=list(explain(engine, outcomes)),
        never_shown=_never_shown(outcomes),
        findings=audit(engine),
        gaps=find_gaps(engine, [request for request in every if not request.has_labels]),
    )


def _never_shown(outcomes: Sequence[Outcome]) -> dict[str, int]:
    needed = Counter(id for outcome in outcomes for id in outcome.request.relevant or ())
    missed = Counter(id for outcome in outcomes for id in outcome.missed)
    return {id: count for id, count in missed.most_common() if count == needed[id]}
