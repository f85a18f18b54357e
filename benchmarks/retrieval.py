"""Ranking, context and silence on each set in a folder, beside two baselines: `python -m benchmarks.retrieval DATA`."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import Any

from benchmarks.datasets import SAMPLE_SIZE, TEN_SETS, Dataset, Query, load_all, set_parser
from benchmarks.results import Table, publish
from discovery import Engine
from discovery.evaluation.baselines import bm25_baseline, dense_baseline
from discovery.evaluation.metrics import METRICS, estimate_share
from discovery.evaluation.outcomes import Outcome, prepare_for, run_engine
from discovery.evaluation.report import OURS

BASELINES = {"BM25": bm25_baseline, "sentence-transformers + FAISS": dense_baseline}
SCORES = {"nDCG@10": "ndcg@10", "Recall@5": "recall@5", "Recall@10": "recall@10", "MRR": "mrr", "mAP@10": "map@10"}
RANKING_COLUMNS = ["Set", "System", "Requests", *SCORES, "p50 ms", "nDCG@10 ±", "Recall@5 ±"]
RANKING = "Ranking, beside the baselines"
CONTEXT = "What `discover()` shows"
SILENCE = "Silence"
MEAN = "mean"

Row = list[Any]


def scores(queries: Sequence[Query], rankings: Sequence[Sequence[str]], milliseconds: Sequence[float]) -> Row:
    """The cells of `RANKING_COLUMNS` from `Requests` on."""
    pairs = list(zip(rankings, (query.relevant for query in queries), strict=True))
    found = [estimate_share([METRICS[name](*pair) for pair in pairs]) for name in SCORES.values()]
    margins = [(each.high - each.low) / 2 for each in found[:2]]
    return [len(queries), *(each.mean for each in found), median(milliseconds), *margins]


def timed_scores(search: Callable[[Query], list[str]], queries: Sequence[Query]) -> Row:
    """`scores` for another system, after one request to warm it up."""
    search(Query(id="", query="warm up"))
    rankings, milliseconds = [], []
    for query in queries:
        start = time.perf_counter()
        rankings.append(search(query))
        milliseconds.append((time.perf_counter() - start) * 1000)
    return scores(queries, rankings, milliseconds)


def averaged(names: Iterable[str]) -> list[str]:
    """The sets that a mean is taken over: the ten public ones where all are there, and else every one."""
    names = list(dict.fromkeys(names))
    return list(TEN_SETS) if set(TEN_SETS) <= set(names) else names


def measure(datasets: Sequence[Dataset], split: str, size: int) -> list[Table]:
    """Every table. Each request that has a label goes through the code behind `discovery eval`."""
    small_talk = [query for each in datasets if each.is_small_talk for query in each.split(split)]
    sampled: list[Row] = []
    silence: list[Row] = []
    outcomes: dict[str, Sequence[Outcome]] = {}
    for group in _by_catalog(datasets):
        corpus, name = group[0].corpus, group[0].name
        print(f"{', '.join(each.name for each in group)}: {len(corpus):,} capabilities", file=sys.stderr)
        engine = Engine.from_sources(corpus)
        prepare_for(engine, [query for each in group for query in each.split(split)])
        ranked = [each for each in group if each.labelled(split)]
        baselines = {system: build(corpus) for system, build in BASELINES.items() if ranked}
        for each in group:
            if not each.is_small_talk and each.split(split):
                outcomes[each.name] = run_engine(engine, each.split(split)).outcomes
                silence += _silence_rows(each, outcomes[each.name])
        for each in ranked:
            sample = each.sample(split, size)
            chosen = {query.id for query in sample}
            sampled.append([each.name, OURS, *_our_scores(o for o in outcomes[each.name] if o.request.id in chosen)])
            for system, search in baselines.items():
                sampled.append([each.name, system, *timed_scores(lambda q, search=search: search(q.query), sample)])
        if small_talk:
            silent = [not engine.discover(query.query, history=query.history).text for query in small_talk]
            silence.append(_share_row("small talk", name, silent))
    served = {name: found for name, every in outcomes.items() if (found := [o for o in every if o.request.relevant])}
    tables = [
        _ranking_table(sampled, split, size),
        _whole_table(served, split),
        _context_table(served, split),
        _silence_table(silence, served, split),
    ]
    return [table for table in tables if table.rows]


def _by_catalog(datasets: Sequence[Dataset]) -> list[list[Dataset]]:
    """Sets with one catalog share its indexes."""
    groups: list[list[Dataset]] = []
    for each in datasets:
        if same := next((group for group in groups if group[0].corpus == each.corpus), None):
            same.append(each)
        else:
            groups.append([each])
    return groups


def _our_scores(outcomes: Iterable[Outcome]) -> Row:
    return scores(*zip(*((each.request, each.ranked, each.milliseconds) for each in outcomes), strict=True))


def _with_means(rows: Sequence[Row]) -> list[Row]:
    """The rows in the order of their sets, after a mean for each system. The second cell is the system."""
    names = averaged(row[0] for row in rows)
    inside = sorted((row for row in rows if row[0] in names), key=lambda row: names.index(row[0]))
    means = []
    for system in dict.fromkeys(row[1] for row in rows):
        requests, *columns = zip(*(row[2:] for row in inside if row[1] == system), strict=True)
        means.append([MEAN, system, sum(requests), *map(fmean, columns)])
    return [*means, *inside, *(row for row in rows if row[0] not in names)]


def _mean_note(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    left_out = [name for name in names if name not in averaged(names)]
    return "Sets count equally in the mean." + (f" It leaves out {' and '.join(left_out)}." if left_out else "")


def _ranking_table(rows: Sequence[Row], split: str, size: int) -> Table:
    note = (
        f"For each set, the first {size} `{split}` requests that need something, in order of the SHA-256 of their id. "
        f"{_mean_note(row[0] for row in rows)} ± is half the width of a 95% confidence interval. The baselines index "
        "each name and description, and see only the request; discovery also gets the earlier messages. Times include "
        "encoding the request. Ours is for all of `discover()`, and a baseline's is for its search alone."
    )
    return Table(
        RANKING, note, RANKING_COLUMNS, [[*r[:-2], None, None] if r[0] == MEAN else r for r in _with_means(rows)]
    )


def _whole_table(served: Mapping[str, Sequence[Outcome]], split: str) -> Table:
    rows = _with_means([[name, OURS, *_our_scores(outcomes)[:-2]] for name, outcomes in served.items()])
    return Table(
        "Ranking, on the whole split",
        f"discovery on every `{split}` request that needs something. mAP@10 divides by at most 10 labels.",
        ["Set", *RANKING_COLUMNS[2:-2]],
        [[row[0], *row[2:]] for row in rows],
    )


def _context_table(served: Mapping[str, Sequence[Outcome]], split: str) -> Table:
    rows = []
    for name, outcomes in served.items():
        measured = [outcome.measures() for outcome in outcomes]
        means = [fmean(values[key] for values in measured) for key in ("needed-shown", "shown", "tokens", "silent")]
        rows.append([name, OURS, len(outcomes), *means])
    return Table(
        CONTEXT,
        f"Every `{split}` request that needs something, at the default budget. Needed shown: the share of a request's "
        "labels that reach the context, as a summary or in full. Tokens include the overview.",
        ["Set", "Requests", "Needed shown", "Shown", "Tokens", "Silent"],
        [[row[0], *row[2:]] for row in _with_means(rows)],
    )


def _silence_rows(dataset: Dataset, outcomes: Sequence[Outcome]) -> list[Row]:
    if dataset.only_rules_out:
        not_first = [set(each.request.irrelevant).isdisjoint(each.ranked[:1]) for each in outcomes]
        not_shown = [set(each.request.irrelevant).isdisjoint(each.shown) for each in outcomes]
        return [
            _share_row("look-alike not first", dataset.name, not_first),
            _share_row("look-alike not shown", dataset.name, not_shown),
        ]
    silent = [not each.shown for each in outcomes if each.request.needs_nothing]
    return [_share_row("needs nothing", dataset.name, silent)] if silent else []


def _share_row(sort: str, name: str, values: Sequence[bool]) -> Row:
    return [sort, name, len(values), fmean(values)]


def _silence_table(rows: Sequence[Row], served: Mapping[str, Sequence[Outcome]], split: str) -> Table:
    real = [not outcome.shown for name in averaged(served) for outcome in served[name]]
    return Table(
        SILENCE,
        f"The share of `{split}` requests for which `discover()` shows nothing. Higher is better, except for those "
        "that need something. Small talk is put to each catalog. A look-alike row gives the share that avoid the one "
        "capability which their label rules out.",
        ["Sort of request", "Catalog", "Requests", "Share"],
        [
            *([_share_row("needs something", "all in the mean", real)] if real else []),
            *sorted(rows, key=lambda row: row[0], reverse=True),
        ],
    )


def main() -> None:
    arguments = set_parser(__doc__)
    arguments.add_argument("--peers", action="store_true", help="run `benchmarks.peers` too")
    options = arguments.parse_args()
    datasets = load_all(options.data, options.sets)
    standard = is_standard(datasets, options.split, options.size) and not options.sets
    publish("retrieval", measure(datasets, options.split, options.size), store=standard)
    if options.peers:
        from benchmarks import peers

        publish("peers", peers.measure(datasets, options.split, options.size), store=standard)


def is_standard(datasets: Sequence[Dataset], split: str, size: int) -> bool:
    """Whether a run is the published one. Any other is printed, and leaves the stored results alone."""
    return (split, size) == ("test", SAMPLE_SIZE) and set(TEN_SETS) <= {each.name for each in datasets}


if __name__ == "__main__":
    main()
