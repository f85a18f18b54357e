"""Turns signals into probabilities: that the catalog serves a request, and that it needs each candidate."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from discovery.index.arrays import Floats
from discovery.ranking.cues import CUES
from discovery.ranking.signals import SIGNALS
from discovery.ranking.weights import Weights

_CLAUSE, _EARLIER = CUES.index("clause"), CUES.index("earlier")
_NEW_SUBJECT = 0.15
"""When the history has a smaller share than this, the subject has changed, and the history is dropped."""
_GATE_SIGNALS = ("meaning", "terms", "phrases", "translated", "length", "recorded_meaning", "recorded_terms")


class Evidence(NamedTuple):
    """All that is known of a request before any weight is applied."""

    signals: Floats
    """By signal, reading and candidate."""
    cues: Floats
    """By reading and cue."""
    facts: Mapping[str, float]
    """About the request as a whole."""


class Judgement(NamedTuple):
    """What the weights make of the evidence."""

    served: float
    """The probability that the request needs something in the catalog."""
    needs: Floats
    """The probability of each candidate, given that it does."""
    shares: Floats
    """By reading and candidate, the probability that this reading and this candidate are the ones meant."""


def mix(odds: Any, priors: Any, earlier: Any, trust: Any) -> Any:
    """Each reading divides its share among the candidates. It takes batches too, as arrays or as torch tensors.

    A reading with a better match gains on the others of its side, request or history. It does not gain on the other
    side, or one perfect match would hold on to the rest of a conversation.
    """
    totals = odds.sum(-1)
    sides = sum(side * (side * totals).sum(-1)[..., None] for side in (earlier, 1 - earlier))
    shares = priors * (totals / sides) ** trust
    return odds * (shares / shares.sum(-1)[..., None] / totals)[..., None]


def shares_of(evidence: Evidence, weights: Weights) -> Floats:
    """The shares of a `Judgement`."""
    signals, earlier = evidence.signals, evidence.cues[:, _EARLIER]
    scores = (_vector(weights.signals, SIGNALS) @ signals.reshape(len(signals), -1)).reshape(signals.shape[1:])
    odds = np.exp(np.maximum(scores - scores.max(), -200))
    shares: Floats = mix(odds, np.exp(evidence.cues @ _vector(weights.cues, CUES)), earlier, weights.trust)
    if 0 < (sequel := shares.sum(axis=1) @ earlier) < _NEW_SUBJECT:
        shares *= (1 / (1 - sequel) * (1 - earlier) + 1e-9 * earlier)[:, None]
    return shares


def calibration_inputs(evidence: Evidence, shares: Floats) -> dict[str, Any]:
    """A request can need several capabilities, so a candidate's share is not yet its probability."""
    total = shares.sum(axis=0)
    clauses = shares[evidence.cues[:, _CLAUSE] > 0]
    rest = clauses * (total < total.max())
    return {
        "base": 1.0,
        "log_share": np.log(total),
        "share": total,
        "best_share": total.max(),
        "own_clause": (clauses / clauses.sum(axis=1, keepdims=True)).max(axis=0, initial=0),
        "second_in_clause": (rest / (rest.sum(axis=1, keepdims=True) + 1e-300)).max(axis=0, initial=0),
    }


def gate_inputs(evidence: Evidence, shares: Floats) -> dict[str, Any]:
    """The facts, and each signal as the likely readings and candidates have it."""
    expected = evidence.signals.reshape(len(SIGNALS), -1) @ shares.ravel()
    inputs = {name: value for name, value in zip(SIGNALS, expected.tolist(), strict=True) if name in _GATE_SIGNALS}
    sequel = float(shares.sum(axis=1) @ evidence.cues[:, _EARLIER])
    return {"base": 1.0, **inputs, **evidence.facts, "sequel": sequel}


def judge(evidence: Evidence, weights: Weights) -> Judgement:
    """The evidence must have a candidate."""
    shares = shares_of(evidence, weights)
    served = _logistic(gate_inputs(evidence, shares), weights.gate)
    return Judgement(float(served), _logistic(calibration_inputs(evidence, shares), weights.calibration), shares)


def _logistic(inputs: Mapping[str, Any], weights: Mapping[str, float]) -> Any:
    return 1 / (1 + np.exp(np.minimum(-sum(inputs[name] * weight for name, weight in weights.items()), 500)))


def _vector(weights: Mapping[str, float], names: Sequence[str]) -> Floats:
    return np.array([weights.get(name, 0.0) for name in names])
