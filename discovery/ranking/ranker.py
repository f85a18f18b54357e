"""Ranks one view of the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discovery.capability import Hit
from discovery.index.catalog import Catalog, CatalogView
from discovery.index.live import LiveIndex
from discovery.index.text import terms
from discovery.ranking.request import History
from discovery.ranking.usage import UsageStore


@dataclass(frozen=True, slots=True)
class Ranking:
    """One request's hits in one version of the catalog."""

    catalog: Catalog
    query: str
    hits: Sequence[Hit] = ()
    needed: Sequence[Hit] = ()
    lexical: bool = False
    allowed: object = None
    small_talk: bool = False

    def allows(self, id: str) -> bool:
        return id in self.catalog and (self.allowed is None or bool(self.allowed[self.catalog.snapshot.rows[id]]))


class Ranker:
    def __init__(self, index: LiveIndex, view: CatalogView, usage: UsageStore) -> None:
        self._index = index
        self.usage = usage
        self._view = view

    @property
    def catalog(self) -> Catalog:
        return self._view.current()

    def dense(self, catalog: Catalog):
        return self._index.dense(catalog.snapshot)

    def rank(
        self,
        query: str,
        k: int = 10,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
    ) -> Ranking:
        catalog = self.catalog
        allowed = catalog.mask(kind, category)
        if not query.strip() or not allowed.any():
            return Ranking(catalog, query, allowed=allowed)
        snapshot = catalog.snapshot
        matches = snapshot.postings.match(list(dict.fromkeys(terms(query)))[:200])
        scores = np.bincount(matches.rows, matches.weights * (matches.fields < 3) * 0.12, len(allowed)).astype(float)
        dense = self._index.dense(snapshot)
        if dense:
            scores += 14 * (dense.vectors @ dense.model.queries([query])[0])
        odds = np.exp(np.minimum(scores, 50)) * allowed
        p = odds / (odds.sum() + (20 if dense else 2) + (0 if dense else len(odds)))
        for row in np.argsort(-p)[:5].tolist():
            for link, _ in snapshot.graph.steps(row):
                p[link.target] = max(p[link.target], 0.9 * p[row]) * allowed[link.target]
        rows = [row for row in np.argsort(-p)[: max(k, 12)].tolist() if allowed[row]]
        hits = [Hit(snapshot.descriptor(row), float(p[row]), "fused score") for row in rows]
        return Ranking(
            catalog,
            query,
            hits[:k],
            [hit for hit in hits if hit.score > 0.04 and hits[0].score > 0.2],
            not dense,
            allowed,
        )

    def record(self, query: str, id: str) -> None:
        self.catalog.resolve(id)

    def forget(self, id: str | None) -> int:
        return 0
