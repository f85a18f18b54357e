"""Finds the capabilities that a request calls by name."""

import re
from collections.abc import Iterator

from discovery.capability import Entry
from discovery.index.arrays import Mask
from discovery.index.names import lookup_key
from discovery.index.snapshot import Snapshot

_MOST_NAMED = 100
_LONGEST_LIST = 2000
_TOKEN = re.compile(r"[/$@`]?[A-Za-z0-9_](?:[A-Za-z0-9_.:/-]{0,200}[A-Za-z0-9_])?")
_COMPOUND = re.compile(r"[A-Za-z0-9][-_.:/]+[A-Za-z0-9]|[a-z][A-Z]")
_CALLS = frozenset(["use", "using", "run", "invoke", "load", "activate", "tool", "skill"])
_LABELS = frozenset(["tool", "skill"])
_JOINS = frozenset(["and", "or", "then", "the"])


def named_rows(query: str, snapshot: Snapshot, allowed: Mask) -> list[int]:
    """The allowed rows that the request names."""
    if len(query) <= _LONGEST_LIST and (whole := snapshot.names.find(query, allowed)):
        return whole[:_MOST_NAMED]
    tokens, titles = _TOKEN.findall(query), snapshot.names.titles
    titled = [row for word in sorted(titles.keys() & tokens) for row in titles[word] if allowed[row]][:_MOST_NAMED]
    titled = [row for row in titled if snapshot.entries[row].name in query]
    return list(dict.fromkeys((*_named(tokens, query, snapshot, allowed), *titled)))[:_MOST_NAMED]


def _named(tokens: list[str], query: str, snapshot: Snapshot, allowed: Mask) -> Iterator[int]:
    """An ordinary word is a name only where it is marked as one, called, labelled, or in a list of names alone."""
    names, entries = snapshot.names, snapshot.entries
    meant = {
        token: rows
        for token in dict.fromkeys(tokens)
        if (":" in token or lookup_key(token.lstrip("$@`")) in names.by_key)
        and (rows := names.find(token.lstrip("/$@`"), allowed))
    }
    if not meant:
        return
    listed = query.isascii() and all(token in meant or token.lower() in _JOINS for token in tokens)
    called = False
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token in meant:
            marked = token[0] in "/$@`" and not (token.isupper() and token[0] == "$")
            called = called or marked or listed or following.lower() in _LABELS
            yield from (row for row in meant[token] if called or _is_identifier(token, entries[row]))
        elif (word := token.lower()) not in _JOINS or word == "then":
            called = word in _CALLS


def _is_identifier(token: str, entry: Entry) -> bool:
    """Whether no sentence would spell a word so. `e-mail` is not `email`, and `report.pdf` is not `report-pdf`."""
    if not _COMPOUND.search(token):
        return False
    if lookup_key(token) != lookup_key(entry.name):  # It has a server or a kind before it.
        return True
    is_path = any(mark in token and mark not in entry.name for mark in "./")
    return not is_path and bool(_COMPOUND.search(entry.name.replace(" ", "_")))
