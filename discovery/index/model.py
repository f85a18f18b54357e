"""What the index needs from an embedding model, and the adapter for a caller's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from discovery.errors import ModelError
from discovery.index.arrays import Array, Floats, unit
from discovery.index.examples import CONTINUATIONS, PROBES, SMALL_TALK, TASKS
from discovery.index.words import Span

_BATCH = 64


@runtime_checkable
class Encoder(Protocol):
    """A caller's own encoder, such as an embedding API. It may also have `encode_query`, with the same signature."""

    @property
    def name(self) -> str:
        """Vectors are cached under this name, so it must change when they would."""

    def encode(self, texts: list[str], /) -> ArrayLike:
        """One vector for each text. A call has at most 64 texts."""


class Model(ABC):
    """Gives unit vectors. A text's vector does not depend on the texts that come with it."""

    fingerprint: str
    reads_words = False
    """Whether one pass over a text also gives vectors for its words and clauses."""

    @abstractmethod
    def documents(self, texts: Sequence[str]) -> Floats:
        """A row for each capability's text."""

    @abstractmethod
    def queries(self, texts: Sequence[str]) -> Floats:
        """A row for each request."""

    def records(self, texts: Sequence[str]) -> Array:
        """What the index stores for each text, as a row of bytes: its vector, then any word vectors."""
        return self.documents(texts).view(np.uint8)

    def spans(self, text: str, passages: Sequence[Span], spans: Sequence[Span]) -> Floats:
        """A row for a request, which is read in `passages`, then one for each span of it."""
        vectors = self.queries([text[start:end] for start, end in (*passages, *spans)])
        return np.vstack((unit(vectors[: len(passages)].sum(axis=0, keepdims=True)), vectors[len(passages) :]))

    def common_words(self) -> list[str]:
        """The whole English words of its vocabulary, commonest first, where that is known."""
        return []

    @cached_property
    def profile(self) -> Mapping[str, Array]:
        """The example sentences' vectors, and the mean cosines of unrelated and of matching texts."""
        return self._measure()

    def _measure(self) -> Mapping[str, Array]:
        examples = self.queries([*TASKS, *SMALL_TALK, *CONTINUATIONS])
        cosines = examples[: len(PROBES)] @ self.documents([text for _, text in PROBES]).T
        matching = np.eye(len(PROBES), dtype=bool)
        return {"examples": examples, "scale": np.array([cosines[~matching].mean(), cosines[matching].mean()])}


class CallerModel(Model):
    """Batches and checks the calls to an `Encoder`."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.fingerprint = f"caller:{encoder.name}"

    def documents(self, texts: Sequence[str]) -> Floats:
        return self._batched(self._encoder.encode, texts)

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._batched(getattr(self._encoder, "encode_query", self._encoder.encode), texts)

    def _batched(self, encode: Callable[[list[str]], ArrayLike], texts: Sequence[str]) -> Floats:
        batches = [np.asarray(encode(list(texts[at : at + _BATCH])), np.float32) for at in range(0, len(texts), _BATCH)]
        vectors = np.concatenate(batches)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ModelError(
                f"The encoder {self._encoder.name!r} must return one vector of finite numbers for each text; "
                f"for {len(texts)} texts it returned an array of shape {vectors.shape}."
            )
        return unit(vectors)
