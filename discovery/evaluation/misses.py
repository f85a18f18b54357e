"""Explains each wrong turn, and shows what another budget would change."""

import dataclasses
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from discovery.capability import CapabilityDescriptor
from discovery.context.packing import pack
from discovery.engine import Engine
from discovery.evaluation.metrics import DEPTH
from discovery.evaluation.outcomes import Outcome
from discovery.evaluation.request import Request
from discovery.index.text import WORD, clean, terms
from discovery.index.texts import head_text
from discovery.ranking.decision import Ranking
from discovery.tiers import Tiers

_BUDGETS = (100, 200, 400, 800, 1500, 3000, 6000)
_WORDS_SHOWN = 6
_REQUEST_CHARACTERS = 2000


class Miss(msgspec.Struct, frozen=True):
    """A capability that was needed and not shown (`missed`), or shown against the labels (`false trigger`)."""

    kind: str
    request: str
    query: str
    capability: str
    cause: str
    advice: str


class Point(msgspec.Struct, frozen=True):
    """The share of needed capabilities that one budget shows, and the tokens that it uses on average."""

    budget: int
    recall: float
    tokens: float


def explain(engine: Engine, outcomes: Sequence[Outcome]) -> Iterator[Miss]:
    """Every capability missed, and the first one wrongly shown for each request."""
    for outcome in outcomes:
        if not outcome.missed and not outcome.unwanted:
            continue
        request = outcome.request
        ranking = engine.ranker.rank(request.query, DEPTH, request.history)
        for id in outcome.missed:
            yield Miss("missed", request.id, request.query, id, *_why_missed(engine, ranking, id, outcome.missed))
        for id in outcome.unwanted[:1]:
            yield Miss("false trigger", request.id, request.query, id, *_why_shown(ranking, id))


def budget_curve(engine: Engine, requests: Sequence[Request], tiers: Tiers) -> list[Point]:
    """Recall at a range of budgets, the one in use among them. Each request is ranked once."""
    limits = [dataclasses.replace(tiers, budget=budget) for budget in sorted({*_BUDGETS, tiers.budget})]
    rows = []
    for request in requests:
        if needed := set(request.relevant or ()):
            ranking = engine.ranker.rank(request.query, 0, request.history)
            results = (pack(ranking, limit, engine.count_tokens) for limit in limits)
            rows.append([(len(needed.intersection(result.ids)) / len(needed), result.tokens) for result in results])
    means = np.mean(rows, axis=0).tolist() if rows else []
    return [Point(limit.budget, *mean) for limit, mean in zip(limits, means, strict=False)]


def _why_missed(engine: Engine, ranking: Ranking, id: str, missed: Sequence[str]) -> tuple[str, str]:
    if id not in ranking.catalog:
        unmet = "; ".join(map(str, engine.scope.unmet(engine.capabilities.entry(id))))
        return f"The model can't see it: {unmet or 'it is hidden from the model'}.", "Run `discovery check`."
    if any(hit.capability.id == id for hit in ranking.needed):
        return "It was found, but didn't fit the limits.", "Raise the budget."
    for other in missed:
        needs = ranking.catalog.prerequisites(other).ids if other in ranking.catalog else ()
        if id in needs and other not in ranking.catalog.prerequisites(id).ids:
            return f"It comes with {other}, which was missed too.", "Start with that one."
    cause = f"It is not in the top {DEPTH}."
    for rank, hit in enumerate(ranking.hits, 1):
        if hit.capability.id == id:
            cause = f"It ranks {rank}, at a probability of {hit.score:.2f}, which is too low to show."
    for best in ranking.hits[:1]:
        if best.capability.id != id:
            cause += f" First is {best.capability.id} ({best.score:.2f}: {best.why})."
    absent = _words(ranking.query, ranking.catalog[id], shared=False)
    advice = f"Its description lacks: {absent}. Add those that apply." if absent else "Say what sets it apart."
    if ranking.needed and ranking.catalog.entry(id).kind == "tool":
        advice += " If another capability needs it, name it in that one's `depends_on`."
    return cause, advice


def _why_shown(ranking: Ranking, id: str) -> tuple[str, str]:
    hit = next((hit for hit in ranking.needed if hit.capability.id == id), None)
    if hit is None:
        return "It is pinned, or comes with another capability.", "Check the pins and `depends_on`."
    shared = _words(ranking.query, hit.capability, shared=True)
    advice = 'End its description with "Not for ...", naming such requests.'
    return (
        f"It was shown at a probability of {hit.score:.2f} ({hit.why}).",
        f"Its description shares: {shared}. {advice}" if shared else advice,
    )


def _words(query: str, capability: CapabilityDescriptor, *, shared: bool) -> str:
    """The words of a request that a capability's name, description and keywords have, or lack."""
    described = set(terms(head_text(capability)))
    words = dict.fromkeys(word.casefold() for word in WORD.findall(clean(query[-_REQUEST_CHARACTERS:])))
    chosen = [w for w in words if w[1:].isalpha() and (stems := terms(w)) and described.isdisjoint(stems) != shared]
    return ", ".join(chosen[:_WORDS_SHOWN])
