"""Ranks one view of the catalog: signals, then confidence, then names and the graph."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from discovery.capability import Hit
from discovery.errors import InputError
from discovery.index.arrays import Mask
from discovery.index.catalog import Catalog, CatalogView
from discovery.index.language import is_foreign
from discovery.index.live import LiveIndex
from discovery.index.threads import one_thread
from discovery.ranking.confidence import Evidence, Judgement, judge
from discovery.ranking.cues import cues_of, tone_of
from discovery.ranking.memory import Recorder
from discovery.ranking.named import named_rows
from discovery.ranking.readings import Message, join, read
from discovery.ranking.reasons import Reasons
from discovery.ranking.request import Earlier, History, check_request, earlier_messages
from discovery.ranking.signals import SIGNALS, Candidates, measure
from discovery.ranking.spread import Flow, flows, spread
from discovery.ranking.usage import UsageStore
from discovery.ranking.weights import Mode, Weights, fitted

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_NAMED = 0.95
"""The least probability of a capability that the request names."""
_CHATS = 0.55
_REPLY = 30
_MOST_SHOWN = 24
_MESSAGES_CACHED = 256
_ID = re.compile(r"\d{3}|[A-Za-z]\d{2}|#\d|\b(?:ID|id)\b")


@dataclass(frozen=True, slots=True)
class Ranking:
    """One request's hits in one version of the catalog."""

    catalog: Catalog
    query: str
    hits: Sequence[Hit] = ()
    needed: Sequence[Hit] = ()
    """Those that are worth showing, best first. It is empty for a request that the catalog does not serve."""
    lexical: bool = False
    """Whether the model was not ready."""
    allowed: Mask | None = None
    small_talk: bool = False

    def allows(self, id: str) -> bool:
        """Whether a capability is in the view and passes the request's filters."""
        return id in self.catalog and (self.allowed is None or bool(self.allowed[self.catalog.snapshot.rows[id]]))


class Case(NamedTuple):
    """A request, measured against a catalog. No weight has been applied to it."""

    catalog: Catalog
    query: str
    allowed: Mask
    dense: Dense | None
    message: Message
    earlier: Sequence[Earlier]
    candidates: Candidates
    evidence: Evidence
    named: Sequence[int]

    @property
    def mode(self) -> Mode:
        return "lexical" if self.dense is None else "words" if self.dense.model.reads_words else "sentences"

    def flows(self, direct: Mapping[int, float]) -> list[Flow]:
        """What the graph passes on from these probabilities."""
        has_ids = any(_ID.search(text) for text in (self.message.readings[0].text, *(m.text for m in self.earlier)))
        return list(flows(self.catalog.snapshot.graph, direct, self.catalog.visible, self.allowed, has_ids=has_ids))


