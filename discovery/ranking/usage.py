"""The user's records of which capability served which request. They are data, and no part of the index."""

import contextlib
import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from discovery.errors import InputError, StorageError
from discovery.folders import data_dir

VERSION = 1
RECORDS_PER_CAPABILITY = 20
RECORDS_PER_NAMESPACE = 20_000

_CLOCK_TICK_NANOSECONDS = 30_000_000
_creating = threading.Lock()

_SCHEMA = """CREATE TABLE IF NOT EXISTS records (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL, id TEXT NOT NULL, request TEXT NOT NULL,
    catalog TEXT NOT NULL, path TEXT, description TEXT NOT NULL,
    model TEXT, vector BLOB,
    UNIQUE (namespace, id, catalog, request))"""


class Record(NamedTuple):
    """One use. An id alone could be another catalog's, so the three fields after `request` say whose it is."""

    id: str
    request: str
    catalog: str
    path: str | None
    description: str
    """A hash of the capability's description."""
    model: str | None = None
    vector: bytes | None = None
    """The request as `model` embeds it. Kept here so that erasing a record erases it too."""


def usage_path(index_dir: Path | None) -> Path:
    """Beside a named index folder, and never in it, so that deleting the folder keeps the records."""
    return data_dir() / "usage.sqlite" if index_dir is None else Path(f"{index_dir}.usage.sqlite")


class UsageStore:
    """One namespace's records. No file exists until something is recorded."""

    def __init__(self, path: Path, namespace: str = "") -> None:
        self.path = path
        self.namespace = namespace

    def within(self, namespace: str | None, *settings: object) -> "UsageStore":
        """The records of a view: those under its namespace, or without one, under a hash of its settings."""
        if not isinstance(namespace, str | None):
            raise InputError(f"namespace must be text, not {namespace!r}.")
        unnamed = "#" + hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:32]
        return UsageStore(self.path, f"{self.namespace}/{unnamed if namespace is None else json.dumps(namespace)}")

    def stamp(self) -> tuple[int, ...] | None:
        """Differs after any process has written. Closing the file would drop SQLite's locks, so it is not opened."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the same time.
        unsettled = abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_TICK_NANOSECONDS
        return status.st_mtime_ns, status.st_size, status.st_ino, time.monotonic_ns() if unsettled else 0

    def add(self, record: Record) -> None:
        """Store a record, and drop the oldest past the bounds."""
        with self._transaction(write=True) as database:
            values = (self.namespace, *record)
            database.execute("INSERT OR REPLACE INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            for where, keys, bound in (
                ("namespace = ? AND id = ? AND catalog = ?", (record.id, record.catalog), RECORDS_PER_CAPABILITY),
                ("namespace = ?", (), RECORDS_PER_NAMESPACE),
            ):
                oldest = f"SELECT number FROM records WHERE {where} ORDER BY number DESC LIMIT -1 OFFSET {bound}"
                database.execute(f"DELETE FROM records WHERE number IN ({oldest})", (self.namespace, *keys))

    def records(self, known: dict[int, Record]) -> dict[int, Record]:
        """Every record by its number. Those in `known` are not read again."""
        if not self.path.exists():
            return {}
        with self._transaction(write=False) as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                return {}
            numbers = database.execute("SELECT number FROM records WHERE namespace = ?", (self.namespace,)).fetchall()
            select = f"SELECT {', '.join(Record._fields)} FROM records WHERE number = ?"
            return {n: known.get(n) or Record(*database.execute(select, (n,)).fetchone()) for (n,) in sorted(numbers)}

    def save_vectors(self, records: dict[int, Record]) -> None:
        """Keep the vectors of records that another model has just embedded."""
        with self._transaction(write=True) as database:
            values = [(record.model, record.vector, number) for number, record in records.items()]
            database.executemany("UPDATE records SET model = ?, vector = ? WHERE number = ?", values)

    def erase(self, numbers: Sequence[int]) -> None:
        """Delete records, and overwrite their bytes."""
        if numbers:
            with self._transaction(write=True) as database:
                database.executemany("DELETE FROM records WHERE number = ?", [(number,) for number in numbers])

    @contextlib.contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            with _creating:
                if write and not self.path.exists():
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    self.path.touch(mode=0o600)
            with contextlib.closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise StorageError(f"{self.path} was written by a later release. Upgrade to use its records.")
                if write and not version:
                    database.execute(_SCHEMA)
                    database.execute(f"PRAGMA user_version = {VERSION}")
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"The usage records in {self.path} could not be used, and are unchanged: {error}"
            ) from error
