"""Runs requests through the engine or a baseline, and sums up what happened."""

import time
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from discovery.capability import Hit
from discovery.context.packing import pack
from discovery.context.result import Result
from discovery.engine import Engine
from discovery.evaluation.baselines import Retriever
from discovery.evaluation.metrics import DEPTH, METRICS, Estimate, estimate, estimate_share
from discovery.evaluation.request import Request
from discovery.index.language import is_foreign
from discovery.ranking.decision import Ranking
from discovery.tiers import Tiers

BASELINE_SHOWS = 5
"""A baseline can't abstain or choose a number, so it always shows this many hits."""

SHARES = (*METRICS, "needed-shown", "false-triggers", "silent")
"""The measures that run from 0 to 1."""
FAULTS = ("false-triggers", "silent")
"""The shares for which less is better."""
MEASURES = (*SHARES, "shown", "tokens")


class Outcome(msgspec.Struct, frozen=True):
    """What one system did with one request."""

    request: Request
    ranked: Sequence[str]
    shown: Sequence[str]
    tokens: int
    milliseconds: float

    @property
    def missed(self) -> list[str]:
        """What the request needs and was not shown."""
        return [id for id in self.request.relevant or () if id not in self.shown]

    @property
    def unwanted(self) -> list[str]:
        """What was shown against the labels."""
        return [id for id in self.shown if self.request.needs_nothing or id in self.request.irrelevant]

    def measures(self) -> dict[str, float]:
        """Each of `MEASURES` that the request's labels allow."""
        values = {}
        if relevant := self.request.relevant:
            values = {name: metric(self.ranked, relevant) for name, metric in METRICS.items()}
            values |= {"needed-shown": 1 - len(self.missed) / len(relevant), "silent": float(not self.shown)}
            values |= {"shown": len(self.shown), "tokens": self.tokens}
        if self.request.needs_nothing or self.request.irrelevant:
            values["false-triggers"] = float(bool(self.unwanted))
        return values


class Run(msgspec.Struct, frozen=True):
    """One system's outcomes, and their means."""

    figures: Mapping[str, Estimate]
    p50_ms: float
    p95_ms: float
    outcomes: Sequence[Outcome]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Run":
        """Sum up at least one outcome."""
        measured = [outcome.measures() for outcome in outcomes]
        columns = {name: [values[name] for values in measured if name in values] for name in MEASURES}
        figures = {name: (estimate_share if name in SHARES else estimate)(v) for name, v in columns.items() if v}
        p50, p95 = np.percentile([outcome.milliseconds for outcome in outcomes], [50, 95]).tolist()
        return cls(figures, p50, p95, outcomes)


def prepare_for(engine: Engine, requests: Sequence[Request]) -> None:
    """Wait for every model that these requests can use, so that no figure depends on what was ready when."""
    texts = (*(request.query for request in requests), *(item.description for item in engine.catalog.values()))
    if not engine.ready or any(map(is_foreign, texts)):
        engine.prepare()


def run_engine(engine: Engine, requests: Sequence[Request], budget: int | None = None) -> Run:
    """`discover` is timed, and gives what is shown. `search` gives the ranking."""
    engine.discover("warm up", budget)
    outcomes = []
    for request in requests:
        start = time.perf_counter()
        result = engine.discover(request.query, budget, request.history)
        seconds = time.perf_counter() - start
        ranked = [hit.capability.id for hit in engine.search(request.query, DEPTH, request.history)]
        outcomes.append(_outcome(request, ranked, result, seconds))
    return Run.of(outcomes)


def run_baseline(engine: Engine, retriever: Retriever, requests: Sequence[Request], tiers: Tiers) -> Run:
    """The retriever is timed. Its top hits are then packed as the engine's are, so that tokens compare."""
    catalog = engine.catalog
    retriever("warm up")
    outcomes = []
    for request in requests:
        start = time.perf_counter()
        ranked = retriever(request.query)
        seconds = time.perf_counter() - start
        hits = [Hit(catalog[id], 1 / rank, "baseline") for rank, id in enumerate(ranked[:BASELINE_SHOWS], 1)]
        result = pack(Ranking(catalog, request.query, needed=hits), tiers, engine.count_tokens)
        outcomes.append(_outcome(request, ranked, result, seconds))
    return Run.of(outcomes)


def _outcome(request: Request, ranked: list[str], result: Result, seconds: float) -> Outcome:
    return Outcome(request, ranked, result.ids, result.tokens, seconds * 1000)
