"""Gives all of a capability, or one of its sections or files, on request."""

from collections.abc import Sequence

from discovery.context import sections
from discovery.context.cards import MOST_PREREQUISITES, Card
from discovery.context.markup import clip, one_line, plain_json
from discovery.context.names import find
from discovery.errors import InputError, NotFoundError
from discovery.index.catalog import Catalog
from discovery.skills import files

_LISTED_HEADINGS = 60


def load_text(catalog: Catalog, name: str, section: str | None = None, file: str | None = None) -> str:
    """A capability's whole entry or, just as it was written, one section of its body or one bundled file."""
    if not isinstance(section, str | None) or not isinstance(file, str | None):
        raise InputError("section must be a heading and file a relative path, each as text.")
    if section and file:
        raise InputError("Ask for a section or for a file, not both.")
    card = Card(catalog, catalog[find(catalog, name)])
    if file:
        return files.read_bundled(card.capability, file)
    if section:
        parts = sections.split(card.body)
        return "".join(parts[at].text for at in section_parts(card.name, parts, section))
    *pieces, closing = card.whole()
    if card.capability.output_schema:
        pieces.append(f"Output schema: {plain_json(card.capability.output_schema)}\n")
    return "".join([*pieces, closing])


def with_prerequisites(catalog: Catalog, id: str) -> list[str]:
    """`id`, then what it requires and what that requires, as far as this view sees."""
    found = [id]
    for dependent in found:
        needs = [need for need in catalog.prerequisites(dependent).ids if need not in found]
        found += needs[: MOST_PREREQUISITES + 1 - len(found)]
    return found


def section_parts(name: str, parts: Sequence[sections.Part], section: str) -> list[int]:
    """The parts under the headings that `section` gives in full or, failing that, in part."""
    titles = {at: part.title for at, part in enumerate(parts) if part.section == at and part.title}
    wanted = _comparable(section.lstrip("# ").rstrip("…"))
    found = [at for at, title in titles.items() if _comparable(title) == wanted]
    found = found or [at for at, title in titles.items() if wanted and wanted in _comparable(title)]
    if found:
        return sorted({at for start in found for at in sections.under(parts, start)})
    choices = " | ".join(clip(one_line(title), 80) for title in list(titles.values())[:_LISTED_HEADINGS])
    hint = f"Its sections are: {choices}" if choices else "It has no sections, so load it without one."
    raise NotFoundError(f"{name} has no section {section[:200]!r}. {hint}")


def _comparable(title: str) -> str:
    return one_line(title).replace("`", "").replace("*", "").casefold()
