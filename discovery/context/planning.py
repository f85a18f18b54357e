"""Chooses nothing, a summary or details for each candidate, by expected value per token.

A line buys the most for its tokens, since a model can't ask for what it hasn't heard of. Details only save it a call.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from discovery.capability import Hit
from discovery.context.cards import MOST_PREREQUISITES, Card, Deck
from discovery.context.excerpts import excerpt, fits, request_terms
from discovery.context.ledger import DETAIL, SUMMARY, Block, Ledger
from discovery.context.state import Shown
from discovery.context.summaries import Siblings
from discovery.ranking.decision import Ranking
from discovery.tiers import Tiers

_SURE = 0.5  # More likely needed than not: gets its details at any length.
_DOUBTFUL = 0.2  # Below this, gets a line however short its details are.
_LONG_SHOT = 0.04  # Below this, gets a short line.
_LOAD_TOKENS = 300  # What it is worth to spare the model a call to load the details.
_SHORT_BODY = 600  # Tokens. So short a body has little to leave out, and is placed whole.
_RESERVED_TOKENS = 200  # The least that is held for a long body until the rest is placed.
_RESERVED_SHARE = 3  # Otherwise it is a third of what is free.
_WIDEST_SUMMARY, _LONG_SHOT_SUMMARY, _NARROWEST_SUMMARY = 200, 120, 60  # Characters.
_SIBLINGS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """What sets one turn of a conversation apart from a turn on its own."""

    overview: str | None = None
    """The overview to keep to."""
    shown: Mapping[str, Shown] = field(default_factory=dict)
    hits: Sequence[Hit] | None = None
    """The candidates, in place of those that the ranking thinks are needed."""
    spare: Sequence[Hit] = ()
    """What later turns may need. Each gets a line if there is room to spare."""
    closed: bool = False
    """If true, nothing but `hits` may be shown, not even their prerequisites."""
    sure: Set[str] = frozenset()
    """Ids that deserve their details whatever their score."""
    schemas: bool = True
    """If false, a tool gets no more than a line."""


@dataclass(slots=True)
class Candidate:
    """A capability that the turn may show."""

    hit: Hit
    card: Card
    chance: float
    """The probability that it is needed, raised to 1 for one that is pinned or named."""
    had: Shown | None
    """What the model already has of this version."""
    updated: bool
    """Whether the model has an older version."""
    pinned: bool = False
    whole: Block | None = None
    """Its details with nothing left out, once they have been counted."""


class Planner:
    """Plans one turn."""

    def __init__(self, ranking: Ranking, deck: Deck, tiers: Tiers, turn: Turn, native: str | None) -> None:
        self.candidates: dict[str, Candidate] = {}
        """Best first, then the prerequisites that the ranking didn't hold."""
        self.wanted: list[Candidate] = []
        self._ranking, self._deck, self._tiers = ranking, deck, tiers
        self._turn, self._native = turn, native

    def offer(self, hit: Hit, *, pinned: bool = False) -> None:
        """Add the next best candidate."""
        id = hit.capability.id
        if id not in self.candidates:
            self.wanted.append(self._candidate(hit, pinned or id in self._turn.sure))
            self.wanted[-1].pinned = pinned

    def plan(self, room: int) -> dict[str, Block]:
        """The blocks to show in `room` tokens, by id."""
        deserving = sorted(filter(self._deserves_details, self.wanted), key=self._priority)
        # Nearly always everything fits, and then it is a waste to write lines that details will replace.
        for lines_first in False, True:
            self._ledger = Ledger(self._tiers, room)
            for candidate in deserving:
                if candidate.pinned:
                    self._detail(candidate)
            for candidate in self.wanted if lines_first else ():
                if not self._summarise(candidate, _NARROWEST_SUMMARY):
                    break  # Or a worse match would take the next place that details free.
            for candidate in deserving:
                self._detail(candidate)
            if self._fill_lines():
                break
        self._fill_bodies()
        for hit in self._turn.spare:
            if not self._summarise(self.candidates.get(hit.capability.id) or self._candidate(hit, sure=False)):
                break
        return self._ledger.blocks

    def _candidate(self, hit: Hit, sure: bool) -> Candidate:
        card = self._deck.card(hit.capability)
        before = self._turn.shown.get(card.id)
        had = before if before and before.digest == card.digest else None
        updated = before is not None and had is None and before.level != "summary"
        chance = 1.0 if sure or updated or hit.named else hit.score
        candidate = self.candidates[card.id] = Candidate(hit, card, chance, had, updated)
        return candidate

    def _deserves_details(self, candidate: Candidate) -> bool:
        """Details cost their tokens if they prove needless, and save a call if they prove needed."""
        chance = candidate.chance
        if chance < _DOUBTFUL or not self._lacks_details(candidate):
            return False
        return chance >= _SURE or chance * _LOAD_TOKENS >= (1 - chance) * self._size(candidate)

    def _priority(self, candidate: Candidate) -> float:
        """Tokens for each call saved. Sure matches keep their order, since without the best a call is due anyway."""
        return 0 if candidate.chance >= _SURE else self._size(candidate) / candidate.chance

    def _size(self, candidate: Candidate) -> int:
        return len(candidate.hit.capability.content or "") // 4 or self._whole(candidate).tokens

    def _lacks_details(self, candidate: Candidate) -> bool:
        if candidate.had and candidate.had.level == "whole":
            return False
        return self._turn.schemas or candidate.card.capability.kind != "tool"

    def _summarise(self, candidate: Candidate, width: int = _WIDEST_SUMMARY) -> bool:
        """False if it needs a line and there is no place for one."""
        return not self._unseen(candidate) or self._ledger.place({candidate.card.id: self._summary(candidate, width)})

    def _detail(self, candidate: Candidate) -> None:
        """Place details with their prerequisites: tools in full if they fit, or else a line for each."""
        needs = self._prerequisites(candidate)
        tools = [need for need in needs if need.hit.capability.kind == "tool" and self._lacks_details(need)]
        for in_full in [candidate, *tools], [candidate]:
            blocks = {each.card.id: self._details(each) for each in in_full if not self._detailed(each)}
            for need in needs:
                if need.card.id not in blocks and self._unseen(need):
                    blocks[need.card.id] = self._summary(need, _NARROWEST_SUMMARY)
            if not blocks or self._ledger.place(blocks) or not tools:
                return

    def _prerequisites(self, candidate: Candidate) -> list[Candidate]:
        """Those that it declares, and theirs, nearest first, as far as the turn's filters allow."""
        found = {candidate.card.id: candidate}
        queue = [candidate]
        for dependent in queue:
            for id in dependent.card.prerequisites.ids:
                if id in found or len(found) > MOST_PREREQUISITES:
                    continue
                if id not in self.candidates and not self._turn.closed and self._ranking.allows(id):
                    why = f"prerequisite of {dependent.card.id}"
                    self._candidate(Hit(self._ranking.catalog[id], dependent.hit.score, why), sure=False)
                if id in self.candidates:
                    found[id] = self.candidates[id]
                    queue.append(found[id])
        return queue[1:]

    def _fill_lines(self) -> bool:
        """Give a line to each that lacks details, as wide as the room allows. False if one is left with none."""
        ledger = self._ledger
        lined = {id: block.tokens for id, block in ledger.blocks.items() if block.tier == SUMMARY}
        ids = [*lined, *(each.card.id for each in self.wanted if self._unseen(each))]
        characters_each = 3 * (ledger.free(SUMMARY) + sum(lined.values())) // max(len(ids), 1) - 30
        width = max(_NARROWEST_SUMMARY, min(_WIDEST_SUMMARY, characters_each))
        for id in sorted(ids, key=lined.__contains__):
            if not ledger.place({id: self._summary(self.candidates[id], width)}):
                self._summarise(self.candidates[id], _NARROWEST_SUMMARY)
        return all(id in ledger.blocks for id in ids)

    def _fill_bodies(self) -> None:
        """Share what is left among the bodies. The shortest goes first, so what it doesn't need passes on."""
        ledger = self._ledger
        reserved = [id for id, block in ledger.blocks.items() if not block.pieces and not block.native]
        waiting = sorted((self.candidates[id] for id in reserved), key=lambda each: -len(each.card.body))
        while waiting:
            chances = [max(each.chance, _DOUBTFUL) for each in waiting]
            candidate = waiting.pop()
            id = candidate.card.id
            room = ledger.blocks[id].tokens + int(ledger.free(DETAIL) * chances[-1] / sum(chances))
            block = self._body(candidate, room)
            if block is None or not ledger.place({id: block}):
                ledger.remove(id)
                for width in _WIDEST_SUMMARY, _NARROWEST_SUMMARY:
                    self._summarise(candidate, width)

    def _unseen(self, candidate: Candidate) -> bool:
        return candidate.had is None and candidate.card.id not in self._ledger.blocks

    def _detailed(self, candidate: Candidate) -> bool:
        block = self._ledger.blocks.get(candidate.card.id)
        return block is not None and block.tier == DETAIL

    def _summary(self, candidate: Candidate, width: int) -> Block:
        description = candidate.card.description
        width = min(width, _LONG_SHOT_SUMMARY) if candidate.chance < _LONG_SHOT else width
        text = description.text if len(description.text) <= width else description.summary(width, self._siblings)
        line = candidate.card.line(text)
        return Block(SUMMARY, self._deck.cost(line), (line,))

    def _details(self, candidate: Candidate) -> Block:
        """A schema's or a short body's block, or the room to hold for a long body."""
        card, free = candidate.card, self._ledger.free(DETAIL)
        if not card.body or self._is_native(candidate):
            return self._whole(candidate)
        held = max(_RESERVED_TOKENS, free // _RESERVED_SHARE)
        most = free if candidate.pinned else max(held, min(free, _SHORT_BODY))
        if not (candidate.had and candidate.had.parts) and self._fits_whole(candidate, most):
            return self._whole(candidate)
        return Block(DETAIL, held)

    def _is_native(self, candidate: Candidate) -> bool:
        """A provider keeps the first definition that it was given, so an edit goes out as text."""
        return self._native is not None and candidate.hit.capability.kind == "tool" and not candidate.updated

    def _whole(self, candidate: Candidate) -> Block:
        if candidate.whole is None:
            card, cost = candidate.card, self._deck.cost
            if self._native and self._is_native(candidate):
                candidate.whole = Block(DETAIL, cost(card.definition(self._native)), native=True)
            else:
                pieces = card.whole(updated=candidate.updated)
                candidate.whole = Block(DETAIL, sum(map(cost, pieces)), pieces)
        return candidate.whole

    def _fits_whole(self, candidate: Candidate, room: int) -> bool:
        return fits(candidate.card.whole(updated=candidate.updated), room, self._deck.cost)

    def _body(self, candidate: Candidate, room: int) -> Block | None:
        card, cost = candidate.card, self._deck.cost
        sent = frozenset(candidate.had.parts if candidate.had else ())
        if not sent and self._fits_whole(candidate, room):
            return self._whole(candidate)
        head = card.opening(updated=candidate.updated, continued=bool(sent)) + ("" if sent else card.notes)
        chosen = excerpt(card, head, self._request, room, cost, sent)
        if chosen is None:
            return None
        return Block(DETAIL, sum(map(cost, chosen.pieces)), chosen.pieces, parts=chosen.parts | sent)

    @cached_property
    def _siblings(self) -> Siblings:
        """The other matches for this request are the siblings that a summary must be told from."""
        hits: Sequence[Hit] = [*self._ranking.hits[:_SIBLINGS], *(each.hit for each in self.wanted), *self._turn.spare]
        return Siblings({hit.capability.id: hit.capability.description for hit in hits}.values())

    @cached_property
    def _request(self) -> dict[bytes, float]:
        return request_terms(self._ranking.catalog, self._ranking.query)
