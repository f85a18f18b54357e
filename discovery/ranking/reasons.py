"""Says in a line why a capability was found."""

from collections.abc import Iterator, Mapping

from discovery.index.links import Basis
from discovery.ranking.case import Case
from discovery.ranking.confidence import Judgement
from discovery.ranking.signals import MEANING, RECORDED
from discovery.ranking.spread import Flow

_WORDS_NAMED = 4
_QUOTED = 60
_RECORDS_COUNT_FROM = 0.2


class Reasons:
    """Explains the hits of one request."""

    def __init__(self, case: Case, judgement: Judgement, brought: Mapping[int, Flow]) -> None:
        rows, signals = case.candidates.rows.tolist(), case.candidates.signals
        self._case = case
        self._brought = brought
        self._columns = {row: column for column, row in enumerate(rows)}
        self._readings = judgement.shares.argmax(axis=0).tolist()
        self._needs = (judgement.needs * judgement.served).tolist()
        self._meanings = signals[MEANING].tolist()
        self._recorded = signals[RECORDED:].sum(axis=0).tolist()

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
        if case.dense:
            yield f"cosine {case.dense.unscaled(self._meanings[number][column]):.2f}"
        weights = dict(zip(case.candidates.keys, case.candidates.found[:, column].tolist(), strict=True))
        keys = sorted(filter(weights.get, reading.keys), key=weights.__getitem__, reverse=True)
        if words := list(dict.fromkeys(map(case.message.spelling.__getitem__, keys))):
            yield f"words {', '.join(words[:_WORDS_NAMED])}"
        if self._recorded[number][column] > _RECORDS_COUNT_FROM:
            yield "used for similar requests"
