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
from discovery.ranking.confidence import Evidence, Judgement, judge
from discovery.ranking.memory import Recorder
from discovery.ranking.named import named_rows
from discovery.ranking.readings import Message, cues_of, join, read, tone_of
from discovery.ranking.reasons import Reasons
from discovery.ranking.request import Earlier, History, check_request, earlier_messages
from discovery.ranking.signals import Candidates, measure
from discovery.ranking.spread import Flow, flows, spread
from discovery.ranking.usage import UsageStore
from discovery.ranking.weights import Mode, Weights, fitted

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_NAMED = 0.95
"""The least probability of a capability that the request names."""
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
        has_ids = bool(_ID.search(self.message.readings[0].text)) or any(m.from_user for m in self.earlier[:1])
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
        dense = self.dense(catalog)
        if is_foreign(query) or (earlier and is_foreign(f"{earlier[0].text} {query[:200]}")):
            dense = self._index.multilingual(catalog.snapshot) or dense
        case = self.examine(catalog, query, earlier, allowed, dense)
        return decide(case, fitted()[case.mode], k)

    def examine(
        self, catalog: Catalog, query: str, earlier: Sequence[Earlier], allowed: Mask, dense: Dense | None
    ) -> Case:
        """Read a request, and measure its candidates."""
        snapshot = catalog.snapshot
        current = self._remember(query, dense, read(query, dense))
        message = join(current, [self._recall(message.text, dense) for message in earlier])
        memory = self._recorder.memory(snapshot, dense and self.dense(catalog))
        candidates = measure(message, snapshot, dense, memory, allowed)
        tone = tone_of(current, dense)
        facts = {
            "clauses": math.log(len(current.readings)),
            "request_length": math.log1p(len(current.readings[0].keys)),
            "catalog_size": math.log(np.count_nonzero(allowed)) / 5,
            "known_terms": candidates.known,
            "chats": max(tone.chats, 0),
            "sequel": bool(earlier),
            "carries_on": max(tone.carries_on, 0) * bool(earlier),
        }
        evidence = Evidence(candidates.signals, cues_of(current, earlier, tone), facts)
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
    floor = weights.show_above * judgement.served if speaks else weights.speak_above if case.named else math.inf
    shown = [row for row in order if scores[row] >= floor or (speaks and row == best)][: _MOST_SHOWN + len(case.named)]
    reasons = Reasons(case, judgement, brought)
    ranked = order[:k] + _rest(case, order, k - len(order))
    hits = {
        row: Hit(case.catalog.snapshot.descriptor(row), scores.get(row, 0.0), reasons.of(row), row in case.named)
        for row in dict.fromkeys((*ranked, *shown))
    }
    small_talk = not shown and case.evidence.facts["chats"] > 0.1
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
