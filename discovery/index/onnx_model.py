"""An exported model, run by ONNX Runtime one text at a time.

Int8 inference scales by the whole batch, so batching would make a vector depend on its neighbours.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import onnxruntime
import xxhash
from tokenizers import Tokenizer

from discovery.index.arrays import Array, Floats, checksum, load_arrays, save_arrays, unit
from discovery.index.examples import PROBES
from discovery.index.model import Model
from discovery.index.threads import one_thread
from discovery.index.words import Span, Tokens, content_words, pack_words

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
MANIFEST = "manifest.json"

_PROFILE = "profile.index"
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS_PER_QUERY = min(_CORES, 4)
_BULK = 32
_MEAN_AGREEMENT = 0.985
_WORST_AGREEMENT = 0.96


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """How a model was exported."""

    runtime: Literal["int8", "fp32", "torch"]
    fingerprint: str = ""
    mean_pooled: bool = False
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
        self.reads_words = manifest.mean_pooled
        self._folder = folder
        self._graph = folder / GRAPH
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = self._open(_THREADS_PER_QUERY)

    def documents(self, texts: Sequence[str]) -> Floats:
        return unit(self._each(texts, partial(self._sentence, self.manifest.document_prompt)))

    def queries(self, texts: Sequence[str]) -> Floats:
        return unit(self._each(texts, partial(self._sentence, self.manifest.query_prompt)))

    def records(self, texts: Sequence[str]) -> Array:
        if not self.reads_words:
            return super().records(texts)
        centre = self.profile["centre"]

        def record(session: Any, text: str) -> Array:
            tokens = self._tokens(session, self.manifest.document_prompt, text)
            vector = unit(tokens.vectors.sum(axis=0, keepdims=True))[0]
            return np.concatenate((vector.view(np.uint8), pack_words(text, tokens, vector, centre)))

        with one_thread:
            return self._each(texts, record)

    def spans(self, text: str, passages: Sequence[Span], spans: Sequence[Span]) -> Floats:
        if not self.reads_words:
            return super().spans(text, passages, spans)
        read = [self._tokens(self._session, self.manifest.query_prompt, text[a:b], a) for a, b in passages]
        tokens = read[0] if len(read) == 1 else Tokens(*map(np.concatenate, zip(*read, strict=True)))
        return tokens.pooled([(-1, len(text)), *spans])

    def common_words(self) -> list[str]:
        vocabulary = self._tokenizer.get_vocab()
        return [
            word for word in sorted(vocabulary, key=vocabulary.get) if word.isascii() and word.isalpha() and word[3:]
        ]

    def is_mean_pooled(self) -> bool:
        """Whether a text's vector is the mean of its tokens', so that a part of them stands for a part of it."""
        text = PROBES[0][0]
        mean = self._tokens(self._session, self.manifest.query_prompt, text).pooled([(-1, len(text))])
        return mean.size == len(self.manifest.probe) and bool(mean[0] @ self.queries([text])[0] > 0.999)

    def _measure(self) -> Mapping[str, Array]:
        path = self._folder / _PROFILE
        if saved := load_arrays(path):
            return saved
        profile = dict(super()._measure())
        if self.reads_words:
            texts = [text for pair in PROBES for text in pair]
            words = [
                self.spans(text, [(0, len(text))], [span for span, _ in content_words(text)])[1:] for text in texts
            ]
            profile["centre"] = np.concatenate(words).mean(axis=0)
        return save_arrays(path, profile)

    def _sentence(self, prompt: str, session: Any, text: str) -> Any:
        return session.run(["sentence"], {"ids": np.array([self._tokenizer.encode(prompt + text).ids], np.int64)})[0][0]

    def _tokens(self, session: Any, prompt: str, text: str, offset: int = 0) -> Tokens:
        encoding = self._tokenizer.encode(prompt + text)
        vectors = session.run(["tokens"], {"ids": np.array([encoding.ids], np.int64)})[0][0]
        # A token may take in the space before its word, so it is placed by its last character.
        places = [end - 1 - len(prompt) + offset if end > len(prompt) else -1 for _, end in encoding.offsets]
        return Tokens(vectors, np.array(places))

    def _each(self, texts: Sequence[str], run: Callable[[Any, str], Array]) -> Array:
        if len(texts) < _BULK or not self._graph.exists():
            return np.array([run(self._session, text) for text in texts])
        with ThreadPoolExecutor(_CORES) as pool:
            return np.array(list(pool.map(partial(run, self._bulk_session), texts)))

    @cached_property
    def _bulk_session(self) -> Any:
        return self._open(1)

    def _open(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # A pattern is planned for each new length of text, at more cost than gain.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # The fused kernel is slower than the two that it replaces.
        return onnxruntime.InferenceSession(
            str(self._graph), options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
