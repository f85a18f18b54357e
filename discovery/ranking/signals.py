"""Finds a request's candidates, and measures how well each reading of it fits each of them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from discovery.index.arrays import Floats, Mask, Rows
from discovery.index.bridge import Translated
from discovery.index.examples import TASKS
from discovery.index.postings import Matches, pair_key
from discovery.index.snapshot import Snapshot
from discovery.index.words import compare_words
from discovery.ranking.readings import Message, Reading

if TYPE_CHECKING:
    from discovery.index.dense import Dense
    from discovery.ranking.memory import Memory

SIGNALS = (
    "meaning",
    "terms",
    "phrases",
    "request_covered",
    "description_covered",
    "word_votes",
    "translated",
    "generic",
    "central",
    "length",
    "recorded_meaning",
    "recorded_nearest",
    "recorded_terms",
)
"""docs/ranking.md says what each one measures."""
MEANING, TERMS, TRANSLATED, RECORDED = map(SIGNALS.index, ("meaning", "terms", "translated", "recorded_meaning"))

CANDIDATES = 32
_NEAREST, _NEAREST_TRANSLATED = 24, 8
_TRANSLATION_NOISE = 0.2
_ROUGH = {"meaning": 7, "translated": 7, "recorded_meaning": 7, "terms": 4, "recorded_terms": 4}
_ROUGH_PART = 1.5
"""A first score picks the candidates. The best match of a clause or an earlier message counts a little less."""
_VOTE_SHARPNESS = 10


class Candidates(NamedTuple):
    """The capabilities that are scored in full."""

    rows: Rows
    signals: Floats
    """By signal, reading and candidate."""
    others: Rows
    """The rows that came next, best first."""
    keys: Sequence[int]
    found: Floats
    """The BM25 weight of each of `keys` in each candidate."""

    @property
    def best_matches(self) -> Floats:
        """The meaning and the terms of each reading's best candidate, added."""
        matches: Floats = (self.signals[MEANING] + self.signals[TERMS]).max(axis=1, initial=0)
        return matches


def measure(
    message: Message,
    snapshot: Snapshot,
    dense: Dense | None,
    translated: Translated | None,
    memory: Memory | None,
    allowed: Mask,
) -> Candidates:
    """Score the nearest capabilities by meaning, by terms and by recorded use."""
    keys, membership = _term_matrix(message.readings)
    count = len(message.readings)
    matches = snapshot.postings.match(keys)
    pools = [_best_rows(matches, membership[:count], allowed)]
    vectors = message.vectors
    if dense and vectors is not None:
        foreign, likeness = _nearest_translated(vectors, dense, translated, allowed)
        pools += dense.nearest(vectors, _NEAREST, allowed).ravel(), foreign
    if memory:
        recalled = memory.recall(vectors if memory.dense is dense else None, keys, membership[:count])
        pools.append(memory.best_rows(recalled, allowed, _NEAREST))
    pool = np.unique(np.concatenate(pools))
    pool = pool[pool >= 0]
    found = _weights_in(matches, len(keys), pool, len(allowed))
    signals: dict[str, Floats] = {"terms": membership[:count] @ found}
    if dense and vectors is not None:
        meaning = signals["meaning"] = dense.scaled(vectors @ dense.vectors[pool].T)
        if len(foreign):
            columns, signals["translated"] = pool.searchsorted(foreign), np.zeros_like(meaning)
            signals["translated"][:, columns] = np.maximum(likeness - _TRANSLATION_NOISE, 0)
            meaning[:, columns] = np.maximum(meaning[:, columns], likeness)
    if memory:
        signals |= memory.signals(recalled, pool, signals.get("meaning"))
    rough = np.sum([_ROUGH[name] * values for name, values in signals.items() if name in _ROUGH], axis=0)
    rough -= rough.max(axis=1, keepdims=True, initial=0)
    rough[1:] -= _ROUGH_PART
    order = np.argsort(-rough.max(axis=0), kind="stable")
    kept = order[:CANDIDATES]
    rows, found = pool[kept], found[:, kept]
    signals = {name: values[:, kept] for name, values in signals.items()}
    signals["phrases"] = np.log1p(membership[count:] @ found)
    signals["length"] = np.log1p(snapshot.arrays["lengths"][rows]) / 5
    if dense and len(rows):
        signals |= _model_signals(message, dense, rows)
    stacked = np.zeros((len(SIGNALS), count, len(rows)))
    for name, values in signals.items():
        stacked[SIGNALS.index(name)] = values
    return Candidates(rows, stacked, pool[order[CANDIDATES:]], keys, found)


