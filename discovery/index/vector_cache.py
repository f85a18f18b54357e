"""Every vector that was computed, by model and text, so that no build embeds a text twice."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import xxhash

from discovery.index.arrays import FORMAT, Array

_VECTORS_KEPT = 300_000
_SCHEMA = """CREATE TABLE IF NOT EXISTS vectors (
    age INTEGER PRIMARY KEY, key BLOB UNIQUE NOT NULL, vector BLOB NOT NULL, checksum BLOB NOT NULL)"""

_log = logging.getLogger(__name__)


class VectorCache:
    """Shared by the catalogs and processes that use one folder. A failure costs time, and nothing else."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path = folder / f"vectors-{FORMAT}.sqlite"
        self._prefix = xxhash.xxh3_64_digest(fingerprint.encode())

    def get(self, text_keys: Sequence[int]) -> Iterator[tuple[int, Array]]:
        """The intact vectors that are stored for these texts."""
        if not self._path.exists():
            return
        with self._database() as database:
            for text_key in text_keys:
                key = self._key(text_key)
                row = database.execute("SELECT vector, checksum FROM vectors WHERE key = ?", (key,)).fetchone()
                if row and isinstance(row[0], bytes) and xxhash.xxh3_64_digest(key + row[0]) == row[1]:
                    yield text_key, np.frombuffer(row[0], np.uint8)

    def put(self, text_keys: Sequence[int], vectors: Array) -> None:
        """Store vectors in one transaction, and drop the oldest past the bound."""
        pairs = [(self._key(key), vector.tobytes()) for key, vector in zip(text_keys, vectors, strict=True)]
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._database() as database:
            database.execute(_SCHEMA)
            database.executemany(
                "INSERT OR REPLACE INTO vectors (key, vector, checksum) VALUES (?, ?, ?)",
                [(key, vector, xxhash.xxh3_64_digest(key + vector)) for key, vector in pairs],
            )
            database.execute("DELETE FROM vectors WHERE age <= (SELECT max(age) FROM vectors) - ?", (_VECTORS_KEPT,))
            database.commit()

    def _key(self, text_key: int) -> bytes:
        return self._prefix + text_key.to_bytes(8)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        database = sqlite3.connect(":memory:")
        try:
            with contextlib.suppress(sqlite3.OperationalError):  # No folder, or no right to write in it.
                database = sqlite3.connect(self._path, timeout=30)
            yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            _log.info("The vector cache %s was not used: %s", self._path, error)
            if getattr(error, "sqlite_errorcode", None) in (None, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with contextlib.suppress(OSError):
                    self._path.unlink()
        finally:
            database.close()
