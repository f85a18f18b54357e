"""What each ranking signal and learning from use are worth: `python -m benchmarks.ablation DATA`."""

import random
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import msgspec

from benchmarks.datasets import TEN_SETS, load, parser
from benchmarks.fit.bench import Bench, Example
from benchmarks.fit.examples import gather
from benchmarks.fit.solve import solve
from benchmarks.results import Table, save
from discovery import Engine
from discovery.evaluation.metrics import METRICS
from discovery.ranking.decision import decide
from discovery.ranking.weights import Weights, fitted

_SIGNALS = (
    "meaning",
    "terms",
    "phrases",
    "request_covered",
    "description_covered",
    "word_votes",
    "generic",
    "central",
)
_WORD_SIGNALS = ("request_covered", "description_covered", "word_votes")
_INFERRED = ("handle", "handle_given", "value", "mention")
_RECORDS = 5


def _scores(examples: Sequence[Example], weights: Weights) -> dict[str, tuple[float, float]]:
    """Each set's Recall@5 and nDCG@10."""
    scores: dict[str, list[list[float]]] = {}
    for example in examples:
        ranked = [hit.capability.id for hit in decide(example.case, weights, 10).hits]
        relevant = [example.case.catalog.snapshot.entries[row].id for row in example.relevant]
        scores.setdefault(example.set, []).append([METRICS[name](ranked, relevant) for name in ("recall@5", "ndcg@10")])
    return {name: tuple(map(fmean, zip(*rows, strict=True))) for name, rows in scores.items()}


def _means(examples: Sequence[Example], weights: Weights) -> list[float]:
    return [fmean(column) for column in zip(*_scores(examples, weights).values(), strict=True)]


def _held_out(data: Path, bench: Bench) -> list[Example]:
    sets = (load(data, name) for name in TEN_SETS)
    return [
        e for each in sets for e in bench.examine("real", each.name, bench.engine(each.corpus), each.labelled("test"))
    ]


def _ablation(data: Path, folder: Path, dev: list[Example], test: list[Example]) -> Table:
    weights = fitted()["words"]
    variants = {
        "Everything": weights,
        **{f"Without `{name}`": solve(dev, [name]) for name in _SIGNALS},
        "Without all three word signals": solve(dev, _WORD_SIGNALS),
        "Clauses only in the calibration": msgspec.structs.replace(weights, cues={**weights.cues, "clause": -50}),
        "Without history": msgspec.structs.replace(weights, cues={**weights.cues, "earlier": -50}),
        "Without inferred edges": msgspec.structs.replace(weights, edges=weights.edges | dict.fromkeys(_INFERRED, 0)),
        "Without any edges": msgspec.structs.replace(weights, edges={}),
    }
    rows = [[name, *_means(test, variant)] for name, variant in variants.items()]
    for name, mode in (("An encoder without word vectors", "sentences"), ("Before the model is ready", "lexical")):
        rows.append([name, *_means(_held_out(data, Bench(mode, folder / mode)), fitted()[mode])])
    return Table(
        "Ablation",
        "Means over the ten sets, on every `test` request that needs something. Where a signal is left out, the other "
        "weights are fitted again on `dev`. Clauses, history and edges are switched off in the shipped weights.",
        ["Ranking", "Recall@5", "nDCG@10", "Change in Recall@5", "Change in nDCG@10"],
        [[*row, row[1] - rows[0][1], row[2] - rows[0][2]] for row in rows],
    )


def _leave_one_out(dev: list[Example], test: list[Example]) -> Table:
    shipped, rows = _scores(test, fitted()["words"]), []
    for name in TEN_SETS:
        family = name.partition("-")[0] if name.startswith("metatool") else name
        weights = solve([example for example in dev if not example.set.startswith(family)])
        rows.append([name, *shipped[name], *_scores([e for e in test if e.set == name], weights)[name]])
    return Table(
        "Leaving one set out",
        "Each set's `test` split, with weights that were fitted without any of its requests. The two MetaTool sets "
        "share a catalog, and are left out together. Only toollinkos declares edges, so there they keep a default.",
        ["Set", "Recall@5", "nDCG@10", "Recall@5, left out", "nDCG@10, left out"],
        [["mean", *map(fmean, list(zip(*rows, strict=True))[1:])], *rows],
    )


def _calibration(test: list[Example]) -> Table:
    pairs = [
        (hit.score, example.case.catalog.snapshot.rows[hit.capability.id] in example.relevant)
        for example in test
        for hit in decide(example.case, fitted()["words"], 10).hits
    ]
    edges = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
    bands = {f"{low} to {high}": [p for p in pairs if low < p[0] <= high] for low, high in pairwise(edges)}
    return Table(
        "Calibration",
        "The top ten hits of every `test` request of the ten sets that needs something, by `Hit.score`.",
        ["Score", "Hits", "Mean score", "Share that is needed"],
        [[name, len(band), *map(fmean, zip(*band, strict=True))] for name, band in bands.items()],
    )


def _learning(data: Path, folder: Path) -> Table:
    dataset = load(data, "metatool-single")
    engine, queries, past = Engine.from_sources(dataset.corpus, folder), dataset.labelled("test"), {}
    for query in random.Random(0).sample(train := dataset.split("train"), len(train)):
        past.setdefault(query.relevant[0], []).append(query.query)
    rows = []
    for count in range(_RECORDS + 1):
        for id, requests in past.items():
            for request in requests[count - 1 : count] if count else ():
                engine.record(request, id)
        if count in (0, 1, _RECORDS):
            missed = fmean(
                q.relevant[0] not in [hit.capability.id for hit in engine.search(q.query, 5)] for q in queries
            )
            rows.append([count, missed, missed / (rows[0][1] if rows else missed)])
    return Table(
        "Learning from use",
        "metatool-single's `test` requests, after `engine.record` with random `train` requests for each tool.",
        ["Records for each tool", "Missed at 5", "As a share of the misses with none"],
        rows,
    )


def main() -> None:
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        bench = Bench("words", folder / "words")
        dev, test = list(gather(data, bench)), _held_out(data, bench)
        tables = [_ablation(data, folder, dev, test), _leave_one_out(dev, test), _calibration(test)]
        save("ablation", [*tables, _learning(data, folder / "learning")])


if __name__ == "__main__":
    main()