def _nearest_translated(
    vectors: Floats, dense: Dense, translated: Translated | None, allowed: Mask
) -> tuple[Rows, Floats]:
    """The few allowed rows in other languages that are most like the readings, and how much."""
    if not translated:
        return np.empty(0, np.int64), vectors[:, :0]
    likeness = dense.scaled(vectors @ translated.vectors.T) * allowed[translated.rows]
    best = np.argsort(-likeness.max(axis=0))[:_NEAREST_TRANSLATED]
    best = best[likeness[:, best].max(axis=0) > 0]
    return translated.rows[best], likeness[:, best]


def _term_matrix(readings: Sequence[Reading]) -> tuple[list[int], Floats]:
    """Every term and pair; and a row for each reading's terms, then for its pairs."""
    groups = [dict.fromkeys(reading.keys) for reading in readings]
    groups += [dict.fromkeys(pair_key(*pair) for pair in pairwise(reading.keys)) for reading in readings]
    columns: dict[int, int] = {}
    places = [[columns.setdefault(key, len(columns)) for key in group] for group in groups]
    membership = np.zeros((len(groups), len(columns)), np.float32)
    for number, own in enumerate(places):
        if own:
            membership[number, own] = len(own) ** -0.5 if number < len(readings) else 1
    return list(columns), membership


def _best_rows(matches: Matches, membership: Floats, allowed: Mask) -> Rows:
    """The allowed rows with the highest BM25 score for all readings together."""
    totals = np.bincount(matches.rows, matches.weights * membership.max(axis=0)[matches.terms], len(allowed))
    rows = np.flatnonzero((totals > 0) & allowed)
    return rows if len(rows) <= CANDIDATES else rows[np.argpartition(totals[rows], -CANDIDATES)[-CANDIDATES:]]


def _weights_in(matches: Matches, terms: int, rows: Rows, size: int) -> Floats:
    """The BM25 weight of each term in each of some rows."""
    columns = np.zeros(size, np.int16)
    columns[rows] = np.arange(1, len(rows) + 1)
    weights = np.zeros((terms, len(rows) + 1), np.float32)
    weights[matches.terms, columns[matches.rows]] = matches.weights
    return weights[:, 1:]


def _model_signals(message: Message, dense: Dense, rows: Rows) -> dict[str, Floats]:
    vectors = dense.vectors[rows]
    signals = {
        "generic": dense.scaled(vectors @ dense.arrays["examples"][: len(TASKS)].mean(axis=0)),
        "central": dense.scaled(vectors @ dense.arrays["mean"]),
    }
    if message.words is None:
        return signals
    cosines, weights = compare_words(dense.words[rows], message.words)
    best = cosines.max(axis=1)
    votes = np.exp(_VOTE_SHARPNESS * (best + message.words @ vectors.T))
    votes /= votes.sum(axis=1, keepdims=True)
    means = np.zeros((len(message.readings), len(best)), np.float32)
    covered = np.empty((len(message.readings), *weights.shape), np.float32)
    for number, reading in enumerate(message.readings):
        means[number, reading.words] = 1 / (reading.words.stop - reading.words.start)
        cosines[reading.words].max(axis=0, out=covered[number])
    return signals | {
        "request_covered": means @ best,
        "description_covered": (covered * weights).sum(axis=1),
        "word_votes": np.log(means @ votes),
    }
