"""Each capability's text, rendered once for a version of the catalog."""

import json
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial

from discovery.capability import CapabilityDescriptor
from discovery.context import sections
from discovery.context.definitions import define, parameters
from discovery.context.markup import clip, close_entry, one_line, open_entry, plain, plain_json, quoted
from discovery.context.names import shown_name
from discovery.context.summaries import Description, spaced
from discovery.context.tokens import Meter, TokenCounter
from discovery.index.catalog import Catalog, Prerequisites
from discovery.skills import files

MOST_PREREQUISITES = 32

_REMEMBERED_CARDS = 1024
_LISTED_FILES = 12
_LISTED_PREREQUISITES = 8


class Card:
    """The pieces from which a capability's summary and details are put together. Each ends a line."""

    def __init__(self, catalog: Catalog, capability: CapabilityDescriptor) -> None:
        self._catalog = catalog
        self.capability = capability
        self.id = id = capability.id
        self.digest = format(catalog.entry(id).digest, "x")
        self.name = shown_name(catalog, id)
        self.prerequisites = catalog.prerequisites(id)
        self.closing = close_entry(capability.kind)
        self._title = "" if capability.name in self.name else capability.name  # Its own name, if that was altered.
        self._read_only = (capability.annotations or {}).get("readOnlyHint") is True
        self._lacking = _lacking(self.prerequisites)
        self._definitions: dict[str, str] = {}
        self._wholes: dict[bool, Sequence[str]] = {}

    @cached_property
    def description(self) -> Description:
        return Description(self.capability.description)

    @cached_property
    def body(self) -> str:
        """The Markdown body with its placeholders filled in, not yet escaped."""
        body = files.resolve_placeholders(self.capability).strip("\r\n").rstrip() if self.capability.content else ""
        return body and body + "\n"

    @cached_property
    def parts(self) -> Sequence[sections.Part]:
        return sections.split(plain(self.body))

    @cached_property
    def searchable(self) -> Sequence[tuple[bytes, bytes]]:
        """The words of each part's heading, and of its text."""
        return [(spaced(" " + part.title), spaced(" " + part.text)) for part in self.parts]

    def line(self, summary: str) -> str:
        """The tier 1 entry."""
        title = f" {quoted(clip(self._title, 80))}" if self._title else ""
        head = f"- {self.name} ({self.capability.kind}{title}{', read-only' if self._read_only else ''})"
        return f"{head}{': ' if summary else ''}{summary}{self._lacking and ' ' + self._lacking}\n"

    def opening(self, *, updated: bool = False, continued: bool = False) -> str:
        """The first line of the tier 2 entry."""
        return open_entry(
            self.capability.kind,
            name=self.name,
            title=self._title,
            access="read-only" if self._read_only else None,
            folder=str(files.folder_of(self.capability)) if self._files else None,
            updated="true" if updated else None,
            continued="true" if continued else None,
        )

    @cached_property
    def notes(self) -> str:
        """What is needed to use the capability besides its body: prerequisites, bundled files and the schema."""
        capability, lines = self.capability, []
        if ids := self.prerequisites.ids:
            names = [shown_name(self._catalog, id) for id in ids[:_LISTED_PREREQUISITES]]
            lines.append(f"Requires: {_listed(names, len(ids))}")
        if self._lacking:
            lines.append(self._lacking)
        if self._files:
            lines.append(f"Files: {_listed(self._files[:_LISTED_FILES], len(self._files))}")
        if capability.kind == "tool" or capability.input_schema:
            lines.append(f"Input schema: {plain_json(parameters(capability))}")
        return "".join(line + "\n" for line in lines)

    def whole(self, *, updated: bool = False) -> Sequence[str]:
        """The tier 2 entry, with nothing left out."""
        if updated not in self._wholes:
            about = plain(self.capability.description.strip())
            head = self.opening(updated=updated) + (about and about + "\n") + self.notes
            self._wholes[updated] = [head, *(part.text for part in (self.parts if self.body else ())), self.closing]
        return self._wholes[updated]

    def definition(self, provider: str) -> str:
        """The tool's native definition, as the text that is counted for it."""
        if provider not in self._definitions:
            definition = define(self.capability, self.name, provider)
            self._definitions[provider] = json.dumps([definition], ensure_ascii=False)
        return self._definitions[provider]

    @cached_property
    def _files(self) -> Sequence[str]:
        return files.bundled_files(self.capability) if self.capability.path else ()


class Deck(Meter):
    """The cards and token counts that recent turns used."""

    def __init__(self, catalog: Catalog, counter: TokenCounter) -> None:
        super().__init__(counter)
        owner = weakref.proxy(catalog)  # The catalog holds its deck, and an old version should be freed at once.
        self.card: Callable[[CapabilityDescriptor], Card] = lru_cache(_REMEMBERED_CARDS)(partial(Card, owner))

    @staticmethod
    def of(catalog: Catalog, counter: TokenCounter) -> "Deck":
        """The deck of one view of one version of the catalog, so nothing in it is stale or another view's."""
        return catalog.memo(("deck", id(counter)), lambda: Deck(catalog, counter))


def _lacking(prerequisites: Prerequisites) -> str:
    """Says that prerequisites can't be had from us. One that is withheld from this view is not named."""
    _, missing, withheld = prerequisites
    if not missing and not withheld:
        return ""
    count = len(missing) + withheld
    names = _listed(missing[:_LISTED_PREREQUISITES], count) if missing else str(count)
    return f"Prerequisites missing from the catalog: {names}.{' Check your other tools.' if missing else ''}"


def _listed(first: Sequence[str], count: int) -> str:
    more = f" and {count - len(first)} more" if count > len(first) else ""
    return ", ".join(clip(one_line(name), 120) for name in first) + more
