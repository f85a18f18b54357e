"""What a turn shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from discovery.capability import CapabilityDescriptor, Hit
from discovery.context.definitions import Definition, define, require_provider
from discovery.context.state import Shown


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One turn's context."""

    overview: str
    """Tier 0, for the system prompt."""
    text: str
    """Tiers 1 and 2, for the end of the user's turn. Empty when there is nothing to add."""
    tokens: int
    """Of the overview, the text and any native definitions. Never above the budget."""
    ids: list[str]
    """Everything shown in this turn, best first."""
    summaries: list[Hit]
    details: list[Hit]
    omitted: list[Hit]
    """What was relevant and didn't fit the limits."""
    known: list[str]
    """The ids that are relevant and that the conversation has already shown."""
    lexical: bool
    """Whether the turn was ranked by words alone, because the model wasn't ready."""
    exported: Mapping[str, CapabilityDescriptor] = field(repr=False)
    """The tools that `tools()` defines, by the name that the model will call."""
    sent: Mapping[str, Shown] = field(repr=False)
    """How much of each capability the model has after this turn."""

    def tools(self, provider: str) -> list[Definition]:
        """Definitions of the tools shown, for `anthropic`, `mcp`, `openai` or `openai-responses`.

        If the turn was packed for native definitions, these are the tier 2 tools, which the budget paid for.
        """
        require_provider(provider)
        return [define(tool, name, provider) for name, tool in self.exported.items()]

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values, with an id for each hit."""
        hits = {"summaries": self.summaries, "details": self.details, "omitted": self.omitted}
        return {
            "ids": list(self.ids),
            "overview": self.overview,
            "text": self.text,
            "tokens": self.tokens,
            **{key: [hit.capability.id for hit in value] for key, value in hits.items()},
            "known": list(self.known),
        }
