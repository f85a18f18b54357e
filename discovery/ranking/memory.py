"""Turns usage records into ranking signals."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash

from discovery.capability import CapabilityDescriptor
from discovery.errors import StorageError
from discovery.index.arrays import Array, Floats, Mask, Rows
from discovery.index.postings import Postings, postings_of
from discovery.index.snapshot import Snapshot
from discovery.ranking.request import excerpt
from discovery.ranking.usage import Record, UsageStore

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_EMBEDDED_AT_ONCE = 256
"""After a change of model, each turn embeds so many of the older records."""
_REPEATED = 0.7
"""From this likeness on, a request is all but a repeat. Unrelated texts have 0, and equal ones 1."""

_log = logging.getLogger(__name__)


class Recalled(NamedTuple):
    """By reading and by capability that has records."""

    terms: Floats
    total: Floats | None
    """The sum of the cosines with its recorded requests."""
    nearest: Floats | None


class Memory:
    """The recorded requests of each capability in one snapshot."""

    def __init__(
        self, uses: Mapping[int, Sequence[Record]], dense: Dense | None, analysed: dict[str, tuple[Array, int]]
    ):
        self._rows = np.array(sorted(uses))
        groups = [uses[row] for row in self._rows.tolist()]
        texts = ["\n".join(record.request for record in group) for group in groups]
        self.analysed = {text: analysed.get(text) or postings_of(text) for text in texts}
        self._postings = Postings.of(self.analysed[text] for text in texts)
        self.dense = dense
        if dense:
            blank = bytes(dense.vectors[0].nbytes)
            model = dense.model.fingerprint
            stored = b"".join((use.model == model and use.vector) or blank for group in groups for use in group)
            self._vectors = np.frombuffer(stored, np.float32).reshape(-1, dense.vectors.shape[1])
            self._starts = np.cumsum([0, *map(len, groups[:-1])])
            self._norms = np.linalg.norm(
                np.add.reduceat(self._vectors, self._starts) + dense.vectors[self._rows], axis=1
            )

    def recall(self, vectors: Floats | None, keys: Sequence[int], membership: Floats) -> Recalled:
        """Compare each reading with every record."""
        matches = self._postings.match(keys)
        terms: Array = np.array(
            [np.bincount(matches.rows, matches.weights * own[matches.terms], len(self._rows)) for own in membership]
        )
        if vectors is None or not self.dense:
            return Recalled(terms, None, None)
        cosines = vectors @ self._vectors.T
        return Recalled(terms, np.add.reduceat(cosines, self._starts, 1), np.maximum.reduceat(cosines, self._starts, 1))

    def best_rows(self, recalled: Recalled, allowed: Mask, count: int) -> Rows:
        """The allowed rows whose records are most like the request."""
        scores = recalled.terms if recalled.total is None else recalled.terms + 4 * recalled.total / self._norms
        rows: Rows = self._rows[np.argsort(-scores.max(axis=0))]
        return rows[allowed[rows]][:count]

    def signals(self, recalled: Recalled, rows: Rows, meaning: Floats | None) -> dict[str, Floats]:
        """Each is 0 for a row without records, and never below, so a record can only help."""
        places = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
        has = self._rows[places] == rows
        signals = {"recorded_terms": recalled.terms[:, places] * has}
        if self.dense and meaning is not None and recalled.total is not None and recalled.nearest is not None:
            own = self.dense.unscaled(meaning)
            blended = self.dense.scaled((recalled.total[:, places] + own) / self._norms[places])
            nearest = self.dense.scaled(recalled.nearest[:, places]) / self.dense.scaled(1)
            signals["recorded_meaning"] = np.maximum(blended - meaning, 0) * has
            signals["recorded_nearest"] = np.maximum(nearest - _REPEATED, 0) / (1 - _REPEATED) * has
        return signals


class Recorder:
    """Keeps a `Memory` in step with the records on disk, which any process may add to."""

    def __init__(self, usage: UsageStore, catalog: str) -> None:
        self._usage = usage
        self._catalog = catalog
        self._records: dict[int, Record] = {}
        self._latest: tuple[object, Memory | None] = None, None
        self._lock = threading.Lock()

    def add(self, query: str, capability: CapabilityDescriptor, dense: Dense | None) -> None:
        """Store what is read of a request."""
        c = capability
        record = Record(c.id, excerpt(query).text, self._catalog, c.path, _hash(c.description))
        self._usage.add(_embedded([record], dense)[0] if dense else record)

    def erase(self, id: str | None) -> int:
        """Erase the namespace's records, or those of one id."""
        numbers = [number for number, record in self._usage.records({}).items() if id in (None, record.id)]
        self._usage.erase(numbers)
        return len(numbers)

    def memory(self, snapshot: Snapshot, dense: Dense | None) -> Memory | None:
        """None if nothing in the snapshot has records, or they can't be read just now."""
        stamp = self._usage.stamp()
        if not stamp:
            return None
        with self._lock:
            if self._latest[0] != (stamp, snapshot, dense):
                try:
                    memory = self._load(snapshot, dense)
                except StorageError as error:
                    _log.warning("Ranking goes on without usage records: %s", error)
                    memory = None
                self._latest = (stamp, snapshot, dense), memory
            return self._latest[1]

    def _load(self, snapshot: Snapshot, dense: Dense | None) -> Memory | None:
        self._records = self._usage.records(self._records)
        rows = {number: row for number, use in self._records.items() if (row := self._row(use, snapshot)) is not None}
        if dense and (stale := [number for number in rows if self._records[number].model != dense.model.fingerprint]):
            stale = stale[-_EMBEDDED_AT_ONCE:]
            fresh = dict(zip(stale, _embedded([self._records[number] for number in stale], dense), strict=True))
            self._records |= fresh
            with contextlib.suppress(StorageError):  # A read-only replica embeds them again when it restarts.
                self._usage.save_vectors(fresh)
        uses: dict[int, list[Record]] = {}
        for number, row in rows.items():
            uses.setdefault(row, []).append(self._records[number])
        return Memory(uses, dense, self._latest[1].analysed if self._latest[1] else {}) if uses else None

    def _row(self, record: Record, snapshot: Snapshot) -> int | None:
        """The row of the recorded capability. Another catalog's namesake is not it."""
        row = snapshot.rows.get(record.id)
        if (
            row is None
            or record.catalog == self._catalog
            or (record.path and record.path == snapshot.entries[row].path)
        ):
            return row
        return row if record.description == _hash(snapshot.descriptor(row).description) else None


def _embedded(records: Sequence[Record], dense: Dense) -> list[Record]:
    vectors = dense.model.queries([record.request for record in records])
    pairs = zip(records, vectors, strict=True)
    return [record._replace(model=dense.model.fingerprint, vector=vector.tobytes()) for record, vector in pairs]


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())
