"""Fits one mode's weights in four steps, each by maximum likelihood: shares, calibration, the gate, the edges."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby

import msgspec
import numpy as np
import torch

from benchmarks.datasets import TEN_SETS
from benchmarks.fit.bench import Example
from discovery.ranking.confidence import calibration_inputs, gate_inputs, judge, mix, shares_of
from discovery.ranking.cues import CUES
from discovery.ranking.decision import decide
from discovery.ranking.signals import CANDIDATES, SIGNALS
from discovery.ranking.weights import Weights

_SITUATIONS = {
    "real": 2.5,
    "unserved": 5.0,
    "small talk": 1.0,
    "foreign requests": 0.8,
    "small catalog": 0.5,
    "recorded": 0.5,
    "small and unserved": 0.4,
    "follow-up": 0.4,
    "two requests": 0.3,
    "unserved later": 0.4,
    "terse new subject": 0.35,
    "small talk later": 0.4,
}
"""How much a group counts. Only one set has requests that it does not serve."""
_OTHER_SITUATIONS = 0.15
_FULL_GROUP = 100
"""A group with fewer examples counts for less."""
_RIDGE = 2e-5
_CHOSEN_EDGES = {"call": 0.7, "composed": 0.3, "used_by_skill": 0.1}
"""No public set has such edges, so these strengths are chosen, not fitted."""
_DEFAULT_EDGES = {"declared": 1.0, "indirect": 0.5, "distant": 0.5, "remote": 0.5, **_CHOSEN_EDGES}
"""For examples that declare no edges."""
_LEAST_STRENGTH = 0.1
"""The labels leave out most of what inferred edges find. At this strength, a sure hit's are still shown."""
_SILENT_ON_REAL = 0.02
_SHOWN = 9.2
"""The mean number of capabilities shown for a real request."""


def solve(examples: Sequence[Example], without: Collection[str] = ()) -> Weights:
    """The weights for some examples, with the named signals, cues and edges held at 0."""
    examples = [example for example in examples if len(example.case.candidates.rows)]
    sizes = Counter(example[:2] for example in examples)
    mass = [_SITUATIONS.get(e.situation, _OTHER_SITUATIONS) / max(sizes[e[:2]], _FULL_GROUP) for e in examples]
    weighed = list(zip(examples, np.array(mass) / sum(mass), strict=True))
    served = [(example, mass) for example, mass in weighed if example.relevant]
    weights = _fit_shares([pair for pair in weighed if pair[0].relevant or pair[0].case.earlier], without)
    weights = msgspec.structs.replace(
        weights, calibration=_fit_calibration(served, weights), gate=_fit_gate(weighed, weights, without)
    )
    real = [(example, mass) for example, mass in served if example.situation == "real" and example.set in TEN_SETS]
    weights = msgspec.structs.replace(weights, edges=_fit_edges(real, weights, without))
    return _fit_cuts([example for example, _ in real], weights)


