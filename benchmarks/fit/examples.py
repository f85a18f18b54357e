"""What the weights are fitted on: `dev` requests as they are, and set in the situations that no public set has."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.datasets import TEN_SETS, Dataset, Query, load, read_queries, read_rows
from benchmarks.languages import FOREIGN_SKILLS, REQUESTS, foreign_skill
from discovery import CapabilityDescriptor, Config, Engine
from discovery.index.encoder import ModelHandle
from discovery.index.examples import sentences
from discovery.index.text import STOP_WORDS
from discovery.ranking.case import Case
from discovery.ranking.request import earlier_messages
from discovery.ranking.weights import Mode

_PER_SET = 600
_SINGLE_TURN = ("toollinkos", "metatool-single", "bfcl-live", "skill-triggers", "restbench-tmdb")
_NARROW = 160
"""A smaller catalog has few subjects, which the requests of other sets seldom touch."""
_SAME_SUBJECT = 0.35
"""To make a request that nothing serves, every capability with this cosine to a labelled one is taken out."""
_POLITE = re.compile(r"^(?:(?:can|could|would) you |please |help me |i(?:'d like| want| need) to )+", re.IGNORECASE)
_FOLLOW_UPS = sentences("""
    Lisbon | tomorrow at 9 | Maria Okafor | the blue one | 42 | yep | in euros | last week's | do that | go for it | y
    yeah ok | please do | sure thing | correct | not that one | the last one | all of them | and for Madrid?
    what about next month? | how about Friday | again please | retry | run it | ship it | looks good, send it
    can you redo that? | use the other account instead | for two people | it's ann@example.com | order 88213
    San Diego, California | the 2019 one | no, I meant Berlin | make that three | only the first ten | same as before
    Tuesday works | yes please, go ahead and do it | that's fine with me | main | production | English
    about 200 dollars
""")
_FOREIGN_SMALL_TALK = sentences("""
    你好 | 谢谢你的帮助 | 你是谁？ | 再见 | こんにちは | ありがとう | 元気ですか？
    Привет, как дела? | Спасибо большое | Кто тебя создал? | Wie geht es dir? | Danke für die Hilfe
    Bist du ein Mensch? | ¿Cómo estás hoy? | Gracias por la ayuda | ¿De dónde eres?
""")


class Example(NamedTuple):
    """A measured request. Examples of one situation and set form a group, and groups count about equally."""

    situation: str
    set: str
    case: Case
    relevant: frozenset[int]
    main: frozenset[int]
    """The relevant rows, without those that are labelled only as prerequisites."""


class _WholeTexts:
    """The default model behind a caller's interface, which gives no word vectors."""

    name = "whole-texts"

    def __init__(self) -> None:
        self.encode = ModelHandle(None).prepared().documents


class Bench:
    """Measures requests against catalogs, in one mode."""

    def __init__(self, mode: Mode, folder: Path) -> None:
        self.mode = mode
        self._folder = folder

    def engine(self, corpus: Sequence[CapabilityDescriptor], *, multilingual: bool = False) -> Engine:
        model = _WholeTexts() if self.mode == "sentences" and not multilingual else None
        config, prepare = (
            Config(sources=tuple(corpus), multilingual=multilingual),
            "never" if self.mode == "lexical" else "now",
        )
        engine = Engine.from_config(config, index_dir=self._folder, model=model, prepare=prepare)
        if multilingual:
            engine.prepare()
        return engine

    def examine(self, situation: str, name: str, engine: Engine, queries: Iterable[Query]) -> Iterator[Example]:
        catalog = engine.catalog
        if situation == "taken out":
            measured = Engine.from_sources(list(catalog.values()), self._folder.with_name("words"))
            vectors = measured.ranker.dense(measured.catalog).vectors
        for query in queries:
            earlier = earlier_messages(query.history, query.query)
            dense = None if self.mode == "lexical" else engine.ranker.dense_for(catalog, query.query, earlier)
            relevant = frozenset(catalog.snapshot.rows[id] for id in query.relevant if id in catalog)
            allowed = catalog.visible
            if situation == "taken out":
                allowed = (vectors[list(relevant)] @ vectors.T).max(axis=0) < _SAME_SUBJECT
                if allowed.any():
                    case = engine.ranker.examine(catalog, query.query, earlier, allowed, dense)
                    yield Example(situation, name, case, frozenset(), frozenset())
                continue
            case = engine.ranker.examine(catalog, query.query, earlier, allowed, dense)
            declares = query.primary in catalog and catalog.prerequisites(query.primary).ids
            main = frozenset([catalog.snapshot.rows[query.primary]]) if declares else relevant
            yield Example(situation, name, case, relevant, main)


