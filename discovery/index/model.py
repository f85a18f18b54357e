"""What the index needs from an embedding model, and the adapter for a caller's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from discovery.errors import ModelError
from discovery.index.arrays import Floats, Rows

_BATCH = 64


@runtime_checkable
class Encoder(Protocol):
    """A caller's own encoder, such as an embedding API. It may also have `encode_query`, with the same signature."""

    @property
    def name(self) -> str:
        """Vectors are cached under this name, so it must change when they would."""

    def encode(self, texts: list[str], /) -> ArrayLike:
        """One vector for each text. A call has at most 64 texts."""


class Tokens(NamedTuple):
    """One text, with the vectors that its own vector is the mean of."""

    vectors: Floats
    starts: Rows
    """Where each token begins in the text."""


class Model(ABC):
    """Gives unit vectors. A text's vector does not depend on the texts that come with it."""

    fingerprint: str

    @abstractmethod
    def documents(self, texts: Sequence[str]) -> Floats:
        """A row for each capability's text."""

    @abstractmethod
    def queries(self, texts: Sequence[str]) -> Floats:
        """A row for each request."""

    def passages(self, text: str, spans: Sequence[tuple[int, int]]) -> Floats:
        """A row for a request, then one for each span of it."""
        return self.queries([text, *(text[start:end] for start, end in spans)])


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


def unit(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    return scaled
