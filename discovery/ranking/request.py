"""Checks a request and its history, and picks the parts of a long one that are read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from discovery.errors import InputError
from discovery.index.text import STOP_WORDS, clean
from discovery.index.words import Span
from discovery.limits import MAX_REQUEST_CHARACTERS

History = Sequence[Mapping[str, Any]]

_USER_MESSAGES = 3
_MESSAGES_SEARCHED = 200
_MESSAGE_ENDS = 300
_PASSAGE = 700
"""So many characters fit the 256 tokens that small models read."""
_PASTED_LINES = 5
_MIDDLE = 1000
"""How much is read between a long request's first and last lines."""
_PIECE = re.compile(r"\S(?:.{0,399}(?=\n|\Z)|.{0,398}[.!?。！？](?=\s|[^\0-\x7f])|.{0,399}(?=\s)|.{0,399})")
"""A line, or of a long line as many sentences or else words as fit."""
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Earlier(NamedTuple):
    """A message of the history."""

    text: str
    from_user: bool


class Excerpt(NamedTuple):
    """What is read of a request."""

    text: str
    passages: Sequence[Span]
    """The parts that the model reads apart, so that a pasted log does not colour the question after it."""


def check_request(query: object) -> str:
    """The request, if it is text within the limit."""
    if not isinstance(query, str):
        raise InputError(f"The request must be text, not {type(query).__name__}.")
    if len(query) > MAX_REQUEST_CHARACTERS:
        raise InputError(f"The request has {len(query):,} characters; the limit is {MAX_REQUEST_CHARACTERS:,}.")
    return query


def earlier_messages(history: History | None, query: str) -> list[Earlier]:
    """The user's last few messages, and the assistant's last if none of those came after it."""
    if history is None:
        return []
    if isinstance(history, str | bytes) or not isinstance(history, Sequence):
        raise InputError(f"history must be a list of messages, not {type(history).__name__}.")
    found: list[Earlier] = []
    for place, message in enumerate(reversed(list(history)[-_MESSAGES_SEARCHED:])):
        if not isinstance(message, Mapping):
            raise InputError(f'Each message of history is a mapping with "role" and "content", not {message!r:.80}.')
        role = message.get("role")
        text = "\n".join(_texts(message.get("content"))).strip() if role in ("user", "assistant") else ""
        if not text or (place == 0 and role == "user" and text == query.strip()):
            continue
        if role == "user" or not found:
            short = text if len(text) <= 2 * _MESSAGE_ENDS else f"{text[:_MESSAGE_ENDS]}\n{text[-_MESSAGE_ENDS:]}"
            found.append(Earlier(short, role == "user"))
        if sum(message.from_user for message in found) == _USER_MESSAGES:
            break
    return found


def _texts(content: object) -> Iterator[str]:
    """The text of a message in any provider's form. Images, tool calls and their results have none."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, Sequence):
        for block in content:
            text = block.get("text") if isinstance(block, Mapping) else block
            if isinstance(text, str):
                yield text


def excerpt(text: str) -> Excerpt:
    """A short request whole. Of a long one, the first and last lines, and between them those most like prose."""
    if len(text) <= _PASSAGE and text.count("\n") < _PASTED_LINES:
        text = clean(text).strip()
        return Excerpt(text, [(0, len(text))])
    first, *middle = _PIECE.findall(text) or [""]
    last = middle.pop() if middle else ""
    passages = [first, ""]
    for piece in _most_like_prose(middle):
        if len(passages[-1]) + len(piece) > _PASSAGE:
            passages.append("")
        passages[-1] += f"{piece}\n"
    text, spans = "", []
    for passage in filter(None, (clean(passage).strip() for passage in (*passages, last))):
        spans.append((len(text), len(text) + len(passage)))
        text += f"{passage}\n"
    return Excerpt(text, spans or [(0, 0)])


def _most_like_prose(pieces: Sequence[str]) -> list[str]:
    """Lines that differ only in their numbers count once."""
    distinct = list({piece.translate(_NO_DIGITS): piece for piece in pieces}.values())
    prose = [len(STOP_WORDS.intersection(piece.lower().split())) / (len(piece) + 60) for piece in distinct]
    chosen, room = [], _MIDDLE
    for place in sorted(range(len(distinct)), key=prose.__getitem__, reverse=True):
        if room <= 0:
            break
        chosen.append(place)
        room -= len(distinct[place])
    return [distinct[place] for place in sorted(chosen)]