def _minimise(loss: Callable[[torch.Tensor], torch.Tensor], names: Sequence[str]) -> dict[str, float]:
    values = torch.zeros(len(names), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([values], max_iter=200, line_search_fn="strong_wolfe", tolerance_change=1e-7)

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        total = loss(values) + _RIDGE * values @ values
        total.backward()
        return total

    optimiser.step(step)
    return {name: rounded for name, value in zip(names, values.tolist(), strict=True) if (rounded := round(value, 3))}


def _readings(pair: tuple[Example, float]) -> int:
    return len(pair[0].case.evidence.cues)


def _fit_shares(served: Sequence[tuple[Example, float]], without: Collection[str]) -> Weights:
    """Each labelled capability should get an equal part of the whole. With no label, the history should get none."""
    batches = []
    for _, group in groupby(sorted(served, key=_readings), _readings):
        columns = []
        for example, mass in group:
            rows, evidence = example.case.candidates.rows, example.case.evidence
            padding = (0, CANDIDATES - len(rows))
            wanted = np.isin(rows, list(example.main)) * mass / max(1, len(example.main))
            signals = np.pad(evidence.signals.transpose(1, 2, 0), ((0, 0), padding, (0, 0)))
            columns.append(
                (
                    signals,
                    evidence.cues,
                    np.pad(np.ones((1, len(rows))), ((0, 0), padding)),
                    np.pad(wanted, padding),
                    mass * (not example.main),
                )
            )
        batches.append([torch.tensor(np.array(column)) for column in zip(*columns, strict=True)])
    names = [*SIGNALS, *CUES, "trust"]
    free = torch.tensor([name not in without for name in names])

    def loss(values: torch.Tensor) -> torch.Tensor:
        signal_weights, cue_weights, trust = (values * free).split([len(SIGNALS), len(CUES), 1])
        total = torch.zeros(())
        for signals, cues, present, wanted, moved_on in batches:
            earlier = cues[..., CUES.index("earlier")]
            shares = mix((signals @ signal_weights).exp() * present, (cues @ cue_weights).exp(), earlier, trust)
            total = total - (wanted * (shares.sum(1) + 1e-12).log()).sum()
            total = total - moved_on @ (shares.sum(2) * (1 - earlier)).sum(1).log()
        return total

    found = _minimise(loss, names)
    signals, cues = ({name: found[name] for name in group if name in found} for group in (SIGNALS, CUES))
    return Weights(signals, cues, found.get("trust", 0.0), {}, {}, {}, 0.0, 0.0)


def _logistic(
    inputs: Sequence[Mapping], labels: Sequence, masses: Sequence[float], without: Collection[str] = ()
) -> dict:
    """Each item of `labels` is an array, and each input is a number or an array like it."""
    names = [name for name in inputs[0] if name not in without]
    table = [
        np.stack(np.broadcast_arrays(label, mass, *map(own.get, names)), 1)
        for own, label, mass in zip(inputs, labels, masses, strict=True)
    ]
    truth, mass, columns = torch.tensor(np.concatenate(table), dtype=torch.float64).split([1, 1, len(names)], 1)
    cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits
    return _minimise(lambda values: cross_entropy(columns @ values, truth[:, 0], mass[:, 0], reduction="sum"), names)


def _fit_calibration(served: Sequence[tuple[Example, float]], weights: Weights) -> dict[str, float]:
    inputs = [calibration_inputs(e.case.evidence, shares_of(e.case.evidence, weights)) for e, _ in served]
    labels = [np.isin(example.case.candidates.rows, list(example.main)) for example, _ in served]
    return _logistic(inputs, labels, [mass for _, mass in served])


def _fit_gate(weighed: Sequence[tuple[Example, float]], weights: Weights, without: Collection[str]) -> dict[str, float]:
    inputs = [gate_inputs(e.case.evidence, shares_of(e.case.evidence, weights)) for e, _ in weighed]
    labels = [np.array([bool(example.relevant)]) for example, _ in weighed]
    return _logistic(inputs, labels, [mass for _, mass in weighed], without)


def _fit_edges(real: Sequence[tuple[Example, float]], weights: Weights, without: Collection[str]) -> dict[str, float]:
    """A target's probability rises with the sum, over its edges, of strength times the source's probability."""
    rows = []
    for example, mass in real:
        case = example.case
        direct = dict(zip(case.candidates.rows.tolist(), judge(case.evidence, weights).needs.tolist(), strict=True))
        inflow: dict[int, Counter] = {}
        for flow in case.flows(direct):
            inflow.setdefault(flow.row, Counter())[flow.edge] += flow.amount
        rows += [(amounts, (direct.get(row, 0.0), row in example.relevant, mass)) for row, amounts in inflow.items()]
    names = sorted({edge for amounts, _ in rows for edge in amounts} - {*_CHOSEN_EDGES, *without})
    if not names:
        return {}
    amounts = torch.tensor([[amounts[name] for name in names] for amounts, _ in rows], dtype=torch.float64)
    own, truth, mass = torch.tensor([rest for _, rest in rows], dtype=torch.float64).T

    def loss(values: torch.Tensor) -> torch.Tensor:
        raised = 1 - (1 - own) * (1 - (amounts @ values.exp()).tanh())
        return torch.nn.functional.binary_cross_entropy(raised, truth, mass, reduction="sum") * 10

    found = _minimise(loss, names)
    strengths = {name: round(np.exp(found.get(name, 0.0)).item(), 3) for name in names}
    return _DEFAULT_EDGES | {name: max(strength, _LEAST_STRENGTH) for name, strength in strengths.items()}


def _fit_cuts(real: Sequence[Example], weights: Weights) -> Weights:
    """Set the two thresholds by how often real requests meet silence, and how much they are shown."""
    served = [judge(example.case.evidence, weights).served for example in real]
    rankings = (decide(example.case, weights, 0).needed for example in real[::3])
    scores = [hit.score for needed in rankings for hit in needed]
    show_above = sorted(scores, reverse=True)[min(len(scores) - 1, int(_SHOWN * len(real[::3])))]
    speak_above = float(np.quantile(served, _SILENT_ON_REAL))
    return msgspec.structs.replace(weights, speak_above=round(speak_above, 3), show_above=round(show_above, 4))
