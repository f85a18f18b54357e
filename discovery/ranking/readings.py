"""The ways to read a request: whole, one clause at a time, or as a sequel to an earlier message."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from discovery.index.arrays import Floats, unit
from discovery.index.postings import term_key
from discovery.index.words import Span, content_words
from discovery.ranking.request import excerpt

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_BREAK = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|\n+|,?\s+(?:and|also|then|but|as well as)\s+")
_PLAIN_WORD = re.compile(r"(?<!\S)['\"(]?[^\W\d_][^\W\d_A-Z]*(?:['’-][a-z]+)*['\")]?[.,:;!?。，！？]?(?!\S)")
_MOST_CLAUSES = 16
_MOST_CLAUSES_ENCODED_APART = 4


class Reading(NamedTuple):
    """A request, a clause of it, or an earlier message."""

    text: str
    keys: Sequence[int]
    """Its terms, in order."""
    words: slice
    """Its rows among the word vectors."""


class Message(NamedTuple):
    """One message as the model reads it. Its first reading is the whole of it."""

    readings: Sequence[Reading]
    spelling: dict[int, str]
    """The word behind each term."""
    vectors: Floats | None
    words: Floats | None


def read(text: str, dense: Dense | None, *, clauses: bool = True) -> Message:
    """Split a message into terms and clauses, and embed it."""
    text, passages = excerpt(text)
    found = content_words(text)
    starts = [start for (start, _), _ in found]
    keys = [[term_key(term) for term in terms] for _, terms in found]
    spelling = {key: text[start:end] for ((start, end), _), own in zip(found, keys, strict=True) for key in own}
    most = _MOST_CLAUSES if dense is None or dense.model.reads_words else _MOST_CLAUSES_ENCODED_APART
    spans = _clauses(text, starts, most) if clauses else []
    readings = []
    for start, end in [(0, len(text)), *spans]:
        words = slice(bisect_left(starts, start), max(1, bisect_left(starts, end)))
        readings.append(Reading(text[start:end], [key for own in keys[words] for key in own], words))
    if dense is None:
        return Message(readings, spelling, None, None)
    if not dense.model.reads_words:
        return Message(readings, spelling, dense.model.spans(text, passages, spans), None)
    word_spans = [span for span, _ in found] or [(-1, len(text))]
    vectors = dense.model.spans(text, passages, [*spans, *word_spans])
    return Message(
        readings, spelling, vectors[: len(readings)], unit(vectors[len(readings) :] - dense.arrays["centre"])
    )


def _clauses(text: str, starts: Sequence[int], most: int) -> list[Span]:
    """The sentences and their parts, if there are several. Lines of a log or of code count as one.

    Past `most`, those between the first and the last are joined.
    """
    edges = [0, *(edge for found in _BREAK.finditer(text) for edge in found.span()), len(text)]
    spans = [
        span
        for span in zip(edges[::2], edges[1::2], strict=True)
        if bisect_left(starts, span[0]) < bisect_left(starts, span[1])
    ]
    clauses: list[Span] = []
    for is_prose, run in groupby(spans, lambda span: len(spans) < 4 or _prose(text[slice(*span)]) > 0.7):
        own = list(run)
        clauses += own if is_prose else [(own[0][0], own[-1][1])]
    if len(clauses) > most:
        first, *middle, last = clauses
        size = math.ceil(len(middle) / (most - 2))
        groups = [middle[at : at + size] for at in range(0, len(middle), size)]
        return [first, *((group[0][0], group[-1][1]) for group in groups), last]
    return clauses if len(clauses) > 1 else []


def _prose(text: str) -> float:
    """The share of a text's runs that are plain words, and not numbers, paths or code."""
    return len(_PLAIN_WORD.findall(text)) / max(1, len(text.split()))


def join(current: Message, earlier: Sequence[Message]) -> Message:
    """The readings of a request, then one for each earlier message."""
    if not earlier:
        return current
    readings, spelling = list(current.readings), current.spelling
    for message in earlier:
        whole = message.readings[0]
        start = max(reading.words.stop for reading in readings)
        readings.append(whole._replace(words=slice(start, start + whole.words.stop)))
        spelling = message.spelling | spelling
    vectors = [message.vectors[:1] for message in earlier if message.vectors is not None]
    words = [message.words for message in earlier if message.words is not None]
    return Message(
        readings,
        spelling,
        None if current.vectors is None else np.concatenate((current.vectors, *vectors)),
        None if current.words is None else np.concatenate((current.words, *words)),
    )
