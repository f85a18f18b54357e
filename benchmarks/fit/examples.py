"""What the weights are fitted on: `dev` requests as they are, and set in the situations that no public set has."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.datasets import TEN_SETS, Dataset, Query, load, read_queries, read_rows
from benchmarks.fit.bench import Bench, Example
from benchmarks.fit.rewording import after, bare, both, changed, follow_up, keywords, pasted
from benchmarks.languages import FOREIGN_SKILLS, REQUESTS, foreign_skill
from discovery import Engine
from discovery.index.examples import sentences

_PER_SET = 600
_SINGLE_TURN = ("toollinkos", "metatool-single", "bfcl-live", "skill-triggers", "restbench-tmdb")
_NARROW = 160
"""A smaller catalog has few subjects, which the requests of other sets seldom touch."""
_MIXED = ("toollinkos", "bfcl-multiturn", "skill-triggers", "skillsbench")
_FOREIGN_SMALL_TALK = sentences("""
    你好 | 谢谢你的帮助 | 你是谁？ | 再见 | こんにちは | ありがとう | 元気ですか？
    Привет, как дела? | Спасибо большое | Кто тебя создал? | Wie geht es dir? | Danke für die Hilfe
    Bist du ein Mensch? | ¿Cómo estás hoy? | Gracias por la ayuda | ¿De dónde eres?
""")


class _Draw:
    """Seeded samples of the `dev` requests, and of small talk."""

    def __init__(self, data: Path) -> None:
        self.chance = random.Random(0)
        self.sets = {name: load(data, name) for name in TEN_SETS}
        self.requests = {name: each.sample("dev", _PER_SET) for name, each in self.sets.items()}
        self._small_talk = [query for query in load(data, "chitchat").queries if query.split != "test"]

    def some(self, queries: Sequence[Query], count: int) -> list[Query]:
        return self.chance.sample(queries, min(count, len(queries)))

    def small_talk(self, count: int) -> list[Query]:
        return self.some(self._small_talk, count)

    def unserved(self, name: str, count: int) -> list[Query]:
        others = [query for other in _SINGLE_TURN if other != name for query in self.some(self.requests[other], count)]
        return [changed(query, relevant=(), primary=None) for query in self.some(others, count)]


def gather(data: Path, bench: Bench) -> Iterator[Example]:
    """Every example. No `test` request is used."""
    draw = _Draw(data)
    for name, dataset in draw.sets.items():
        engine = bench.engine(dataset.corpus)
        for situation, queries in _situations(dataset, draw):
            yield from bench.examine(situation, name, engine, queries)
        yield from bench.take_out(name, engine, draw.some([q for q in draw.requests[name] if not q.history], 150))
        if name in _SINGLE_TURN:
            yield from _small_catalogs(dataset, draw, bench)
            yield from _recorded(dataset, engine, draw, bench)
    engine = bench.engine([each for name in _MIXED for each in draw.sets[name].corpus])
    for name in _MIXED:
        yield from bench.examine("mixed catalog", name, engine, draw.some(draw.requests[name], 150))
    yield from _languages(draw, bench)


def _situations(dataset: Dataset, draw: _Draw) -> Iterator[tuple[str, list[Query]]]:
    own, chance = draw.requests[dataset.name], draw.chance

    def later(queries: Iterable[Query]) -> list[Query]:
        return [after(chance.choice(own), query, chance) for query in queries]

    def shortest(queries: list[Query]) -> list[Query]:
        return sorted(queries, key=lambda query: len(query.query))[: len(queries) // 3]

    yield "real", own
    yield "small talk", draw.small_talk(150)
    yield "unserved", [query for query in dataset.split("dev") if not query.relevant]
    if len(dataset.corpus) < _NARROW:
        yield "unserved later", later(map(bare, shortest(draw.unserved(dataset.name, 240))))
    if dataset.name in _SINGLE_TURN:
        short = shortest(own)
        yield "follow-up", [follow_up(query, chance) for query in draw.some(own, 80)]
        yield "new subject", later(draw.some(own, 80))
        yield "terse new subject", later(chance.choice((bare, keywords))(query) for query in draw.some(short, 80))
        yield "small talk later", later(draw.small_talk(30))
        yield "pasted", [pasted(query, chance) for query in draw.some(own, 40)]
        yield "keywords", [keywords(query) for query in draw.some(short, 100)]
        yield "two requests", [both(*draw.some(short, 2), chance) for _ in range(100)]


def _small_catalogs(dataset: Dataset, draw: _Draw, bench: Bench) -> Iterator[Example]:
    name = dataset.name
    for size in [1, 3, 5, 12, 40] * 6:
        chosen = draw.some(draw.requests[name], size)
        ids = {query.primary or query.relevant[0] for query in chosen}
        engine = bench.engine([each for each in dataset.corpus if each.id in ids])
        unserved = [*draw.unserved(name, 2), *map(keywords, draw.unserved(name, 1)), *draw.small_talk(1)]
        yield from bench.examine("small catalog", name, engine, [*chosen[:3], keywords(chosen[-1])])
        yield from bench.examine("small and unserved", name, engine, unserved)


def _recorded(dataset: Dataset, engine: Engine, draw: _Draw, bench: Bench) -> Iterator[Example]:
    """Up to five records for each capability, and then just a few in all. Some recorded requests come again."""
    own = draw.requests[dataset.name]
    asked, past = own[: len(own) // 2], own[len(own) // 2 :] + dataset.split("train")
    for most in (len(past), len(own) // 4):
        view = engine.view(namespace=f"{dataset.name} {most}")
        room, recorded = dict.fromkeys(engine.catalog, 5), []
        for query in draw.some(past, most):
            if room[id := query.primary or query.relevant[0]]:
                room[id] -= 1
                view.record(query.query, id)
                recorded.append(changed(query, relevant=[id]))
        yield from bench.examine("recorded", dataset.name, view, asked + recorded[: len(asked) // 5])


def _languages(draw: _Draw, bench: Bench) -> Iterator[Example]:
    """The default model meets skills in other languages, and the multilingual one meets requests in them."""
    if bench.mode == "words":
        skills = [row for row in read_rows(FOREIGN_SKILLS) if row["split"] == "dev"]
        asked = [Query(id=row["id"], query=row["query"], relevant=[row["id"]]) for row in skills]
        for name in ("skill-triggers", "bfcl-multiturn", "apibank"):
            engine = bench.engine([*draw.sets[name].corpus, *map(foreign_skill, skills)], multilingual=True)
            queries = asked * 2 + draw.some(draw.requests[name], 60) + draw.small_talk(10)
            yield from bench.examine("foreign skills", name, engine, queries)
    if bench.mode == "sentences":
        queries = [query for query in read_queries(REQUESTS) if query.split == "dev"]
        queries += [Query(id="", query=text) for text in _FOREIGN_SMALL_TALK]
        for name in ("skill-triggers", "restbench-tmdb"):
            engine = bench.engine(draw.sets[name].corpus, multilingual=True)
            yield from bench.examine("foreign requests", name, engine, queries)
