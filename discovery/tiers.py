"""How much a turn may show."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from discovery.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Tiers:
    """The limits on one turn's context. Each is a ceiling, never a target."""

    budget: int = 3000
    """Tokens for the overview and the turn's text together."""
    overview_tokens: int | None = None
    """Tokens for tier 0. By default a tenth of the budget."""
    summary_tokens: int | None = None
    """Tokens for all of a turn's one-line summaries."""
    detail_tokens: int | None = None
    """Tokens for all of a turn's bodies and schemas."""
    max_summaries: int | None = None
    max_details: int | None = None
    max_characters: int | None = None
    """The length of the turn's text, for a host that measures it that way."""
    pins: tuple[str, ...] = ()
    """Ids or names of capabilities to show in full whatever the request is."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name == "pins" or (value is None and field.default is None):
                continue
            if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
                raise InputError(f"{field.name} must be a whole number, 0 or more, not {value!r}.")
        pins = (self.pins,) if isinstance(self.pins, str) else self.pins or ()
        pins = tuple(pins) if isinstance(pins, Iterable) else (pins,)
        if not all(isinstance(pin, str) for pin in pins):
            raise InputError(f"pins must be a list of ids or names, not {self.pins!r}.")
        object.__setattr__(self, "pins", pins)
