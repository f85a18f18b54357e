"""A request, measured against a catalog."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from discovery.index.arrays import Mask
from discovery.index.catalog import Catalog
from discovery.ranking.confidence import Evidence
from discovery.ranking.readings import Message
from discovery.ranking.request import Earlier
from discovery.ranking.signals import Candidates
from discovery.ranking.spread import Flow, flows
from discovery.ranking.weights import Mode

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_ID = re.compile(r"\d{3}|[A-Za-z]\d{2}|#\d|\b(?:ID|id)\b")


class Case(NamedTuple):
    """No weight has been applied to it yet, so that fitting and ranking share it."""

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
