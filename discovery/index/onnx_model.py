"""An exported model, run by ONNX Runtime one text at a time.

Int8 inference scales by the whole batch, so batching would make a vector depend on its neighbours.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import onnxruntime
import xxhash
from tokenizers import Tokenizer

from discovery.index.arrays import Floats, checksum
from discovery.index.model import Model, unit

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
MANIFEST = "manifest.json"

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS_PER_QUERY = min(_CORES, 4)
_BULK = 32
_MEAN_AGREEMENT = 0.985
_WORST_AGREEMENT = 0.96


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """How a model was exported."""

    runtime: Literal["int8", "fp32", "torch"]
    fingerprint: str = ""
    query_prompt: str = ""
    document_prompt: str = ""
    probe: list[float] = []
    """The original model's vector for the first probe."""


def fingerprint(folder: Path, manifest: Manifest) -> str:
    """A hash of everything that decides the vectors."""
    digest = xxhash.xxh3_128(f"{manifest.query_prompt}\0{manifest.document_prompt}".encode())
    for name in (GRAPH, TOKENIZER):
        with (folder / name).open("rb") as file:
            digest.update(checksum(file))
    return digest.hexdigest()


def agree(vectors: Floats, expected: Floats) -> bool:
    """Whether an export's vectors are close enough to the original's to stand in for them."""
    cosines = (vectors * expected).sum(axis=1)
    return bool(cosines.min() >= _WORST_AGREEMENT and (len(cosines) == 1 or cosines.mean() >= _MEAN_AGREEMENT))


class OnnxModel(Model):
    """A request spreads over a few threads; a build gives each core a text of its own."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.fingerprint = manifest.fingerprint
        self.manifest = manifest
        self._graph = folder / GRAPH
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = self._open(_THREADS_PER_QUERY)

    def documents(self, texts: Sequence[str]) -> Floats:
        return self._encode([self.manifest.document_prompt + text for text in texts])

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._encode([self.manifest.query_prompt + text for text in texts])

    def _encode(self, texts: Sequence[str]) -> Floats:
        bulk = len(texts) >= _BULK and self._graph.exists()
        session = self._bulk_session if bulk else self._session

        def encode(text: str) -> Any:
            return session.run(["sentence"], {"ids": np.array([self._tokenizer.encode(text).ids], np.int64)})[0][0]

        if not bulk:
            return unit(np.array([encode(text) for text in texts]))
        with ThreadPoolExecutor(_CORES) as pool:
            return unit(np.array(list(pool.map(encode, texts))))

    @cached_property
    def _bulk_session(self) -> Any:
        return self._open(1)

    def _open(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # The fused kernel is slower than the two that it replaces.
        return onnxruntime.InferenceSession(
            str(self._graph), options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
