"""Puts the candidates, the named and their prerequisites in order, and chooses those to show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from discovery.capability import Hit
from discovery.index.arrays import Mask
from discovery.index.catalog import Catalog
from discovery.ranking.case import Case
from discovery.ranking.confidence import Judgement, judge
from discovery.ranking.reasons import Reasons
from discovery.ranking.spread import spread
from discovery.ranking.weights import Weights

if TYPE_CHECKING:
    pass

_NAMED = 0.95
"""The least probability of a capability that the request names."""
_MOST_SHOWN = 24
_SMALL_TALK_FROM = 0.55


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
    small_talk = not shown and facts["chats"] + facts["about_you"] / 2 > _SMALL_TALK_FROM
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
