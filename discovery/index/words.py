"""Vectors for single words and clauses, pooled from the tokens of one pass through the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discovery.index.arrays import Array, Floats, Rows, unit
from discovery.index.text import WORD, word_terms

Span = tuple[int, int]

KEPT = 32
"""How many words of a capability are stored. Each takes one bit for each dimension, and a byte for its weight."""

_BLOCK = 256
"""So many unpacked words stay in the processor's cache."""
_SIGN_AGREEMENT = 0.8
"""The cosine between a vector and its signs."""


class Tokens(NamedTuple):
    """The vectors that a text's own vector is the mean of."""

    vectors: Floats
    places: Rows
    """Where each token is in the text, or -1 for the model's own markers."""

    def pooled(self, spans: Sequence[Span]) -> Floats:
        """A unit vector for each span."""
        bounds = np.array(spans).reshape(-1, 2)
        inside = (self.places >= bounds[:, :1]) & (self.places < bounds[:, 1:])
        return unit(inside.astype(np.float32) @ self.vectors)


def content_words(text: str) -> list[tuple[Span, tuple[str, ...]]]:
    """The place and the terms of each word that is not a stop word."""
    return [(word.span(), terms) for word in WORD.finditer(text) if (terms := word_terms(word[0]))]


def pack_words(text: str, tokens: Tokens, vector: Floats, centre: Floats) -> Array:
    """The words that say most about a capability: those that come early, and are close to its whole vector."""
    found = content_words(text) or [((-1, len(text)), ("",))]
    numbers: dict[str, int] = {}
    word_of = np.array([numbers.setdefault(terms[0], len(numbers)) for _, terms in found])
    same = (np.arange(len(numbers))[:, None] == word_of).astype(np.float32)
    words = unit(same @ tokens.pooled([span for span, _ in found]))
    weights = np.maximum(words @ vector, 0.05) ** 3 / np.arange(3, len(words) + 3)
    kept = np.argsort(-weights)[:KEPT]
    shares = np.zeros(KEPT, np.uint8)
    shares[: len(kept)] = np.rint(255 * weights[kept] / weights[kept].sum())
    return np.concatenate((shares, np.packbits(words[np.resize(kept, KEPT)] > centre, axis=1).ravel()))


def compare_words(packed: Array, words: Floats) -> tuple[Floats, Floats]:
    """Cosines by centred word, stored word and capability; and the stored words' weights."""
    width = words.shape[1]
    stored = packed[:, KEPT:].reshape(len(packed), KEPT, -1).swapaxes(0, 1)
    bits = np.unpackbits(stored, axis=2, count=width).reshape(-1, width)
    scaled = np.ascontiguousarray(words.T) * np.float32(2 / (_SIGN_AGREEMENT * width**0.5))
    products = [bits[at : at + _BLOCK].astype(np.float32) @ scaled for at in range(0, len(bits), _BLOCK)]
    cosines = np.ascontiguousarray((np.concatenate(products) - scaled.sum(axis=0) / 2).T)
    return cosines.reshape(len(words), KEPT, len(packed)), packed[:, :KEPT].T / np.float32(255)
