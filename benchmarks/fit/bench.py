"""Measures labelled requests with the product's own ranker, before any weight is applied."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import Query
from discovery import CapabilityDescriptor, Config, Engine
from discovery.index.arrays import Mask
from discovery.index.encoder import ModelHandle
from discovery.ranking.case import Case
from discovery.ranking.request import earlier_messages
from discovery.ranking.weights import Mode

_SAME_SUBJECT = 0.35


class Example(NamedTuple):
    """A measured request. Examples of one situation and set form a group, and groups count about equally."""

    situation: str
    set: str
    case: Case
    relevant: frozenset[int]
    main: frozenset[int]
    """The relevant rows, without those that are labelled only as prerequisites."""


class _WholeTexts:
    """The default model behind a caller's interface, which gives no word vectors."""

    name = "whole-texts"

    def __init__(self) -> None:
        self.encode = ModelHandle(None).prepared().documents


class Bench:
    """Measures requests against catalogs, in one mode."""

    def __init__(self, mode: Mode, folder: Path) -> None:
        self.mode = mode
        self._folder = folder

    def engine(self, corpus: Sequence[CapabilityDescriptor], *, multilingual: bool = False) -> Engine:
        """An engine whose model fits the mode."""
        engine = Engine.from_config(
            Config(sources=tuple(corpus), multilingual=multilingual),
            index_dir=self._folder,
            model=_WholeTexts() if self.mode == "sentences" and not multilingual else None,
            prepare="never" if self.mode == "lexical" else "now",
        )
        if multilingual:
            engine.prepare()
        return engine

    def examine(self, situation: str, name: str, engine: Engine, queries: Iterable[Query]) -> Iterator[Example]:
        """Labels that the catalog lacks are dropped, so a request may come out as needing nothing."""
        catalog = engine.catalog
        for query in queries:
            relevant = frozenset(catalog.snapshot.rows[id] for id in query.relevant if id in catalog)
            declares = query.primary in catalog and catalog.prerequisites(query.primary).ids
            main = frozenset([catalog.snapshot.rows[query.primary]]) if declares else relevant
            yield Example(situation, name, self._case(engine, query, catalog.visible), relevant, main)

    def take_out(self, name: str, engine: Engine, queries: Iterable[Query]) -> Iterator[Example]:
        """Requests that nothing serves, because their labels and every capability like them are filtered out."""
        embedded = Engine.from_sources(list(engine.catalog.values()), self._folder.with_name("words"))
        vectors, rows = embedded.ranker.dense(embedded.catalog).vectors, engine.catalog.snapshot.rows
        for query in queries:
            allowed = (vectors[[rows[id] for id in query.relevant]] @ vectors.T).max(axis=0) < _SAME_SUBJECT
            if allowed.any():
                yield Example("taken out", name, self._case(engine, query, allowed), frozenset(), frozenset())

    def _case(self, engine: Engine, query: Query, allowed: Mask) -> Case:
        earlier = earlier_messages(query.history, query.query)
        dense = None if self.mode == "lexical" else engine.ranker.dense_for(engine.catalog, query.query, earlier)
        return engine.ranker.examine(engine.catalog, query.query, earlier, allowed, dense)
