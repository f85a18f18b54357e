"""What tells how much each reading counts, and whether a message is small talk."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from discovery.index.arrays import Floats
from discovery.index.examples import SMALL_TALK, TASKS
from discovery.index.postings import keys_of
from discovery.ranking.readings import Message
from discovery.ranking.request import Earlier

if TYPE_CHECKING:
    from discovery.index.dense import Dense

CUES = (
    "clause",
    "clause_length",
    "clause_count",
    "clause_prose",
    "request_length",
    "earlier",
    "assistant",
    "answers",
    "new_words",
    "new_match",
    "earlier_match",
    "same_subject",
    "opens_a_request",
    "refers_back",
    "carries_on",
    "chats",
)
"""Every cue is 0 for the whole request. docs/ranking.md says what each one measures."""

_CHAT_TERMS = frozenset(keys_of(" ".join(SMALL_TALK))) - frozenset(keys_of(" ".join(TASKS)))
_EXAMPLE_STARTS = (0, len(TASKS), len(TASKS) + len(SMALL_TALK))
_LEAST_LIKENESS = 0.5
_GOOD_MATCH = 2.0
_ASKING = re.compile(
    r"\b(?:(?:can|could|would|will) you|you (?:can|could|to)|do you (?:know|have any))\b", re.IGNORECASE
)
_YOU = re.compile(r"\b(?:you|your|yourself|u|(?:the|this) (?:ai|bot|assistant))\b", re.IGNORECASE)
_OPENING = re.compile(
    r"\W*(?:(?:what|how)(?! about)|who|where|when|which|can|could|is|are|i (?:need|want|would)|i'd"
    r"|(?:now |please )?(?!and |in |for |on |at |no |not |yes |with |about )\w+ (?:me|my|a|an|the|some|all))\b",
    re.IGNORECASE,
)
"""A question, or a verb and its object."""
_REFERENCE = re.compile(
    r"\b(?:it|that|them|those|one|again|instead|same|too|about)\W*$|^\W*(?:and|what about)\b", re.IGNORECASE
)


class Tone(NamedTuple):
    """What sort of message it is, whatever the catalog holds."""

    chats: float
    """How much closer it is to an example of small talk than to one of a task."""
    carries_on: float
    """The same, for the replies that only carry on."""
    chat_terms: float
    """The share of its terms that small talk uses."""
    about_you: float
    """Whether it speaks of the assistant, other than to ask for something."""


def tone_of(message: Message, dense: Dense | None) -> Tone:
    """Without a model, only the words can tell."""
    whole = message.readings[0]
    words = (
        sum(key in _CHAT_TERMS for key in whole.keys) / max(1, len(whole.keys)),
        bool(_YOU.search(_ASKING.sub("", whole.text))),
    )
    if dense is None or message.vectors is None:
        return Tone(words[0], float(not whole.keys), *words)
    likeness = dense.scaled(dense.arrays["examples"] @ message.vectors[0])
    task, chat, sequel = np.maximum.reduceat(likeness, _EXAMPLE_STARTS).tolist()
    task = max(task, _LEAST_LIKENESS)
    return Tone(max(chat - task, 0), max(sequel - task, 0), *words)


def cues_of(message: Message, earlier: Sequence[Earlier], tone: Tone, matches: Floats, dense: Dense | None) -> Floats:
    """A row of `CUES` for each reading of a request that has been joined with its earlier messages.

    `matches` says how well each reading fits its best candidate.
    """
    own = len(message.readings) - len(earlier)
    whole, *clauses = message.readings[:own]
    length = math.log1p(len(whole.keys))
    rows: list[dict[str, float]] = [{}]
    rows += (
        {
            "clause": 1,
            "clause_length": math.log1p(len(clause.keys)),
            "clause_count": math.log(len(clauses)),
            "clause_prose": max(0, 1 - (clause.words.stop - clause.words.start) / (clause.text.count(" ") + 1)),
            "request_length": length,
        }
        for clause in clauses
    )
    if earlier:
        sequel = {
            "earlier": 1,
            "answers": not earlier[0].from_user and "?" in earlier[0].text,
            "new_words": length,
            "new_match": matches[0],
            "opens_a_request": bool(_OPENING.match(whole.text)),
            "refers_back": bool(_REFERENCE.search(whole.text)),
            "carries_on": tone.carries_on,
            "chats": tone.chats,
        }
        rows += (
            {
                **sequel,
                "assistant": not before.from_user,
                "earlier_match": min(matches[number], _GOOD_MATCH),
                "same_subject": _same_subject(message, number, dense),
            }
            for number, before in enumerate(earlier, own)
        )
    return np.array([[row.get(cue, 0) for cue in CUES] for row in rows], np.float64)


def _same_subject(message: Message, number: int, dense: Dense | None) -> float:
    """How much one reading is like the whole request."""
    if dense and message.vectors is not None:
        return float(dense.scaled(message.vectors[0] @ message.vectors[number]))
    keys = message.readings[0].keys
    return len({*keys} & {*message.readings[number].keys}) / max(1, len(keys))
