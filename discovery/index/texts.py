"""Which words of a descriptor are embedded, and which go into each BM25 field."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from discovery.capability import CapabilityDescriptor
from discovery.index.text import clean, spell_out

_EMBEDDED_CHARACTERS = 700
_SCHEMA_DEPTH = 4

_EXCLUSION = re.compile(
    r"""(?:(?:^|(?<=[.;:!?(,\n—–])|(?<=\s-))\s*(?:but\s+)?(?:(?:this\s+(?:skill|tool)|it)\s+)?(?:is\s+)?
           (?:(?:do|does|should)\s*n[o'’]t|never|not)\s+(?:be\s+|to\s+be\s+)?
           (?:(?:use|trigger|invoke|activate|load|call|appl(?:y|ie)|cover|handle|intende|meant|suitable)d?|for|when)\b
         |(?:^|(?<=[.;!?\n]))\s*(?:skip\s+(?:this\s+\w+\s+)?(?:when|for|if)|when\s+not\s+to\s+use|out\s+of\s+scope)\b
         |(?-i:\bNOT)\s+for\b)
        (?:[^.\n]|\.(?=\S)|(?<=e\.g)\.|(?<=i\.e)\.)*""",
    re.IGNORECASE | re.VERBOSE,
)


def split_exclusions(description: str) -> tuple[str, str]:
    """What a description offers, and what it rules out, as in "Not for scanned pages"."""
    excluded = _EXCLUSION.findall(description)
    return (_EXCLUSION.sub("", description) if excluded else description), " ".join(excluded)


def embedded_text(capability: CapabilityDescriptor) -> str:
    """The text behind a capability's vector."""
    c = capability
    offered, _ = split_exclusions(c.description[: 4 * _EMBEDDED_CHARACTERS])
    extras = ", ".join(map(spell_out, (*c.tags, *c.keywords, *properties(c.input_schema))))
    return clean(f"{spell_out(c.name)}: {offered or (c.content or '')[:300]} {extras}"[:_EMBEDDED_CHARACTERS].strip())


def field_texts(capability: CapabilityDescriptor) -> tuple[str, str, str, str]:
    """The texts that BM25 scores, in the order of `postings.Field`."""
    c = capability
    offered, excluded = split_exclusions(c.description)
    head = " ".join((c.name, offered, *c.tags, *c.keywords, c.category or "", c.server or ""))
    return c.name, head, " ".join((head, c.content or "", *_schema_words(c.input_schema))), excluded


def properties(schema: object) -> Mapping[str, Any]:
    """The top-level properties of a JSON Schema, however malformed it is."""
    found = schema.get("properties") if isinstance(schema, Mapping) else None
    return found if isinstance(found, Mapping) else {}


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
