"""Puts a labelled request into a situation that no public set has."""

import random
import re
from typing import Any

import msgspec

from benchmarks.datasets import Query
from discovery.index.examples import sentences
from discovery.index.text import STOP_WORDS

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


def bare(query: Query) -> Query:
    """A request as people type it in a hurry."""
    return changed(query, query=_POLITE.sub("", query.query).rstrip(".?! "))


def both(first: Query, second: Query, chance: random.Random) -> Query:
    """Two requests in one."""
    text = bare(first).query + chance.choice((" and ", " and ", ", then ", ". Also ", "; ")) + bare(second).query
    return Query(id="", query=text, relevant=[query.primary or query.relevant[0] for query in (first, second)])


def keywords(query: Query) -> Query:
    """A request as a model words it for a search."""
    return changed(query, query=" ".join(word for word in bare(query).query.split() if word.lower() not in STOP_WORDS))


def changed(query: Query, /, **changes: Any) -> Query:
    return msgspec.structs.replace(query, **changes)


def follow_up(query: Query, chance: random.Random) -> Query:
    """A short reply that needs what the request before it needed."""
    reply = chance.choice(_FOLLOW_UPS)
    return after(query, changed(query, query=reply), chance, "Shall I go ahead?", "Which one do you mean?")


def after(first: Query, second: Query, chance: random.Random, *replies: str) -> Query:
    """The second request, with the first as its history."""
    history = [{"role": "user", "content": first.query}]
    if chance.random() < 0.5:
        reply = chance.choice(("Done.", "Here you are. Anything else?", "That is all set.", "Shall I go on?", *replies))
        history.append({"role": "assistant", "content": reply})
    return changed(second, history=history)


def pasted(query: Query, chance: random.Random) -> Query:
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
    return changed(query, query=f"{log}\n\n{query.query}" if chance.random() < 0.7 else f"{query.query}\n\n{log}")
