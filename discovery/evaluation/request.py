"""A request, with what is known about the capabilities that serve it."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """One request and its labels."""

    id: str
    query: str
    relevant: Sequence[str] | None = None
    """The capabilities that it needs. Empty means that it needs none; None, that this is not known."""
    irrelevant: Sequence[str] = ()
    """Capabilities that must not be chosen for it."""
    history: Sequence[Mapping[str, Any]] = ()

    @property
    def needs_nothing(self) -> bool:
        """Whether the right answer is silence. A request that only rules some capabilities out may need others."""
        return self.relevant is not None and not self.relevant

    @property
    def has_labels(self) -> bool:
        """Whether an answer to it can be wrong."""
        return self.relevant is not None or bool(self.irrelevant)

    @property
    def expectation(self) -> str:
        """Which of the four sorts of request it is, in the words of the report."""
        if self.relevant is None:
            return "only rule out" if self.irrelevant else "no label"
        return "need something" if self.relevant else "need nothing"