def gather(data: Path, bench: Bench) -> Iterator[Example]:
    """Every example. No `test` request is read."""
    chance = random.Random(0)
    sets = {name: load(data, name) for name in TEN_SETS}
    chitchat = load(data, "chitchat")
    small_talk = chitchat.split("dev") + chitchat.split("train")
    requests = {name: each.sample("dev", _PER_SET) for name, each in sets.items()}

    def some(queries: Sequence[Query], count: int) -> list[Query]:
        return chance.sample(queries, min(count, len(queries)))

    def unserved(name: str, count: int) -> list[Query]:
        others = [query for other in _SINGLE_TURN if other != name for query in some(requests[other], count)]
        return [_changed(query, relevant=(), primary=None) for query in some(others, count)]

    for name, dataset in sets.items():
        engine, own = bench.engine(dataset.corpus), requests[name]
        yield from bench.examine("real", name, engine, own)
        yield from bench.examine("small talk", name, engine, some(small_talk, 100))
        yield from bench.examine("unserved", name, engine, [q for q in dataset.split("dev") if not q.relevant])
        yield from bench.examine("taken out", name, engine, some([q for q in own if not q.history], 150))
        if len(dataset.corpus) < _NARROW:
            others = sorted(unserved(name, 400), key=lambda query: len(query.query))[:80]
            later = (_after(chance.choice(own), _changed(query, query=_bare(query)), chance) for query in others)
            yield from bench.examine("unserved later", name, engine, later)
        if name in _SINGLE_TURN:
            pairs = list(zip(some(own, 80), some(own, 80), strict=True))
            yield from bench.examine("follow-up", name, engine, (_follow_up(first, chance) for first, _ in pairs))
            yield from bench.examine("new subject", name, engine, (_after(*pair, chance) for pair in pairs))
            chats = (_after(first, chance.choice(small_talk), chance) for first, _ in pairs[:30])
            yield from bench.examine("small talk later", name, engine, chats)
            yield from bench.examine("pasted", name, engine, (_pasted(query, chance) for query in some(own, 40)))
            short = sorted(own, key=lambda query: len(query.query))[: len(own) // 3]
            yield from bench.examine("keywords", name, engine, map(_keywords, some(short, 100)))
            both = (_both(*chance.sample(short, 2), chance) for _ in range(100))
            yield from bench.examine("two requests", name, engine, both)
            terse = [
                chance.choice((_keywords(query), _changed(query, query=_bare(query)))) for query in some(short, 80)
            ]
            yield from bench.examine(
                "terse new subject", name, engine, (_after(chance.choice(own), q, chance) for q in terse)
            )
            for size in [1, 3, 5, 12, 40] * 6:
                chosen = some(own, size)
                ids = {query.primary or query.relevant[0] for query in chosen}
                small = bench.engine([each for each in dataset.corpus if each.id in ids])
                yield from bench.examine("small catalog", name, small, [*chosen[:3], _keywords(chosen[-1])])
                yield from bench.examine(
                    "small and unserved",
                    name,
                    small,
                    [*unserved(name, 2), *map(_keywords, unserved(name, 1)), *some(small_talk, 1)],
                )
            yield from _recorded(dataset, own, engine, bench, chance)
    foreign = [row for row in read_rows(FOREIGN_SKILLS) if row["split"] == "dev"]
    for name in ("skill-triggers", "bfcl-multiturn", "apibank") if bench.mode == "words" else ():
        engine = bench.engine([*sets[name].corpus, *map(foreign_skill, foreign)], multilingual=True)
        asked = [Query(id=row["id"], query=row["query"], relevant=[row["id"]]) for row in foreign]
        yield from bench.examine(
            "foreign skills", name, engine, asked * 2 + some(requests[name], 60) + some(small_talk, 10)
        )
    asked = [query for query in read_queries(REQUESTS) if query.split == "dev"]
    for name in ("skill-triggers", "restbench-tmdb") if bench.mode == "sentences" else ():
        engine = bench.engine(sets[name].corpus, multilingual=True)
        chats = [Query(id="", query=text) for text in _FOREIGN_SMALL_TALK]
        yield from bench.examine("foreign requests", name, engine, asked + chats)
    mixed = ("toollinkos", "bfcl-multiturn", "skill-triggers", "skillsbench")
    engine = bench.engine([each for name in mixed for each in sets[name].corpus])
    for name in mixed:
        yield from bench.examine("mixed catalog", name, engine, some(requests[name], 150))


def _recorded(
    dataset: Dataset, own: list[Query], engine: Engine, bench: Bench, chance: random.Random
) -> Iterator[Example]:
    """Up to five records for each capability, and then just a few in all. Some recorded requests come again."""
    asked, past = own[: len(own) // 2], own[len(own) // 2 :] + dataset.split("train")
    for most in (len(past), len(own) // 4):
        view = engine.view(namespace=f"{dataset.name} {most}")
        room, recorded = dict.fromkeys(engine.catalog, 5), []
        for query in chance.sample(past, most):
            if room[id := query.primary or query.relevant[0]]:
                room[id] -= 1
                view.record(query.query, id)
                recorded.append(_changed(query, relevant=[id]))
        yield from bench.examine("recorded", dataset.name, view, asked + recorded[: len(asked) // 5])


def _bare(query: Query) -> str:
    """A request as people type it in a hurry."""
    return _POLITE.sub("", query.query).rstrip(".?! ")


def _both(first: Query, second: Query, chance: random.Random) -> Query:
    text = _bare(first) + chance.choice((" and ", " and ", ", then ", ". Also ", "; ")) + _bare(second)
    return Query(id="", query=text, relevant=[query.primary or query.relevant[0] for query in (first, second)])


def _keywords(query: Query) -> Query:
    """A request as a model words it for a search."""
    return _changed(query, query=" ".join(word for word in _bare(query).split() if word.lower() not in STOP_WORDS))


def _changed(query: Query, /, **changes: Any) -> Query:
    return msgspec.structs.replace(query, **changes)


def _follow_up(query: Query, chance: random.Random) -> Query:
    reply = chance.choice(_FOLLOW_UPS)
    return _after(query, _changed(query, query=reply), chance, "Shall I go ahead?", "Which one do you mean?")


def _after(first: Query, second: Query, chance: random.Random, *replies: str) -> Query:
    history = [{"role": "user", "content": first.query}]
    if chance.random() < 0.5:
        reply = chance.choice(("Done.", "Here you are. Anything else?", "That is all set.", "Shall I go on?", *replies))
        history.append({"role": "assistant", "content": reply})
    return _changed(second, history=history)


def _pasted(query: Query, chance: random.Random) -> Query:
    """The request after a made-up log, or before it."""
    events = (
        "INFO worker started job={n} queue=default",
        "DEBUG cache miss key=session:{n:x}",
        "WARN retrying connection to upstream (attempt {n})",
        "ERROR request failed with status 502 after {n}ms",
        '  File "app/handlers.py", line {n}, in dispatch',
        "GET /api/v2/items/{n} 200 OK",
        "INFO checkpoint written, {n} rows flushed to disk",
        "npm warn deprecated package@{n}.0.1: this module is no longer supported",
    )
    kinds = chance.sample(events, chance.randint(2, len(events)))
    lines = [chance.choice(kinds).format(n=chance.randrange(9999)) for _ in range(chance.choice((6, 30, 200)))]
    log = "\n".join(f"2026-03-01 10:{number % 60:02}:07 {line}" for number, line in enumerate(lines))
    return _changed(query, query=f"{log}\n\n{query.query}" if chance.random() < 0.7 else f"{query.query}\n\n{log}")
