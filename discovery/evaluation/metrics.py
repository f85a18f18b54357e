"""Ranking measures over binary labels, as trec_eval defines them, and their confidence intervals."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

DEPTH = 10
"""How many hits are judged."""

_RESAMPLES = 2000
_Z_95 = 1.96


def recall(ranked: Sequence[str], relevant: Collection[str], k: int = DEPTH) -> float:
    """The share of the relevant ids that are in the top `k`."""
    return len(_ranks(ranked, relevant, k)) / len(set(relevant))


def ndcg(ranked: Sequence[str], relevant: Collection[str], k: int = DEPTH) -> float:
    """Discounted gain of the top `k`, as a share of the best order's."""
    ideal = range(1, min(k, len(set(relevant))) + 1)
    return _gain(_ranks(ranked, relevant, k)) / _gain(ideal)


def reciprocal_rank(ranked: Sequence[str], relevant: Collection[str], k: int = DEPTH) -> float:
    """One over the rank of the first relevant id, or 0 if none is in the top `k`."""
    return 1 / min(_ranks(ranked, relevant, k), default=math.inf)


def average_precision(ranked: Sequence[str], relevant: Collection[str], k: int = DEPTH) -> float:
    """Precision at each relevant id in the top `k`. Unlike trec_eval, it divides by at most `k` labels."""
    precisions = (found / rank for found, rank in enumerate(_ranks(ranked, relevant, k), 1))
    return sum(precisions) / min(k, len(set(relevant)))


METRICS: Mapping[str, Callable[[Sequence[str], Collection[str]], float]] = {
    "ndcg@10": ndcg,
    "recall@5": partial(recall, k=5),
    "recall@10": recall,
    "mrr": reciprocal_rank,
    "map@10": average_precision,
}


class Estimate(NamedTuple):
    """A mean with its 95% confidence interval."""

    mean: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """The mean of per-request values, with a seeded bootstrap interval."""
    sample = np.asarray(values, dtype=float)
    distinct, counts = np.unique(sample, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(sample), counts / len(sample), _RESAMPLES)
    low, high = np.quantile(draws @ distinct / len(sample), [0.025, 0.975])
    return Estimate(float(sample.mean()), float(low), float(high))


def estimate_share(values: Sequence[float]) -> Estimate:
    """As `estimate`, for values from 0 to 1.

    A bootstrap claims certainty when every value is the same, so ten right answers out of ten would read as 1 to 1.
    Wilson's interval, which holds for any values in this range, is used then, and for yes-or-no values.
    """
    if len(set(values)) > 1 and not set(values) <= {0, 1}:
        return estimate(values)
    mean, weight = float(np.mean(values)), _Z_95**2 / len(values)
    centre = (mean + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    return Estimate(mean, max(0.0, min(mean, centre - margin)), min(1.0, max(mean, centre + margin)))


def _ranks(ranked: Sequence[str], relevant: Collection[str], k: int) -> list[int]:
    return [rank for rank, id in enumerate(list(dict.fromkeys(ranked))[:k], 1) if id in relevant]


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)
