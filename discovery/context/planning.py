"""Chooses nothing, a summary or details for each candidate, by expected value per token."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from discovery.capability import Hit
from discovery.context.cards import Card, Deck
from discovery.context.excerpts import excerpt, fits, request_terms
from discovery.context.ledger import DETAIL, SUMMARY, Block, Ledger
from discovery.context.state import Shown
from discovery.context.summaries import shared_words
from discovery.ranking.ranker import Ranking
from discovery.tiers import Tiers

_SURE = 0.5  # More likely needed than not: gets its details at any length.
_DOUBTFUL = 0.2  # Below this, gets a line however short its details are.
_LOAD_TOKENS = 300  # What it is worth to spare the model a call to load the details.
_LINE_TOKENS = 45  # A typical summary.
_UPGRADE_VALUE = 0.5  # What details add to a summary, beside what a summary adds to nothing.
_RESERVED_TOKENS = 200  # Held for a body until the rest is placed, when bodies share what is left.
_WIDEST_SUMMARY, _NARROWEST_SUMMARY = 200, 60  # Characters.
_MOST_PREREQUISITES = 32
_SIBLINGS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """What sets one turn of a conversation apart from a turn on its own."""

    overview: str | None = None
    """The overview to keep to."""
    shown: Mapping[str, Shown] = field(default_factory=dict)
    hits: Sequence[Hit] | None = None
    """The candidates, in place of those that the ranking thinks are needed."""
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


class Planner:
    """Plans one turn."""

    def __init__(self, ranking: Ranking, deck: Deck, tiers: Tiers, turn: Turn, native: str | None) -> None:
        self.candidates: dict[str, Candidate] = {}
        """Best first, then the prerequisites that the ranking didn't hold."""
        self.wanted: list[Candidate] = []
        self._ranking, self._deck, self._tiers = ranking, deck, tiers
        self._turn, self._native = turn, native

    def offer(self, hit: Hit, *, sure: bool = False) -> None:
        """Add the next best candidate."""
        if hit.capability.id not in self.candidates:
            self.wanted.append(self._candidate(hit, sure))

    def plan(self, room: int) -> dict[str, Block]:
        """The blocks to show in `room` tokens, by id."""
        self._ledger = Ledger(self._tiers, room)
        unseen = sum(candidate.had is None for candidate in self.wanted)
        characters_each = 3 * self._ledger.free(SUMMARY) // max(unseen, 1) - 30
        self._width = max(_NARROWEST_SUMMARY, min(_WIDEST_SUMMARY, characters_each))
        lines_fit = True  # After one that doesn't, a worse match must not take the next place that details free.
        for tier, candidate in self._steps():
            if tier == DETAIL:
                self._detail(candidate)
            else:
                lines_fit = lines_fit and self._summarise(candidate)
        for candidate in self.wanted:
            self._summarise(candidate)
        self._fill_bodies()
        return self._ledger.blocks

    def _candidate(self, hit: Hit, sure: bool) -> Candidate:
        card = self._deck.card(hit.capability.id)
        card.capability = hit.capability  # Saves reading it from the index again.
        before = self._turn.shown.get(card.id)
        had = before if before and before.digest == card.digest else None
        updated = before is not None and had is None and before.level != "summary"
        chance = 1.0 if sure or updated or hit.named else hit.score
        candidate = self.candidates[card.id] = Candidate(hit, card, chance, had, updated)
        return candidate

    def _steps(self) -> list[tuple[int, Candidate]]:
        """Every summary and every upgrade that is worth its tokens, most value per token first."""
        # The ranking's order stands, so each is worth at least as much as those after it.
        worth = list(accumulate((candidate.chance for candidate in reversed(self.wanted)), max))[::-1]
        steps = [(value / _LINE_TOKENS, SUMMARY, each) for value, each in zip(worth, self.wanted, strict=True)]
        deserving = [pair for pair in zip(worth, self.wanted, strict=True) if self._deserves_details(pair[1])]
        for value, candidate in deserving[: self._tiers.max_details]:
            tokens = max(self._details(candidate).tokens, _LINE_TOKENS)
            steps.append((_UPGRADE_VALUE * value / tokens, DETAIL, candidate))
        return [(tier, candidate) for _, tier, candidate in sorted(steps, key=lambda step: -step[0])]

    def _deserves_details(self, candidate: Candidate) -> bool:
        """Details cost their tokens if they prove needless, and save a call if they prove needed."""
        chance = candidate.chance
        if chance < _DOUBTFUL or not self._lacks_details(candidate):
            return False
        tokens = len(candidate.card.capability.content or "") // 4 or self._details(candidate).tokens
        return chance >= _SURE or chance * _LOAD_TOKENS >= (1 - chance) * tokens

    def _lacks_details(self, candidate: Candidate) -> bool:
        if candidate.had and candidate.had.level == "whole":
            return False
        return self._turn.schemas or candidate.card.capability.kind != "tool"

    def _summarise(self, candidate: Candidate) -> bool:
        """False if it needs a line and there is no place for one."""
        return not self._unseen(candidate) or self._ledger.place({candidate.card.id: self._summary(candidate)})

    def _detail(self, candidate: Candidate) -> None:
        """Place details with their prerequisites: tools in full if they fit, or else a line for each."""
        own = {candidate.card.id: self._details(candidate)}
        needs = self._prerequisites(candidate)
        lines = {need.card.id: self._summary(need) for need in needs if self._unseen(need)}
        tools = (need for need in needs if need.card.capability.kind == "tool" and self._lacks_details(need))
        schemas = {need.card.id: self._details(need) for need in tools}
        if not self._ledger.place(own | lines | schemas) and schemas:
            self._ledger.place(own | lines)

    def _prerequisites(self, candidate: Candidate) -> list[Candidate]:
        """Those that it declares, and theirs, nearest first, as far as the turn's filters allow."""
        found = {candidate.card.id: candidate}
        queue = [candidate]
        for dependent in queue:
            for id in dependent.card.prerequisites.ids:
                if id in found or len(found) > _MOST_PREREQUISITES:
                    continue
                if id not in self.candidates and not self._turn.closed and self._ranking.allows(id):
                    why = f"prerequisite of {dependent.card.id}"
                    self._candidate(Hit(self._ranking.catalog[id], dependent.hit.score, why), sure=False)
                if id in self.candidates:
                    found[id] = self.candidates[id]
                    queue.append(found[id])
        return queue[1:]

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
                self._summarise(candidate)

    def _unseen(self, candidate: Candidate) -> bool:
        return candidate.had is None and candidate.card.id not in self._ledger.blocks

    def _summary(self, candidate: Candidate) -> Block:
        description, width = candidate.card.description, self._width
        text = description.text if len(description.text) <= width else description.summary(width, self._shared_words)
        line = candidate.card.line(text)
        return Block(SUMMARY, self._deck.cost(line), (line,))

    def _details(self, candidate: Candidate) -> Block:
        """A schema's block, or the room to hold for a body."""
        card, cost = candidate.card, self._deck.cost
        # A provider keeps the first definition that it was given, so an edit goes out as text.
        if self._native and card.capability.kind == "tool" and not candidate.updated:
            return Block(DETAIL, cost(card.definition(self._native)), native=True)
        if card.body:
            return Block(DETAIL, min(_RESERVED_TOKENS, (len(card.about) + len(card.body)) // 4 + 10))
        pieces = card.whole(updated=candidate.updated)
        return Block(DETAIL, sum(map(cost, pieces)), pieces)

    def _body(self, candidate: Candidate, room: int) -> Block | None:
        card, cost = candidate.card, self._deck.cost
        sent = frozenset(candidate.had.parts if candidate.had else ())
        if not sent and fits(pieces := card.whole(updated=candidate.updated), room, cost):
            return Block(DETAIL, sum(map(cost, pieces)), pieces)
        head = card.opening(updated=candidate.updated, continued=bool(sent)) + ("" if sent else card.notes)
        chosen = excerpt(card, head, self._request, room, cost, sent)
        if chosen is None:
            return None
        return Block(DETAIL, sum(map(cost, chosen.pieces)), chosen.pieces, parts=chosen.parts | sent)

    @cached_property
    def _shared_words(self) -> set[bytes]:
        """The other matches for this request are the siblings that a summary must be told from."""
        hits: Sequence[Hit] = [*self._ranking.hits[:_SIBLINGS], *(each.hit for each in self.wanted)]
        return shared_words({hit.capability.id: hit.capability.description for hit in hits}.values())

    @cached_property
    def _request(self) -> dict[bytes, float]:
        return request_terms(self._ranking.catalog, self._ranking.query)
