"""Chooses the parts of a long body that suit a request."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from discovery.context.cards import Card
from discovery.context.markup import clip, one_line
from discovery.context.names import LOAD_TOOL
from discovery.context.sections import Part
from discovery.context.summaries import spaced
from discovery.context.tokens import TokenCounter
from discovery.index.catalog import Catalog
from discovery.index.text import terms

_REQUEST_ENDS = 1500  # Characters read from each end of a long request.
_REQUEST_TERMS = 16
_HEADING_WEIGHT = 2.0
_SECTION_SHARE = 0.6  # What a passage inherits from the best of its section, so that sections tend to stay whole.
_CLOSE_ENOUGH = 0.4  # A part suits the request if it scores this share of the best part's score.
_LEADING_TOKENS = 1000  # A shorter excerpt is made up to this from the top, where skills put their main steps.
_CHARACTERS_PER_TOKEN = 8  # Far above any prose, so a text that is too long at this rate isn't worth counting.
_GAP = "[…]\n"


class Excerpt(NamedTuple):
    """A tier 2 entry that holds some of a body."""

    pieces: Sequence[str]
    parts: frozenset[int]


def request_terms(catalog: Catalog, query: str) -> dict[bytes, float]:
    """The request's rarest words, as prefixes to look for, each with its rarity."""
    if len(query) > 2 * _REQUEST_ENDS:
        query = f"{query[:_REQUEST_ENDS]} {query[-_REQUEST_ENDS:]}"
    stems = list(dict.fromkeys(terms(query)))
    rarest = sorted(zip(catalog.rarity(stems), stems, strict=True), reverse=True)
    # A stem is a prefix of its words, except for the "i" that stands for "y". Other scripts may have no spaces.
    prefixes = (
        (f" {stem.removesuffix('i') if len(stem) > 4 else stem}" if stem.isascii() else stem, rarity)
        for rarity, stem in rarest
        if rarity > 0
    )
    return {spaced(prefix): rarity for prefix, rarity in list(prefixes)[: 3 * _REQUEST_TERMS]}


def fits(pieces: Iterable[str], room: int, cost: TokenCounter) -> bool:
    """Whether the pieces take at most `room` tokens. It counts no more of them than it must."""
    pieces = list(pieces)
    if sum(map(len, pieces)) > room * _CHARACTERS_PER_TOKEN:
        return False
    for piece in pieces:
        room -= cost(piece)
        if room < 0:
            return False
    return True


def excerpt(
    card: Card, head: str, request: Mapping[bytes, float], room: int, cost: TokenCounter, sent: Set[int]
) -> Excerpt | None:
    """The opening and the parts that suit `request`, in their order, then the headings that were left out.

    After an earlier excerpt, whose parts are `sent`, there is another only if it lacked the part that suits best.
    """
    parts, scores = card.parts, _scores(card, request)
    best = max(scores)
    suited = sorted((at for at, score in enumerate(scores) if score > best * _CLOSE_ENOUGH), key=lambda at: -scores[at])
    if sent and (not suited or suited[0] in sent):
        return None

    room -= cost(head) + cost(card.closing)
    for_headings = 0 if sent else min(room // 3, cost(_left_out([], 0)) + sum(len(p.title) // 3 + 2 for p in parts))
    chosen: set[int] = set()
    spent = 0

    def take(at: int, limit: int) -> bool:
        nonlocal spent
        new = [up for up in _lineage(parts, at) if up not in chosen and up not in sent]
        pieces = [piece for up in new for piece in (parts[up].text, _GAP)]
        if not fits(pieces, min(limit, room - for_headings) - spent, cost):
            return False
        chosen.update(new)
        spent += sum(map(cost, pieces))
        return True

    if not sent:
        take(0, room)
        if len(parts) > 1 and parts[1].level == 1:  # A title that follows a comment or a badge.
            take(1, room)
    for at in suited:
        take(at, room)
    if sent and suited[0] not in chosen:
        return None
    for at in range(0 if sent else len(parts)):
        if not take(at, _LEADING_TOKENS) and at not in chosen:
            break
    if not any(parts[at].text.strip().count("\n") or not parts[at].level for at in chosen):
        return None  # Bare headings say less than a summary does.

    pieces = [head]
    for at in sorted(chosen):
        pieces.append(parts[at].text)
        if at + 1 < len(parts) and at + 1 not in chosen:
            pieces.append(_GAP)
    if not sent:
        pieces.append(_headings(parts, chosen, room - sum(map(cost, pieces[1:])), cost))
    return Excerpt([*pieces, card.closing], frozenset(chosen))


def _scores(card: Card, request: Mapping[bytes, float]) -> list[float]:
    """How well each part suits the request. A word that is in most parts of this body counts for little."""
    parts, searchable = card.parts, card.searchable
    scores, in_title = [0.0] * len(parts), [0.0] * len(parts)
    found = 0
    for prefix, rarity in request.items():
        holders = [at for at, (_, text) in enumerate(searchable) if text.find(prefix) >= 0]
        if not holders:
            continue
        weight = rarity * math.log((len(parts) + 1) / len(holders))
        for at in holders:
            scores[at] += weight
            if parts[at].section == at and parts[at].level > 1 and searchable[at][0].find(prefix) >= 0:
                in_title[at] += _HEADING_WEIGHT * weight
        found += 1
        if found == _REQUEST_TERMS:
            break
    best_of_section: dict[int, float] = {}
    for at, part in enumerate(parts):
        scores[at] += in_title[at] + (0 if part.parent is None else _SECTION_SHARE * in_title[part.parent])
        best_of_section[part.section] = max(best_of_section.get(part.section, 0), scores[at])
    return [max(scores[at], _SECTION_SHARE * best_of_section[part.section]) for at, part in enumerate(parts)]


def _lineage(parts: Sequence[Part], at: int | None) -> Iterator[int]:
    while at is not None:
        yield at
        at = parts[at].parent


def _headings(parts: Sequence[Part], chosen: Set[int], room: int, cost: TokenCounter) -> str:
    """The line that lists what is missing. A heading stands for its subsections too."""
    missing = (part for at, part in enumerate(parts) if at not in chosen)
    outermost = (part.title for part in missing if part.parent is None or part.parent in chosen or part.level == 2)
    titles = [clip(one_line(title), 80) for title in dict.fromkeys(outermost) if title]
    shown = min(len(titles), max(room, 0))
    while shown and cost(_left_out(titles[:shown], len(titles) - shown)) > room:
        shown = shown * 3 // 4
    return _left_out(titles[:shown], len(titles) - shown)


def _left_out(titles: Sequence[str], more: int) -> str:
    if not titles:
        return f"The rest is left out; {LOAD_TOOL} gives all of it.\n"
    return f"Sections left out, for {LOAD_TOOL}: {' | '.join(titles)}{f' | and {more} more' if more else ''}\n"
