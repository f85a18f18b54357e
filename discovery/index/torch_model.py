"""A model run by sentence-transformers: the reference for an export, and the way to run one that has none."""

import contextlib
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from discovery.index.arrays import Floats, unit
from discovery.index.model import Model


class TorchModel(Model):
    """Loads from the hub's cache when it can, so that a restart needs no network."""

    def __init__(self, name: str, fingerprint: str = "") -> None:
        from sentence_transformers import SentenceTransformer

        self.fingerprint = fingerprint
        self._lock = threading.Lock()
        model = None
        if fingerprint:
            with contextlib.suppress(OSError):
                model = SentenceTransformer(name, device="cpu", local_files_only=True)
        self.model: Any = (model or SentenceTransformer(name, device="cpu")).float()

    def documents(self, texts: Sequence[str]) -> Floats:
        return self._encode(self.model.encode_document, texts)

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._encode(self.model.encode_query, texts)

    def _encode(self, encode: Any, texts: Sequence[str]) -> Floats:
        with self._lock:
            return unit(np.asarray(encode(list(texts), batch_size=1, show_progress_bar=False), np.float32))
