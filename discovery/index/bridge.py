"""Lets an English request find a capability that is described in another language, at no cost to the turn.

The multilingual model embeds such a description once, and a linear map carries the vector into the English
model's space. The map is fitted on this machine, from random English phrases that both models embed.
"""

import random
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from discovery.folders import cache_dir
from discovery.index.arrays import Floats, Rows, load_arrays, save_arrays, unit
from discovery.index.background import Background, native_work
from discovery.index.encoder import ModelHandle
from discovery.index.examples import TASKS
from discovery.index.model import Model
from discovery.index.snapshot import Snapshot
from discovery.index.texts import embedded_text
from discovery.index.vector_cache import VectorCache

_PHRASES, _PHRASE_WORDS, _COMMON_WORDS = 2000, 3, 9000
_CHUNK = 64
_DELAY = 3
"""Seconds before the work starts, so that a short command does not begin what it can't finish."""


class Translated(NamedTuple):
    """The capabilities that are not in English, with their vectors in the English model's space."""

    rows: Rows
    vectors: Floats


class Bridge:
    """Once the vectors are saved, no process needs the multilingual model for them."""

    def __init__(self, english: ModelHandle, multilingual: ModelHandle, folder: Path, *, background: bool) -> None:
        self._english = english
        self._multilingual = multilingual
        self._cache = VectorCache(folder, f"{multilingual.name} as {english.name}")
        self._background = Background(multilingual.name, yields=True, delay=_DELAY) if background else None
        self._known: WeakKeyDictionary[Snapshot, Translated | None] = WeakKeyDictionary()

    def soon(self, snapshot: Snapshot) -> Translated | None:
        """The vectors that are saved. A thread prepares the others, if that is allowed."""
        if snapshot not in self._known and self._load(snapshot) and self._background:
            self._background.run(lambda: self.now(snapshot))
        return self._known[snapshot]

    def now(self, snapshot: Snapshot) -> None:
        """Prepare every vector, however long that takes."""
        if lacking := self._load(snapshot):
            model = self._multilingual.prepared()
            centre, matrix = _linear_map(model, self._english.prepared())
            for start in range(0, len(lacking), _CHUNK):
                rows = lacking[start : start + _CHUNK]
                with native_work():
                    vectors = model.documents([embedded_text(snapshot.descriptor(row)) for row in rows])
                self._cache.put(snapshot.arrays["text_keys"][rows].tolist(), unit((vectors - centre) @ matrix))
            self._load(snapshot)

    def _load(self, snapshot: Snapshot) -> list[int]:
        """Take in the saved vectors, and return the rows that have none."""
        rows = np.flatnonzero(snapshot.arrays["foreign"])
        keys = dict(zip(rows.tolist(), snapshot.arrays["text_keys"][rows].tolist(), strict=True))
        saved = dict(self._cache.get(list(keys.values()))) if keys else {}
        have = {row: saved[key].view(np.float32) for row, key in keys.items() if key in saved}
        self._known[snapshot] = Translated(np.array(list(have)), np.array(list(have.values()))) if have else None
        return [row for row in keys if row not in have]


def _linear_map(source: Model, target: Model) -> tuple[Floats, Floats]:
    """The centre to subtract from a source vector, and the ridge regression that then gives the target's."""
    path = cache_dir() / "models" / f"{source.fingerprint[:16]}-{target.fingerprint[:16]}.map"
    if not (saved := load_arrays(path)):
        chance, words = random.Random(0), target.common_words()[:_COMMON_WORDS]
        phrases = [*TASKS, *(" ".join(chance.sample(words, _PHRASE_WORDS)) for _ in range(_PHRASES))]
        given, wanted = _embedded(source, phrases), _embedded(target, phrases)
        centre = given.mean(axis=0)
        given -= centre
        gram = given.T @ given
        ridge = np.eye(len(gram), dtype=np.float32) * gram.diagonal().mean()
        saved = save_arrays(path, {"centre": centre, "matrix": np.linalg.solve(gram + ridge, given.T @ wanted)})
    return saved["centre"], saved["matrix"]


def _embedded(model: Model, texts: list[str]) -> Floats:
    chunks = []
    for start in range(0, len(texts), _CHUNK):
        with native_work():
            chunks.append(model.documents(texts[start : start + _CHUNK]))
    return np.concatenate(chunks)
