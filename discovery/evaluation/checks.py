"""Turns a report into a pass or a fail, against fixed limits or a saved run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from discovery.config.record import suggest
from discovery.errors import InputError
from discovery.evaluation.metrics import Estimate, estimate
from discovery.evaluation.outcomes import FAULTS, MEASURES, SHARES, Outcome
from discovery.evaluation.report import FORMAT, OURS, Report
from discovery.evaluation.request import Request
from discovery.sources.documents import read_text

TOLERANCE = 0.01
_ROUNDING = 1e-9


class _SavedRun(msgspec.Struct):
    outcomes: Sequence[Outcome]


class _SavedReport(msgspec.Struct):
    """The part of a saved report that a comparison reads."""

    format: int
    runs: Mapping[str, msgspec.Raw]


class Comparison(msgspec.Struct, frozen=True):
    """What changed since a saved run, on the requests that both have."""

    requests: int
    changes: Mapping[str, Estimate]
    """For each measure, the mean of now less then."""
    worse: Mapping[str, Sequence[str]]
    """Each query that fares worse, with the measures that say so."""

    def failures(self, tolerance: float = TOLERANCE) -> list[str]:
        """A line for each measure that got worse by more than `tolerance`."""
        losses = {name: _loss(name, change.mean) for name, change in self.changes.items()}
        return [
            f"{name} is worse than in the saved run by {loss:.3f}."
            for name, loss in losses.items()
            if loss > tolerance + _ROUNDING
        ]


def read_saved(path: str | Path) -> Sequence[Outcome]:
    """The engine's outcomes in a file that `discovery eval --save` wrote."""
    try:
        saved = msgspec.json.decode(read_text(str(path)), type=_SavedReport)
        if saved.format > FORMAT:
            raise InputError("a later release saved it")
        if OURS not in saved.runs:
            raise InputError("it has no labelled requests")
        return msgspec.json.decode(saved.runs[OURS], type=_SavedRun).outcomes
    except (InputError, msgspec.DecodeError) as error:
        raise InputError(f"{path} can't be compared with: {error}. Write one with `discovery eval --save`.") from error


def compare(report: Report, saved: Sequence[Outcome]) -> Comparison:
    """Pair requests by their text and history. Both runs are judged by today's labels."""
    earlier = {_key(outcome.request): outcome for outcome in saved}
    paired = [now for now in (report.runs[OURS].outcomes if report.runs else ()) if _key(now.request) in earlier]
    if not paired:
        raise InputError("The saved run has none of these labelled requests, so there is nothing to compare.")
    changes: dict[str, list[float]] = {name: [] for name in SHARES}
    worse: dict[str, list[str]] = {}
    for now in paired:
        then = msgspec.structs.replace(earlier[_key(now.request)], request=now.request).measures()
        for name, value in now.measures().items():
            if name in SHARES:
                changes[name].append(value - then[name])
                if _loss(name, value - then[name]) > _ROUNDING:
                    worse.setdefault(now.request.query, []).append(name)
    return Comparison(len(paired), {name: estimate(values) for name, values in changes.items() if values}, worse)


def limits(written: Iterable[str], default: str) -> dict[str, float]:
    """Read limits such as `recall@5=0.9`. A bare number is a limit on the `default` measure."""
    found = {}
    for limit in written:
        name, _, number = limit.casefold().replace(" ", "").rpartition("=")
        name = name.replace("_", "-") or default
        if name not in MEASURES:
            raise InputError(f"There is no measure {name!r}. {suggest(name, MEASURES)}")
        try:
            found[name] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            raise InputError(f"{limit!r} is not a limit. Write one as {default}=0.9, or as 90%.") from None
        if not 0 <= found[name] <= (1 if name in SHARES else math.inf):
            raise InputError(f"{name} can never be {number}. Write a share as 0.9, or as 90%.")
    return found


def breaches(report: Report, floors: Mapping[str, float], ceilings: Mapping[str, float]) -> list[str]:
    """A line for each measure that is under its floor or over its ceiling."""
    under = [(name, "under", limit) for name, limit in floors.items() if report.figure(name) < limit - _ROUNDING]
    over = [(name, "over", limit) for name, limit in ceilings.items() if report.figure(name) > limit + _ROUNDING]
    return [f"{name} is {report.figure(name):.3f}, {side} {limit:g}." for name, side, limit in under + over]


def _key(request: Request) -> bytes:
    return msgspec.json.encode([request.query.split(), request.history], order="sorted")


def _loss(measure: str, change: float) -> float:
    return change if measure in FAULTS else -change
