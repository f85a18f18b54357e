"""Writes a turn's context, and holds it to the budget."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from discovery.capability import Hit
from discovery.context.cards import Deck
from discovery.context.definitions import require_provider
from discovery.context.ledger import DETAIL, SUMMARY, Block
from discovery.context.markup import CLOSE_TURN, OPEN_TURN
from discovery.context.names import LOAD_TOOL
from discovery.context.overview import overview
from discovery.context.planning import Candidate, Planner, Turn
from discovery.context.result import Result
from discovery.context.state import Shown
from discovery.context.tokens import TokenCounter
from discovery.ranking.decision import Ranking
from discovery.tiers import Tiers

_SUMMARIES = f"May be relevant ({LOAD_TOOL} gives details):\n"
_MOST_CANDIDATES = 200


def pack(
    ranking: Ranking, tiers: Tiers, count_tokens: TokenCounter, *, native: str | None = None, turn: Turn | None = None
) -> Result:
    """The context for a ranked request. With `native`, tier 2 tools go out as that provider's definitions."""
    if native is not None:
        require_provider(native)
    turn = turn or Turn()
    deck = Deck.of(ranking.catalog, count_tokens)
    tier0 = overview(ranking.catalog, tiers, deck) if turn.overview is None else turn.overview
    if _excess(tier0, deck.cost(tier0), tiers) > 0:
        tier0 = ""

    planner = Planner(ranking, deck, tiers, turn, native)
    for hit in _pinned(ranking, tiers.pins):
        planner.offer(hit, pinned=True)
    for hit in (ranking.needed if turn.hits is None else turn.hits)[:_MOST_CANDIDATES]:
        planner.offer(hit)

    frame = (OPEN_TURN, _SUMMARIES, CLOSE_TURN) if planner.wanted else ()
    room = tiers.budget - deck.cost(tier0) - sum(map(deck.cost, frame))
    # The notice takes room too, and a caller's counter may give a text more than the sum of its pieces.
    while True:
        planned = planner.plan(room) if room > 0 and planner.wanted else {}
        blocks = {id: planned[id] for id in planner.candidates if id in planned}
        omitted = [each.hit for each in planner.wanted if each.card.id not in blocks and each.had is None]
        pieces = _pieces(list(blocks.values()), len(omitted))
        text = "".join(pieces)
        tokens = deck.total(tier0, pieces) + sum(block.tokens for block in blocks.values() if block.native)
        excess = _excess(tier0 + text, tokens, tiers)
        if excess <= 0:
            break
        if not blocks:
            text, tokens = "", deck.cost(tier0)
            break
        room = int(sum(block.tokens for block in blocks.values()) * (1 - max(excess, 0.03))) - 1

    shown = [(planner.candidates[id], block) for id, block in blocks.items()]
    tools = (each for each, block in shown if each.hit.capability.kind == "tool" and (block.native or not native))
    return Result(
        overview=tier0,
        text=text,
        tokens=tokens,
        ids=list(blocks),
        summaries=[each.hit for each, block in shown if block.tier == SUMMARY],
        details=[each.hit for each, block in shown if block.tier == DETAIL],
        omitted=omitted,
        known=[each.card.id for each in planner.wanted if each.had and each.card.id not in blocks],
        lexical=ranking.lexical,
        exported={each.card.name: each.hit.capability for each in tools},
        sent={each.card.id: _sent(each, block) for each, block in shown},
    )


def _pinned(ranking: Ranking, pins: Sequence[str]) -> Iterator[Hit]:
    """A pin that this view can't see is passed over, since one config serves every view."""
    catalog = ranking.catalog
    for pin in pins:
        ids = catalog.named(pin)
        if not ids and not catalog.snapshot.names.spelled_like(pin.strip()):
            _warn_of_pin(pin)
        for id in filter(ranking.allows, ids):
            yield Hit(catalog[id], 1.0, "pinned")


@lru_cache
def _warn_of_pin(pin: str) -> None:
    """Only once, and not an error: it may be a tool of a server that is down."""
    import logging

    logging.getLogger(__name__).warning("The pin %r matches no capability.", pin)


def _pieces(blocks: Sequence[Block], omitted: int) -> list[str]:
    pieces = [piece for block in blocks if block.tier == DETAIL for piece in block.pieces]
    if lines := [piece for block in blocks if block.tier == SUMMARY for piece in block.pieces]:
        pieces += [_SUMMARIES, *lines]
    if omitted:
        pieces.append(_notice(omitted))
    return [OPEN_TURN, *pieces, CLOSE_TURN] if pieces else []


def _notice(omitted: int) -> str:
    return f"Relevant but left out for space: {omitted}.\n"


def _excess(text: str, tokens: int, tiers: Tiers) -> float:
    """The share of the context that lies past the tighter of its two limits."""
    excess = 1 - tiers.budget / tokens if tokens > 0 else 0.0
    if tiers.max_characters is not None and text:
        units = len(text.encode("utf-16-le", "replace")) // 2  # Hosts written in JavaScript count these.
        excess = max(excess, 1 - tiers.max_characters / units)
    return excess


def _sent(candidate: Candidate, block: Block) -> Shown:
    card = candidate.card
    if block.tier == SUMMARY:
        return Shown(card.digest, "summary")
    if block.parts is None or len(block.parts) == len(card.parts):
        return Shown(card.digest, "whole")
    return Shown(card.digest, "excerpt", tuple(sorted(block.parts)))
