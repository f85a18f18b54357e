"""Keeps count of what a turn has spent against each of its limits."""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from discovery.tiers import Tiers

SUMMARY, DETAIL = 0, 1


class Block(NamedTuple):
    """One capability's entry in a turn."""

    tier: int
    tokens: int
    pieces: Sequence[str] = ()
    """Its text. A native definition has none, and neither has room that is only reserved for a body."""
    native: bool = False
    parts: frozenset[int] | None = None
    """For an excerpt, the parts that it holds."""


class Ledger:
    """The blocks placed so far, by id."""

    def __init__(self, tiers: Tiers, room: int) -> None:
        self.blocks: dict[str, Block] = {}
        self._room = room
        self._tokens = [_limit(tiers.summary_tokens), _limit(tiers.detail_tokens)]
        self._slots = [_limit(tiers.max_summaries), _limit(tiers.max_details)]

    def free(self, tier: int) -> int:
        """The tokens that a tier can still take."""
        return min(self._room, self._tokens[tier])

    def place(self, blocks: Mapping[str, Block]) -> bool:
        """Place all of the blocks, each instead of its capability's present one, or none if they pass a limit."""
        before = [self.blocks[id] for id in blocks if id in self.blocks]
        changes = [(block, 1) for block in before] + [(block, -1) for block in blocks.values()]
        for block, sign in changes:
            self._credit(block, sign)
        if min(self._room, *self._tokens, *self._slots) >= 0:
            self.blocks.update(blocks)
            return True
        for block, sign in changes:
            self._credit(block, -sign)
        return False

    def remove(self, id: str) -> None:
        """Take a block out, and free what it held."""
        self._credit(self.blocks.pop(id), 1)

    def _credit(self, block: Block, sign: int) -> None:
        self._room += sign * block.tokens
        self._tokens[block.tier] += sign * block.tokens
        self._slots[block.tier] += sign


def _limit(value: int | None) -> int:
    return sys.maxsize if value is None else value
