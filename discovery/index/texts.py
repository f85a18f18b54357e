"""Which words of a descriptor are embedded, and which BM25 scores."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from discovery.capability import CapabilityDescriptor
from discovery.index.text import clean, spell_out

_EMBEDDED_CHARACTERS = 500
_SCHEMA_DEPTH = 4

_NEGATION = re.compile(r"not|n['’]t|never|skip|scope")
_EXCLUSION = re.compile(
    r"""(?:(?:^|(?<=[.;:!?(,\n—–])|(?<=\s-))\s*(?:but\s+)?(?:(?:this\s+(?:skill|tool)|it)\s+)?(?:is\s+)?
           (?:(?:do|does|should)\s*n[o'’]t|never|not)\s+(?:be\s+|to\s+be\s+)?
           (?:(?:use|trigger|invoke|activate|load|call|appl(?:y|ie)|cover|handle|intende|meant|suitable)d?|for|when)\b
         |(?:^|(?<=[.;!?\n]))\s*(?:skip\s+(?:this\s+\w+\s+)?(?:when|for|if)|when\s+not\s+to\s+use|out\s+of\s+scope)\b
         |(?-i:\bNOT)\s+for\b)
        (?:[^.\n]|\.(?=\S)|(?<=e\.g)\.|(?<=i\.e)\.)*""",
    re.IGNORECASE | re.VERBOSE,
)


def offered(description: str) -> str:
    """A description without what it rules out, as in "Not for scanned pages"."""
    return _EXCLUSION.sub("", description) if _NEGATION.search(description.lower()) else description


def embedded_text(capability: CapabilityDescriptor) -> str:
    """The text behind a capability's vector."""
    c = capability
    description = offered(c.description[: 4 * _EMBEDDED_CHARACTERS]) or (c.content or "")[:300]
    extras = ", ".join(map(spell_out, (*c.tags, *c.keywords, *properties(c.input_schema))))
    return clean(f"{spell_out(c.name)}: {description} {extras}"[:_EMBEDDED_CHARACTERS].strip())


def head_text(capability: CapabilityDescriptor) -> str:
    """What a capability says of itself, apart from its parameters and its body."""
    c = capability
    return " ".join((c.name, offered(c.description), *c.tags, *c.keywords, c.category or "", c.server or ""))


def searched_text(capability: CapabilityDescriptor) -> str:
    """The text that BM25 scores."""
    c = capability
    return " ".join((head_text(c), c.content or "", *_schema_words(c.input_schema), *_field_names(c.output_schema)))


def properties(schema: object) -> Mapping[str, Any]:
    """The top-level properties of a JSON Schema, however malformed it is."""
    found = schema.get("properties") if isinstance(schema, Mapping) else None
    return found if isinstance(found, Mapping) else {}


def _field_names(schema: object, depth: int = 0) -> Iterator[str]:
    if isinstance(schema, Mapping) and depth < _SCHEMA_DEPTH:
        yield from properties(schema)
        for inner in (*properties(schema).values(), schema.get("items")):
            yield from _field_names(inner, depth + 1)


def _schema_words(schema: object, depth: int = 0) -> Iterator[str]:
    """Property names, descriptions and allowed values."""
    if isinstance(schema, list):
        for item in schema:
            yield from [item] if isinstance(item, str) else _schema_words(item, depth)
    elif isinstance(schema, Mapping) and depth < _SCHEMA_DEPTH:
        yield from properties(schema)
        yield str(schema.get("description", ""))
        definitions = schema.get("$defs")
        nested = [*properties(schema).values(), *(definitions.values() if isinstance(definitions, Mapping) else ())]
        yield from _schema_words([*nested, *map(schema.get, ("enum", "items", "anyOf", "oneOf", "allOf"))], depth + 1)
