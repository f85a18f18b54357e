"""One version of the catalog, as one view sees it."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from discovery.capability import KINDS, CapabilityDescriptor, Entry
from discovery.errors import InputError, NotFoundError
from discovery.index.arrays import Mask
from discovery.index.links import Edge
from discovery.index.postings import keys_of, term_key

if TYPE_CHECKING:
    from discovery.index.live import LiveIndex
    from discovery.index.snapshot import Snapshot

_T = TypeVar("_T")
_MEMO_SIZE = 256
_NAMES_COMPARED = 2000


class Prerequisites(NamedTuple):
    """What a capability declares that it needs."""

    ids: Sequence[str]
    """The ones that this view can see."""
    missing: Sequence[str]
    """The declared names that match nothing in the catalog."""
    withheld: int
    """How many exist but are kept from this view. Their names must not reach the model."""


class Catalog(Mapping[str, CapabilityDescriptor]):
    """An unchanging mapping of id to descriptor. A descriptor is read from the index when it is asked for."""

    def __init__(self, snapshot: Snapshot, admits: Callable[[Entry], bool] | None = None) -> None:
        self.snapshot = snapshot
        self.visible: Mask = np.ones(len(snapshot.entries), dtype=bool)
        if admits is not None:
            self.visible[:] = [admits(entry) for entry in snapshot.entries]
        self._size = int(self.visible.sum())
        self._memo: dict[Hashable, Any] = {}

    @cached_property
    def entries(self) -> Sequence[Entry]:
        """The light records of what this view sees, in source order."""
        return [self.snapshot.entries[row] for row in np.flatnonzero(self.visible).tolist()]

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return (entry.id for entry in self.entries)

    def __contains__(self, id: object) -> bool:
        row = self.snapshot.rows.get(id) if isinstance(id, str) else None
        return row is not None and bool(self.visible[row])

    def __getitem__(self, id: str) -> CapabilityDescriptor:
        return self.snapshot.descriptor(self._row(id))

    def entry(self, id: str) -> Entry:
        """The light record of one capability."""
        return self.snapshot.entries[self._row(id)]

    def named(self, name: str) -> list[str]:
        """The ids that an id, a name or a server-prefixed name can mean, in any spelling."""
        return [self.snapshot.entries[row].id for row in self.snapshot.names.find(name, self.visible)]

    def resolve(self, name: str) -> str:
        """The one id that `name` means. Raises `NotFoundError`, with the choices or the nearest names."""
        ids = self.named(name)
        if len(ids) == 1:
            return ids[0]
        if ids:
            raise NotFoundError(f"{name!r} could be {' or '.join(ids[:10])}. Use one of these ids.")
        near = difflib.get_close_matches(name[:100], self._names_like(name[:100]), n=3)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise NotFoundError(f"No capability is named {name[:200]!r}.{hint}")

    def prerequisites(self, id: str) -> Prerequisites:
        """The direct prerequisites that `id` declares."""
        row = self._row(id)
        targets = self.snapshot.graph.declared(row)
        ids = [self.snapshot.entries[target].id for target in targets if self.visible[target]]
        return Prerequisites(ids, self.snapshot.graph.missing.get(row, ()), len(targets) - len(ids))

    def edges(self) -> Iterator[Edge]:
        """Every edge between two capabilities that this view sees."""
        entries = self.snapshot.entries
        for link in self.snapshot.graph.links():
            if self.visible[link.source] and self.visible[link.target]:
                yield Edge(entries[link.source].id, entries[link.target].id, link.type, link.reason)

    def mask(self, kind: str | None, category: str | None) -> Mask:
        """The rows that this view sees and that pass both filters. A category is compared without case."""
        if kind is not None and kind not in KINDS:
            raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
        if not isinstance(category, str | None):
            raise InputError(f"category must be text, not {category!r}.")
        if kind is None and category is None:
            return self.visible
        mask = self.visible
        if kind is not None:
            mask = mask & self.snapshot.labelled("kind", kind)
        if category is not None:
            mask = mask & self.snapshot.labelled("group", category)
        return mask

    def rarity(self, terms: Sequence[str]) -> list[float]:
        """The idf of each term, from 0 to 1."""
        rarity: list[float] = self.snapshot.postings.rarity(list(map(term_key, terms))).tolist()
        return rarity

    def summary(self) -> dict[str, Any]:
        """How many capabilities and edges there are, in all and of each kind."""
        kinds = Counter(entry.kind for entry in self.entries)
        return {"capabilities": len(self), "kinds": dict(kinds), "edges": dict(Counter(e.type for e in self.edges()))}

    def memo(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Compute something about this whole catalog once, such as its overview."""
        value: _T | None = self._memo.get(key)
        if value is None:
            if len(self._memo) >= _MEMO_SIZE:
                self._memo = {}
            value = self._memo[key] = compute()
        return value

    def _names_like(self, name: str) -> set[str]:
        """The names worth comparing with a misspelt one. In a large catalog, those that share a word with it."""
        if len(self) <= _NAMES_COMPARED:
            return {entry.name for entry in self.entries}
        matches = self.snapshot.postings.match(keys_of(name))
        keep = self.visible[matches.rows]
        rows = matches.rows[keep][np.argsort(-matches.weights[keep])[:_NAMES_COMPARED]]
        return {self.snapshot.entries[row].name for row in rows.tolist()}

    def _row(self, id: str) -> int:
        if id not in self:
            raise KeyError(id)
        return self.snapshot.rows[id]


class CatalogView:
    """The latest catalog under one filter. The filter is applied again only after a change or a refresh."""

    def __init__(self, index: LiveIndex, admits: Callable[[], Callable[[Entry], bool]]) -> None:
        self._index = index
        self._admits = admits
        self._latest: tuple[int, Catalog] | None = None

    def current(self) -> Catalog:
        """The version to use for a whole turn."""
        version, snapshot, latest = self._index.version, self._index.snapshot, self._latest
        if latest is None or latest[0] != version or latest[1].snapshot is not snapshot:
            latest = self._latest = version, Catalog(snapshot, self._admits())
        return latest[1]
