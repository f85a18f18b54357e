"""The BM25 index: one sorted array in which each number packs a term, a field, a row and a count.

A look-up is a binary search, and an edit is a merge, so neither walks the catalog in Python.
"""

import string
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import xxhash

from discovery.index.arrays import Array, Floats, Rows
from discovery.index.text import clean, terms

_COUNT_BITS = 7
_ROW_BITS = 19
_FIELD_SHIFT = _COUNT_BITS + _ROW_BITS
_TERM_SHIFT = _FIELD_SHIFT + 2
_COUNT_MASK = (1 << _COUNT_BITS) - 1
_ROW_MASK = (1 << _ROW_BITS) - 1

_K1 = 1.2
_B = 0.75
_WORDS_CACHED = 300_000
_CHUNK = 1 << 20
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


class Field(IntEnum):
    """The texts of a capability that are scored apart."""

    NAME = 0
    HEAD = 1
    """Name, description, tags, keywords, category and server."""
    ALL = 2
    """The head, with the parameters or the body."""
    AGAINST = 3
    """What the description says it is not for."""


class Matches(NamedTuple):
    """Where some terms occur. The first four arrays have an item for each occurrence."""

    terms: Rows
    fields: Rows
    rows: Rows
    weights: Floats
    """BM25 weights."""
    rarity: Floats
    """The idf of each term (rows) in each field (columns)."""


def term_key(term: str) -> int:
    """A term's bits in a posting."""
    return xxhash.xxh3_64_intdigest(term.encode()) >> _TERM_SHIFT << _TERM_SHIFT


class _WordKeys(dict[bytes, tuple[int, ...]]):
    def __missing__(self, word: bytes) -> tuple[int, ...]:
        if len(self) >= _WORDS_CACHED:
            self.clear()
        keys = self[word] = tuple(map(term_key, terms(word.decode())))
        return keys


_word_keys = _WordKeys()


def postings_of(texts: Sequence[str]) -> tuple[Array, list[int]]:
    """The postings of one capability, as row 0, and the length of each field. `texts` are in the order of `Field`."""
    keys: list[int] = []
    lengths = []
    for text in texts:
        before = len(keys)
        words = clean(text).encode().translate(_PUNCTUATION_TO_SPACE).split()
        keys.extend(chain.from_iterable(map(_word_keys.__getitem__, words)))
        lengths.append(len(keys) - before)
    fields = np.arange(len(Field), dtype=np.uint64).repeat(lengths) << _FIELD_SHIFT
    unique, counts = np.unique(np.array(keys, np.uint64) | fields, return_counts=True)
    return unique | np.minimum(counts, _COUNT_MASK).astype(np.uint64), lengths


def at_row(postings: Array, row: int) -> bytes:
    """The postings from `postings_of`, placed in a row."""
    return (postings | np.uint64(row << _COUNT_BITS)).tobytes()


def merge(old: Array, new_rows: Rows, added: bytearray) -> Array:
    """Move each old row to `new_rows[row]`, or drop it where that is -1, and add postings. Consumes `added`."""
    shift = ((new_rows - np.arange(len(new_rows))) << _COUNT_BITS).astype(np.int64).view(np.uint64)
    kept = new_rows >= 0
    for start in range(0, len(old), _CHUNK):
        chunk = old[start : start + _CHUNK]
        rows = (chunk.view(np.int64) >> _COUNT_BITS) & _ROW_MASK
        added += (chunk + shift[rows])[kept[rows]].data
    merged = np.frombuffer(added, np.uint64)
    merged.sort(kind="stable" if 2 * len(old) > len(merged) else None)  # A stable sort is quick on sorted runs.
    return merged


class Postings:
    """Scores terms by BM25."""

    def __init__(self, packed: Array, lengths: Array) -> None:
        self._packed = packed
        self._size = len(lengths)
        mean = lengths.sum(axis=0) / np.maximum((lengths > 0).sum(axis=0), 1)
        self._norms = (_K1 * (1 - _B + _B * lengths / np.maximum(mean, 1))).astype(np.float32).T.ravel()

    def rarity(self, terms: Sequence[str]) -> Floats:
        """The idf of each term (rows) in each field (columns)."""
        return self._idf(np.diff(self._bounds(terms)))

    def match(self, terms: Sequence[str]) -> Matches:
        """Every occurrence of the terms."""
        bounds = self._bounds(terms)
        sizes = np.diff(bounds)
        rarity = self._idf(sizes)
        slices = [self._packed[start:end] for start, end in bounds[:, :: len(Field)].tolist()]
        packed = np.concatenate([self._packed[:0], *slices]).view(np.int64)
        cells = np.arange(sizes.size).repeat(sizes.ravel())
        fields = cells & (len(Field) - 1)
        rows = (packed >> _COUNT_BITS) & _ROW_MASK
        counts = (packed & _COUNT_MASK).astype(np.float32)
        weights = (rarity.ravel() * (_K1 + 1))[cells] * counts / (counts + self._norms[fields * self._size + rows])
        return Matches(cells >> 2, fields, rows, weights, rarity)

    def _bounds(self, terms: Sequence[str]) -> Rows:
        keys = np.array([term_key(term) for term in terms], np.uint64)
        return self._packed.searchsorted(keys[:, None] + (np.arange(len(Field) + 1, dtype=np.uint64) << _FIELD_SHIFT))

    def _idf(self, sizes: Rows) -> Floats:
        return np.log1p((self._size - sizes + 0.5) / (sizes + 0.5)).astype(np.float32)
