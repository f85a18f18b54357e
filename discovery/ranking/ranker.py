"""Ranks one view of the catalog: picks the model, measures the request, and has it decided."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from discovery.errors import InputError
from discovery.index.arrays import Mask
from discovery.index.catalog import Catalog, CatalogView
from discovery.index.language import is_foreign
from discovery.index.live import LiveIndex
from discovery.index.threads import one_thread
from discovery.ranking.case import Case
from discovery.ranking.confidence import Evidence
from discovery.ranking.cues import cues_of, tone_of
from discovery.ranking.decision import Ranking, decide
from discovery.ranking.memory import Recorder
from discovery.ranking.named import named_rows
from discovery.ranking.readings import Message, join, read
from discovery.ranking.request import Earlier, History, check_request, earlier_messages
from discovery.ranking.signals import MEANING, TRANSLATED, measure
from discovery.ranking.usage import UsageStore
from discovery.ranking.weights import fitted

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_REPLY_CHARACTERS = 30
_MESSAGES_CACHED = 256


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
        foreign = is_foreign(query) or (
            earlier and len(query) < _REPLY_CHARACTERS and is_foreign(f"{earlier[0].text} {query}")
        )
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
            candidates.signals[TRANSLATED] = candidates.signals[MEANING]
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
        known = self._messages.get(_key(text, dense))
        return known or self._remember(text, dense, read(text, dense, clauses=False))

    def _remember(self, text: str, dense: Dense | None, message: Message) -> Message:
        if len(self._messages) >= _MESSAGES_CACHED:
            self._messages = {}
        if len(text) <= len(message.readings[0].text) + 100:
            self._messages[_key(text, dense)] = message
        return message


def _key(text: str, dense: Dense | None) -> tuple[str, str]:
    return dense.model.fingerprint if dense else "", text.strip()