class Ranker:
    """It can be shared between threads."""

    def __init__(self, index: LiveIndex, view: CatalogView, usage: UsageStore) -> None:
        self._index = index
        self._view = view
        self.usage = usage
        self._recorder = Recorder(usage, index.name)
        self._messages: dict[tuple[str, str], Message] = {}

    @property
    def catalog(self) -> Catalog:
        """What the model may see now."""
        return self._view.current()

    def dense(self, catalog: Catalog) -> Dense | None:
        """The main model's vectors, if they are ready."""
        return self._index.dense(catalog.snapshot)

    def dense_for(self, catalog: Catalog, query: str, earlier: Sequence[Earlier]) -> Dense | None:
        """The vectors of the model that can read a request. A short reply is in the language of what it follows."""
        foreign = is_foreign(query) or (earlier and len(query) < _REPLY and is_foreign(f"{earlier[0].text} {query}"))
        return (self._index.multilingual(catalog.snapshot) if foreign else None) or self.dense(catalog)

    def rank(
        self,
        query: str,
        k: int = 10,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
    ) -> Ranking:
        """The `k` best hits, and those that are worth showing."""
        if isinstance(k, bool) or not hasattr(k, "__index__") or k < 0:
            raise InputError(f"k must be a whole number, 0 or more, not {k!r}.")
        catalog, earlier = self.catalog, earlier_messages(history, check_request(query))
        allowed = catalog.mask(kind, category)
        if not allowed.any() or not (query.strip() or earlier):
            return Ranking(catalog, query, allowed=allowed)
        dense = self.dense_for(catalog, query, earlier)
        with one_thread:
            case = self.examine(catalog, query, earlier, allowed, dense)
            return decide(case, fitted()[case.mode], k)

    def examine(
        self, catalog: Catalog, query: str, earlier: Sequence[Earlier], allowed: Mask, dense: Dense | None
    ) -> Case:
        """Read a request, and measure its candidates."""
        snapshot = catalog.snapshot
        current = self._remember(query, dense, read(query, dense))
        message = join(current, [self._recall(message.text, dense) for message in earlier])
        main = dense and self.dense(catalog)
        translated = self._index.translated(snapshot) if dense and dense is main else None
        candidates = measure(message, snapshot, dense, translated, self._recorder.memory(snapshot, main), allowed)
        if dense is not main:  # No term is shared across languages, so the meaning has to count for more.
            candidates.signals[SIGNALS.index("translated")] = candidates.signals[SIGNALS.index("meaning")]
        tone = tone_of(current, dense)
        facts = {
            "request_length": math.log1p(len(current.readings[0].keys)),
            "catalog_size": math.log(np.count_nonzero(allowed)) / 5,
            "foreign": dense is not main,
            **tone._asdict(),
            "carries_on": tone.carries_on * bool(earlier),
        }
        evidence = Evidence(candidates.signals, cues_of(message, earlier, tone, candidates.best_matches, dense), facts)
        named = named_rows(query, snapshot, allowed)
        return Case(catalog, query, allowed, dense, message, earlier, candidates, evidence, named)

    def record(self, query: str, id: str) -> None:
        """Store that a capability served a request."""
        if not check_request(query).strip():
            raise InputError("The request to record is empty.")
        catalog = self.catalog
        self._recorder.add(query, catalog[id], self.dense(catalog))

    def forget(self, id: str | None) -> int:
        """Erase the records, or those of one id or name. The capability need not be in the catalog any more."""
        named = self.catalog.named(id) if id else ()
        return self._recorder.erase(named[0] if len(named) == 1 else id)

    def _recall(self, text: str, dense: Dense | None) -> Message:
        """An earlier message was read when it was the request, so it seldom costs a pass through the model."""
        known = self._messages.get((dense.model.fingerprint if dense else "", text.strip()))
        return known or self._remember(text, dense, read(text, dense, clauses=False))

    def _remember(self, text: str, dense: Dense | None, message: Message) -> Message:
        if len(self._messages) >= _MESSAGES_CACHED:
            self._messages = {}
        if len(text) <= len(message.readings[0].text) + 100:
            self._messages[dense.model.fingerprint if dense else "", text.strip()] = message
        return message


def decide(case: Case, weights: Weights, k: int) -> Ranking:
    """Apply the weights to a case."""
    entries, rows = case.catalog.snapshot.entries, case.candidates.rows.tolist()
    judgement = judge(case.evidence, weights) if rows else Judgement(0.0, np.empty(0), np.empty((1, 0)))
    speaks = judgement.served >= weights.speak_above
    direct = dict(zip(rows, (judgement.needs * judgement.served).tolist(), strict=True))
    best = min(direct, key=lambda row: (-direct[row], entries[row].id), default=None)
    direct |= {row: max(direct.get(row, 0.0), _NAMED) for row in case.named}
    flowing = case.flows(direct)
    scores, brought = spread(direct, flowing, weights.edges)
    order = sorted(scores, key=lambda row: (-scores[row], entries[row].id))
    prerequisites = {flow.row for flow in flowing if flow.origin == best}
    if best is not None and prerequisites:
        order.insert(next(place for place, row in enumerate(order) if row == best or row in prerequisites), best)
    order = list(dict.fromkeys((*case.named, *order)))
    floor = weights.show_above if speaks else weights.speak_above if case.named else math.inf
    shown = [row for row in order if scores[row] >= floor or (speaks and row == best)][: _MOST_SHOWN + len(case.named)]
    reasons = Reasons(case, judgement, brought)
    ranked = order[:k] + _rest(case, order, k - len(order))
    hits = {
        row: Hit(case.catalog.snapshot.descriptor(row), scores.get(row, 0.0), reasons.of(row), row in case.named)
        for row in dict.fromkeys((*ranked, *shown))
    }
    facts = case.evidence.facts
    small_talk = not shown and facts["chats"] + facts["about_you"] / 2 > _CHATS
    return Ranking(
        case.catalog,
        case.query,
        [hits[row] for row in ranked],
        [hits[row] for row in shown],
        case.dense is None,
        case.allowed,
        small_talk,
    )


def _rest(case: Case, taken: Sequence[int], count: int) -> list[int]:
    """The rows after the scored ones, for a caller who asks for more."""
    if count <= 0:
        return []
    wanted = min(len(taken) + count, len(case.allowed))
    rest = case.candidates.others.tolist()
    if case.dense and case.message.vectors is not None:
        rest += case.dense.nearest(case.message.vectors[:1], wanted, case.allowed)[0].tolist()
    rest += np.flatnonzero(case.allowed)[:wanted].tolist()
    return [row for row in dict.fromkeys((*taken, *rest)) if row >= 0][len(taken) : wanted]
