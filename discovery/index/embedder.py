"""Keeps one model's vectors in step with the catalog: at once, or in a thread while queries go on."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import xxhash

from discovery.errors import ModelError
from discovery.index.arrays import Array, load_arrays, save_arrays
from discovery.index.background import Background, native_work
from discovery.index.encoder import ModelHandle
from discovery.index.model import Model
from discovery.index.snapshot import Snapshot
from discovery.index.texts import embedded_text
from discovery.index.vector_cache import VectorCache

if TYPE_CHECKING:
    from discovery.index.dense import Dense

Progress = Callable[[str, int, int], None]
"""Called with a stage, how much of it is done, and its size, which is 0 where that is unknown."""

_FEW = 64
"""So many texts are embedded without handing the work to a thread."""
_CHUNK = 256


class Embedder:
    """One model's vectors for each snapshot that is in use."""

    def __init__(
        self,
        handle: ModelHandle,
        progress: Progress | None,
        background: Background | None,
        characters: int | None = None,
    ) -> None:
        """With `characters`, only so much of each text is embedded."""
        self.handle = handle
        self._characters = characters
        self._progress = progress or (lambda stage, done, total: None)
        self._background = background
        self._ready: WeakKeyDictionary[Snapshot, Dense | None] = WeakKeyDictionary()
        self._latest: Mapping[str, Array] = {}
        self._busy = threading.Lock()
        self._trying = threading.Lock()

    def now(self, snapshot: Snapshot) -> "Dense":
        """The vectors, however long they take."""
        if dense := self._ready.get(snapshot):
            return dense
        if self.handle.cached() is None:
            self._progress(f"Preparing {self.handle.name}", 0, 0)
        model = self.handle.prepared()
        with self._busy:
            dense = self._ready[snapshot] = self._ready.get(snapshot) or self._update(model, snapshot, math.inf)
        assert dense is not None
        return dense

    def soon(self, snapshot: Snapshot) -> "Dense | None":
        """The vectors if they are quick to get. Otherwise None, and a thread prepares them if that is allowed."""
        if dense := self._ready.get(snapshot):
            return dense
        with self._trying:
            working = self._background and self._background.working
            if not working and snapshot not in self._ready and self._busy.acquire(blocking=False):
                try:
                    model = self.handle.cached()
                    self._ready[snapshot] = self._update(model, snapshot, _FEW) if model else None
                finally:
                    self._busy.release()
        if (dense := self._ready.get(snapshot)) is None and self._background:
            self._background.run(lambda: self.now(snapshot))
        return dense

    def _version(self, model: Model) -> str:
        return f"{model.fingerprint} {self._characters}"

    def _update(self, model: Model, snapshot: Snapshot, limit: float) -> "Dense | None":
        """The snapshot's vectors, unless more than `limit` texts would have to be embedded."""
        from discovery.index.dense import PROFILE, Dense, dense_arrays, record_size

        path = snapshot.path.with_suffix(f".{xxhash.xxh3_64_hexdigest(self._version(model).encode())}.index")
        old = self._latest or load_arrays(path) or {}
        keys = snapshot.arrays["text_keys"]
        if not old or not np.array_equal(old["text_keys"], keys):
            with native_work():
                profile = {name: old[name] for name in PROFILE if name in old} or model.profile
            records = np.empty((len(keys), record_size(profile)), np.uint8)
            if not self._fill(records, model, snapshot, old, limit, path):
                return None
            with native_work():
                old = save_arrays(path, {"text_keys": keys, **dense_arrays(records, profile, old)})
        self._latest = old
        return Dense(model, old)

    def _fill(
        self, records: Array, model: Model, snapshot: Snapshot, old: Mapping[str, Array], limit: float, path: Path
    ) -> bool:
        """Take each record from the old index, else from the cache, else from the model."""
        old_rows = {key: row for row, key in enumerate(old["text_keys"].tolist())} if old else {}
        keys: list[int] = snapshot.arrays["text_keys"].tolist()
        if old_rows:
            np.take(old["records"], [old_rows.get(key, 0) for key in keys], axis=0, out=records, mode="clip")
        lacking: dict[int, list[int]] = {}
        for row, key in enumerate(keys):
            if key not in old_rows:
                lacking.setdefault(key, []).append(row)
        cache = VectorCache(path.parent, self._version(model))
        with _one_builder(path) if len(lacking) > _FEW and limit == math.inf else contextlib.nullcontext():
            for key, record in cache.get(list(lacking)):
                if len(record) == records.shape[1]:
                    records[lacking.pop(key)] = record
            if len(lacking) > limit:
                return False
            pending = list(lacking)
            for start in range(0, len(pending), _CHUNK):
                chunk = pending[start : start + _CHUNK]
                self._progress(f"Embedding with {self.handle.name}", start, len(pending))
                texts = [embedded_text(snapshot.descriptor(lacking[key][0]))[: self._characters] for key in chunk]
                with native_work():
                    embedded = model.records(texts)
                if embedded.shape[1] != records.shape[1]:
                    raise ModelError(f"The vectors of {self.handle.name!r} have changed width. Give it a new name.")
                cache.put(chunk, embedded)
                for key, record in zip(chunk, embedded, strict=True):
                    records[lacking[key]] = record
                self._progress(f"Embedding with {self.handle.name}", start + len(chunk), len(pending))
        return True


@contextlib.contextmanager
def _one_builder(path: Path) -> Iterator[None]:
    """Let one process embed a catalog while the others wait for its vectors. A read-only folder has no lock."""
    from filelock import FileLock

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(FileLock(path.with_name(f"build-{path.name[0]}.lock")))
        yield
