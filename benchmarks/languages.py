"""Requests and skills in other languages: `python -m benchmarks.languages DATA`."""

import time
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.datasets import Query, load, parser, read_queries, read_rows
from benchmarks.results import Table, publish
from discovery import CapabilityDescriptor, Config, Engine

REQUESTS = Path(__file__).parent / "requests" / "languages.jsonl"
FOREIGN_SKILLS = REQUESTS.with_name("foreign-skills.jsonl")


def foreign_skill(row: dict[str, Any]) -> CapabilityDescriptor:
    """The skill in one line of `FOREIGN_SKILLS`."""
    return CapabilityDescriptor(kind="skill", id=row["id"], name=row["name"], description=row["description"])


def _cells(engines: list[Engine], queries: list[Query]) -> list[Any]:
    found = [
        fmean(q.relevant[0] in [hit.capability.id for hit in e.search(q.query, 5)] for q in queries) for e in engines
    ]
    shown, seconds = [], []
    for query in queries:
        start = time.perf_counter()
        shown.append(query.relevant[0] in engines[0].discover(query.query).ids)
        seconds.append(time.perf_counter() - start)
    return [len(queries), *found, fmean(shown), median(seconds) * 1000]


def measure(data: Path, split: str) -> Table:
    """Both directions, on one catalog that holds skills of both sorts."""
    skills = read_rows(FOREIGN_SKILLS)
    english = load(data, "skill-triggers")
    corpus = (*english.corpus, *map(foreign_skill, skills))
    engines = [Engine.from_config(Config(sources=corpus, multilingual=second)) for second in (True, False)]
    engines[0].prepare()
    requests = [query for query in read_queries(REQUESTS) if query.split == split]
    reverse = [Query(id=row["id"], query=row["query"], relevant=[row["id"]]) for row in skills if row["split"] == split]
    languages = dict.fromkeys(query.language for query in requests)
    groups = {
        "all five, for an English skill": requests,
        **{f"{code}, for an English skill": [q for q in requests if q.language == code] for code in languages},
        "English, for a skill in one of the five": reverse,
        "English, for an English skill": english.sample(split),
    }
    return Table(
        "Other languages",
        f"The `{split}` requests in benchmarks/requests, which are model-labelled, against skill-triggers' 154 skills "
        "and 30 in other languages, after `discovery index`. The last row is skill-triggers' own sample.",
        ["Request", "Requests", "In the top five", "The same, with `multilingual: false`", "Shown", "p50 ms"],
        [[name, *_cells(engines, queries)] for name, queries in groups.items()],
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="test")
    options = arguments.parse_args()
    publish("languages", [measure(options.data, options.split)], store=options.split == "test")
