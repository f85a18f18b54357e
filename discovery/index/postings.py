"""The BM25 index: one sorted array in which each number packs a term, a row and a count.

A look-up is a binary search, and an edit is a merge, so neither walks the catalog in Python.
"""

import string
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import xxhash

from discovery.index.arrays import Array, Floats, Rows
from discovery.index.text import clean, terms

_COUNT_BITS = 7
_ROW_BITS = 19
_TERM_SHIFT = _COUNT_BITS + _ROW_BITS
_COUNT_MASK = (1 << _COUNT_BITS) - 1
_ROW_MASK = (1 << _ROW_BITS) - 1
_TERM_MASK = (1 << 64 - _TERM_SHIFT) - 1
_RANGE = np.array([[0], [(1 << _TERM_SHIFT) - 1]], np.uint64)

_K1 = 1.2
_B = 0.75
_PAIRED_TERMS = 300
"""Only so many terms from a text's start are also indexed as pairs."""
_MOST_MATCHES = 30_000
"""Past this many occurrences, a request's commonest terms are dropped. They weigh least."""
_WORDS_CACHED = 300_000
_CHUNK = 1 << 20
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))

_Keys = TypeVar("_Keys", int, Array)


class Matches(NamedTuple):
    """Where some terms occur. Each array has an item for each occurrence."""

    terms: Rows
    rows: Rows
    weights: Floats
    """BM25 weights, in units of the rarest possible term's idf."""


def term_key(term: str) -> int:
    """A term's number in the index."""
    return xxhash.xxh3_64_intdigest(term.encode()) & _TERM_MASK


def pair_key(first: _Keys, second: _Keys) -> _Keys:
    """The number of two terms in a row."""
    key: _Keys = (first * 1_000_003 + second) & _TERM_MASK
    return key


class _WordKeys(dict[bytes, tuple[int, ...]]):
    def __missing__(self, word: bytes) -> tuple[int, ...]:
        if len(self) >= _WORDS_CACHED:
            self.clear()
        keys = self[word] = tuple(map(term_key, terms(word.decode())))
        return keys


_word_keys = _WordKeys()


def keys_of(text: str) -> list[int]:
    """The keys of a text's terms, in order."""
    words = clean(text).encode().translate(_PUNCTUATION_TO_SPACE).split()
    return list(chain.from_iterable(map(_word_keys.__getitem__, words)))


def postings_of(text: str) -> tuple[Array, int]:
    """The postings of one text, as row 0, and its length in terms."""
    keys = np.array(keys_of(text), np.uint64)
    paired = keys[:_PAIRED_TERMS]
    unique, counts = np.unique(np.concatenate((keys, pair_key(paired[:-1], paired[1:]))), return_counts=True)
    return unique << _TERM_SHIFT | np.minimum(counts, _COUNT_MASK).astype(np.uint64), len(keys)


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
        self.size = len(lengths)
        mean = max(1.0, lengths.sum() / max(1, np.count_nonzero(lengths)))
        self._norms = (_K1 * (1 - _B + _B * lengths / mean)).astype(np.float32)

    @classmethod
    def of(cls, analysed: Iterable[tuple[Array, int]]) -> "Postings":
        """An index in memory, with a row for each result of `postings_of`."""
        packed, lengths = bytearray(), []
        for row, (postings, length) in enumerate(analysed):
            packed += at_row(postings, row)
            lengths.append(length)
        return cls(np.sort(np.frombuffer(packed, np.uint64)), np.array(lengths))

    def rarity(self, keys: Sequence[int]) -> Floats:
        """The idf of each term, from 0 to 1."""
        return self._idf(self._find(keys)[1])

    def match(self, keys: Sequence[int]) -> Matches:
        """The occurrences of the terms."""
        starts, sizes = self._find(keys)
        if sizes.sum() > _MOST_MATCHES:
            order = sizes.argsort(kind="stable")
            taken = sizes[order].cumsum()
            sizes[order[(taken > _MOST_MATCHES) & (taken > sizes[order])]] = 0
        found = np.arange(len(sizes)).repeat(sizes)
        packed = self._packed[np.arange(len(found)) + (starts + sizes - sizes.cumsum())[found]].view(np.int64)
        rows = (packed >> _COUNT_BITS) & _ROW_MASK
        counts = (packed & _COUNT_MASK).astype(np.float32)
        return Matches(found, rows, (self._idf(sizes) * (_K1 + 1))[found] * counts / (counts + self._norms[rows]))

    def _find(self, keys: Sequence[int]) -> tuple[Rows, Rows]:
        starts, ends = self._packed.searchsorted(np.array(keys, np.uint64) << _TERM_SHIFT | _RANGE)
        return starts, ends - starts

    def _idf(self, sizes: Rows) -> Floats:
        """A small catalog says little about which terms are rare, so it counts as part of a larger one."""
        size = self.size + 10
        idf: Floats = (np.log((size + 1) / (sizes + 0.5)) / np.log((size + 1) / 1.5)).astype(np.float32)
        return idf
