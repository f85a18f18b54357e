"""Says in a line why a capability was found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from discovery.index.links import Basis
from discovery.ranking.confidence import Judgement
from discovery.ranking.signals import SIGNALS
from discovery.ranking.spread import Flow

if TYPE_CHECKING:
    from discovery.ranking.ranker import Case

_WORDS_NAMED = 4
_QUOTED = 60
_MEANING, _RECORDED = SIGNALS.index("meaning"), SIGNALS.index("recorded_meaning")
_RECORDS_COUNT_FROM = 0.2


class Reasons:
    """Explains the hits of one request."""

    def __init__(self, case: Case, judgement: Judgement, brought: Mapping[int, Flow]) -> None:
        self._case = case
        self._brought = brought
        self._columns = {row: column for column, row in enumerate(case.candidates.rows.tolist())}
        self._readings = judgement.shares.argmax(axis=0).tolist()
        self._needs = judgement.needs * judgement.served

    def of(self, row: int) -> str:
        """The name, the edge and the match, as far as they apply."""
        parts = ["named in the request"] if row in self._case.named else []
        column, flow = self._columns.get(row), self._brought.get(row)
        if flow:
            parts.append(self._edge(flow))
        if column is not None and not (flow and self._needs[column] < flow.amount / 20):
            parts += self._match(column)
        return "; ".join(parts) or "no match"

    def _edge(self, flow: Flow) -> str:
        link, depth = flow.step
        entries = self._case.catalog.snapshot.entries
        if not depth:
            return f"uses {entries[link.target].name} ({link.reason})"
        relation = "goes with" if link.basis is Basis.COMPOSED else "needed by"
        return f"{relation} {entries[link.source].name} ({link.reason})"

    def _match(self, column: int) -> Iterator[str]:
        case, number = self._case, self._readings[column]
        reading = case.message.readings[number]
        if number:
            earlier = number >= len(case.message.readings) - len(case.earlier)
            text = " ".join(reading.text[: _QUOTED + 1].split())
            quoted = text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
            yield f'for the earlier "{quoted}"' if earlier else f'for "{quoted}"'
        signals = case.candidates.signals[:, number, column].tolist()
        if case.dense:
            yield f"cosine {case.dense.unscaled(signals[_MEANING]):.2f}"
        found = case.candidates.found[:, column]
        keys = [
            case.candidates.keys[place] for place in (-found).argsort()[: 3 * _WORDS_NAMED].tolist() if found[place]
        ]
        words = dict.fromkeys(case.message.spelling[key] for key in keys if key in reading.keys)
        if words:
            yield f"words {', '.join(list(words)[:_WORDS_NAMED])}"
        if sum(signals[_RECORDED:]) > _RECORDS_COUNT_FROM:
            yield "used for similar requests"
