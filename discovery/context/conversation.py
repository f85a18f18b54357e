"""A conversation: remembers what it has shown, and only ever adds to the prompt."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from discovery.capability import Hit
from discovery.context.cards import Deck
from discovery.context.companions import companions
from discovery.context.definitions import require_provider
from discovery.context.loading import load_text, section_parts
from discovery.context.markup import plain
from discovery.context.names import find
from discovery.context.overview import overview
from discovery.context.packing import pack
from discovery.context.planning import Turn
from discovery.context.result import Result
from discovery.context.state import Message, Shown, read_state
from discovery.context.tokens import TokenCounter
from discovery.errors import InputError
from discovery.ranking.decision import Ranking
from discovery.ranking.ranker import Ranker
from discovery.ranking.request import History
from discovery.tiers import Tiers

_REMEMBERED_MESSAGES = 6
_MESSAGE_ENDS = 1000  # Characters kept from each end of a long message.
_REMEMBERED_USES = 8
_RANKED = 10
_SCHEMAS = 5
_FEWEST_ANSWERS = 3  # A model that asks is shown the nearest matches, however poor.


def nearest(ranking: Ranking, limit: int | None = None) -> list[Hit]:
    """The answer to a search that the model chose to make: what is needed, made up with the next best."""
    matches = {hit.capability.id: hit for hit in (*ranking.needed, *ranking.hits)}
    return list(matches.values())[: limit or max(len(ranking.needed), _FEWEST_ANSWERS)]


class Conversation:
    """The turns of one chat. Keep each result's text in the chat's history, because it won't be sent again."""

    def __init__(
        self,
        ranker: Ranker,
        tiers: Tiers,
        count_tokens: TokenCounter,
        state: str | bytes | Mapping[str, Any] | None = None,
        native: str | None = None,
    ) -> None:
        if native is not None:
            require_provider(native)
        self.native = native
        """The provider whose definitions carry the schemas, if the text doesn't."""
        self.ranker, self._tiers, self._count_tokens = ranker, tiers, count_tokens
        self._state = read_state(state)

    @property
    def overview(self) -> str:
        """Tier 0. Once it has been read it stays the same, even if the catalog changes."""
        if self._state.overview is None:
            catalog = self.ranker.catalog
            self._state.overview = overview(catalog, self._tiers, Deck.of(catalog, self._count_tokens))
        return self._state.overview

    @property
    def shown(self) -> set[str]:
        """The ids that the model has, as a summary or better."""
        return set(self._state.shown)

    @property
    def loaded(self) -> set[str]:
        """The ids whose whole body or schema the model has."""
        return {id for id, shown in self._state.shown.items() if shown.level == "whole"}

    def discover(
        self,
        query: str,
        budget: int | None = None,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
        *,
        schemas: bool = True,
    ) -> Result:
        """What this turn needs and the model doesn't have yet.

        Args:
            budget: This turn's limit, in place of the conversation's.
            history: The earlier messages, in place of those that the conversation has kept.
            schemas: If false, a tool gets no more than a line.
        """
        return self._commit(query, self._turn(query, budget, history, kind, category, schemas))

    async def adiscover(
        self,
        query: str,
        budget: int | None = None,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
        *,
        schemas: bool = True,
    ) -> Result:
        """`discover`, in a thread. A turn that is cancelled counts as never shown."""
        import asyncio

        result = await asyncio.to_thread(self._turn, query, budget, history, kind, category, schemas)
        return self._commit(query, result)

    def search(
        self, query: str, kind: str | None = None, category: str | None = None, limit: int | None = None
    ) -> Result:
        """Answer the model's own search: the nearest matches, with the schemas of the likeliest tools."""
        ranking = self.ranker.rank(query, k=max(limit or 0, _RANKED), kind=kind, category=category)
        hits = nearest(ranking, limit)
        likely = [*ranking.needed, *hits[:1]]
        sure = set([hit.capability.id for hit in likely if hit.capability.kind == "tool"][: limit or _SCHEMAS])
        turn = Turn(overview="", shown=self._state.shown, hits=hits, closed=limit is not None, sure=sure)
        result = pack(ranking, replace(self._tiers, pins=()), self._count_tokens, native=self.native, turn=turn)
        self._state.shown.update(result.sent)
        return result

    def load(self, name: str, section: str | None = None, file: str | None = None) -> str:
        """`Engine.load` for the model: the text is escaped, and later turns won't repeat it."""
        catalog = self.ranker.catalog
        text = load_text(catalog, name, section, file)
        if file:
            return plain(text)
        card = Deck.of(catalog, self._count_tokens).card(catalog[find(catalog, name)])
        had = self._state.shown.get(card.id)
        if not section:
            self._state.shown[card.id] = Shown(card.digest, "whole")
            return text
        if had and had.digest == card.digest and had.level == "excerpt":
            parts = {*had.parts, *section_parts(card.name, card.parts, section)}
            self._state.shown[card.id] = Shown(card.digest, "excerpt", tuple(sorted(parts)))
        return plain(text)

    def used(self, id: str, *, record: bool = False) -> None:
        """Note that the model used a capability, so that the next turn keeps it within reach.

        With `record`, the last request is also saved as an example of its use, as by `Engine.record`.
        """
        id, state = find(self.ranker.catalog, id), self._state
        state.used = [*(other for other in state.used if other != id), id][-_REMEMBERED_USES:]
        requests = [message.content for message in state.history if message.role == "user"]
        if record and requests:
            self.ranker.record(requests[-1], id)

    def replied(self, text: str) -> None:
        """Note the assistant's reply, which helps to read an answer such as "yes, do that"."""
        if not isinstance(text, str):
            raise InputError(f"The reply must be text, not {type(text).__name__}.")
        history = self._state.history
        if history and history[-1].role == "assistant":  # Or a long run of tool calls would push out the request.
            text = f"{history.pop().content}\n{text}".strip()
        self._remember("assistant", text)

    def compacted(self) -> None:
        """Forget what was shown, because the model no longer has it. The overview and recent messages stay."""
        self._state.shown = {}

    def to_dict(self) -> dict[str, Any]:
        """The state as JSON values. `engine.conversation(state)` goes on from it."""
        state: dict[str, Any] = json.loads(self.to_json())
        return state

    def to_json(self) -> str:
        """The state as JSON text. It holds the last few messages."""
        return msgspec.json.encode(self._state).decode()

    def _turn(
        self,
        query: str,
        budget: int | None,
        history: History | None,
        kind: str | None,
        category: str | None,
        schemas: bool,
    ) -> Result:
        state = self._state
        tiers = self._tiers if budget is None else replace(self._tiers, budget=budget)
        if history is None:
            history = [{"role": message.role, "content": message.content} for message in state.history]
        ranking = self.ranker.rank(query, k=_RANKED, history=history, kind=kind, category=category)
        lost = (id for id in state.used if id not in state.shown and ranking.allows(id))
        hits = [*ranking.needed, *(Hit(ranking.catalog[id], 1.0, "used in the last turn") for id in lost)]
        spare = list(companions(ranking, state.shown))
        turn = Turn(
            overview=self.overview, shown=state.shown, hits=hits, spare=spare, sure=set(state.used), schemas=schemas
        )
        return pack(ranking, tiers, self._count_tokens, native=self.native, turn=turn)

    def _commit(self, query: str, result: Result) -> Result:
        self._state.shown.update(result.sent)
        self._state.used = []
        self._remember("user", query)
        return result

    def _remember(self, role: str, text: str) -> None:
        if len(text) > 2 * _MESSAGE_ENDS:
            text = f"{text[:_MESSAGE_ENDS]}\n{text[-_MESSAGE_ENDS:]}"
        if text.strip():
            message = Message(role, text.encode(errors="replace").decode())
            self._state.history = [*self._state.history, message][-_REMEMBERED_MESSAGES:]
