"""What one capability's schema and body suggest about others. It is stored, so that an edit rereads one capability."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import msgspec

from discovery.capability import CapabilityDescriptor
from discovery.index.names import lookup_key
from discovery.index.text import spell_out, terms
from discovery.index.texts import properties

_HANDLES = frozenset(terms("id uid uuid guid sid key token handle slug sha arn"))
"""A parameter that ends in one of these holds something that people don't know by heart."""
_SEARCHES = frozenset(terms("search find lookup look resolve"))
_READS = frozenset(terms("get list query fetch retrieve read browse login authenticate"))
_LISTS = frozenset(terms("list query browse"))
_VERBS = _SEARCHES | _READS

_SEARCH_USE, _READ_USE, _WRITE_USE = 1.0, 0.6, 0.15
"""How likely a tool is called to get a value. One that changes something is seldom a look-up."""

_OUTPUT_DEPTH = 3
_MOST_MENTIONS = 200
_MOST_VALUES = 100
_QUALIFIER = re.compile(r" (?:by|for|from|in|of|with) .*", re.IGNORECASE)
_MARKED_NAME = re.compile(r"([`/$])(?<![\w/.][/$])([A-Za-z](?:[\w.:/-]{0,80}\w))(\(|`? (?:skill|tool)\b)?")
_BARE_NAME = re.compile(r"(?<![\w-])[A-Za-z][A-Za-z0-9]*+(?:_[\w-]++|-[\w-]++(?=[*\]]{0,2} (?:skill|tool)\b))")
_COMPOUND = re.compile(r"[-_]|[a-z][A-Z]")
_ALTERNATIVE = re.compile(r"\b(?:instead|rather|not|never|don't|unlike|see also)\b", re.IGNORECASE)
"""A line with one of these points away from the skill, and not to a step of it."""


class Clues(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A value is a parameter's or a result field's name in stemmed words, such as `movi id`."""

    depends_on: Sequence[str]
    related: Sequence[str]
    takes: Mapping[str, str]
    """Each value that it must be given, with the parameter's name."""
    gives: Mapping[str, float]
    """Each value that it yields, and from 0 to 1 how likely a call is made to get it."""
    mentions: str
    """The lookup keys of the names that its body calls, between spaces."""


def clues_of(capability: CapabilityDescriptor) -> Clues:
    """Everything that `find_links` needs from a descriptor."""
    c = capability
    name = terms(_QUALIFIER.sub("", spell_out(c.name))) if c.kind == "tool" else []
    takes = dict(_takes(c.input_schema, name))
    gives = {value: use for value, use in _gives(c.output_schema, name) if value not in takes}
    mentions = dict.fromkeys(map(lookup_key, _mentions(c.content or "")))
    return Clues(c.depends_on, c.related, takes, gives, " ".join(list(mentions)[:_MOST_MENTIONS]))


def is_handle(value: str) -> bool:
    """Whether a value is an id or the like, which only another call can supply."""
    return value.rpartition(" ")[2] in _HANDLES


def _value(field: object) -> str:
    return " ".join("id" if term == "ids" else term for term in terms(spell_out(str(field))))


def _ids_named(name: Sequence[str]) -> list[str]:
    """The ids of what a tool's name is about: `invoic id` and `open invoic id` for `list_open_invoices`."""
    nouns = [term for term in name if term not in _VERBS and term != "id"]
    return [" ".join((*nouns[-size:], "id")) for size in (1, 2) if len(nouns) >= size]


def _takes(schema: Mapping[str, object] | None, name: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The required parameters. A schema that marks none is taken to require its handles."""
    required = schema.get("required") if schema else None
    for parameter in list(properties(schema))[:_MOST_VALUES]:
        value = _value(parameter)
        if parameter in required if isinstance(required, list) else is_handle(value):
            for meant in _ids_named(name)[:1] if value == "id" else [value]:
                yield meant, parameter


def _gives(schema: object, name: Sequence[str]) -> Iterator[tuple[str, float]]:
    """The handles in a result, the values that the tool is named for, and the ids of what it searches or lists."""
    use = _SEARCH_USE if _SEARCHES.intersection(name) else _READ_USE if _READS.intersection(name) else _WRITE_USE
    for field, depth in islice(_fields(schema, 0), _MOST_VALUES):
        value = _value(field)
        if is_handle(value):
            yield value, _WRITE_USE if depth else use
        elif value and not depth and set(value.split()) <= set(name):
            yield value, max(use, _READ_USE)
    if use == _SEARCH_USE or _LISTS.intersection(name):
        yield from ((value, use) for value in _ids_named(name))


def _fields(schema: object, depth: int) -> Iterator[tuple[str, int]]:
    if isinstance(schema, Mapping) and depth < _OUTPUT_DEPTH:
        for field, inner in properties(schema).items():
            yield from _fields(inner, depth + 1)
            yield field, depth
        yield from _fields(schema.get("items"), depth + 1)


def _mentions(body: str) -> Iterator[str]:
    """Names in backticks or after a slash, in snake_case, or before the word "skill" or "tool"."""
    for line in body.splitlines():
        names = []
        if "`" in line or "/" in line or "$" in line:
            marked = _MARKED_NAME.findall(line)
            names += [name for mark, name, called in marked if called or mark != "`" or _COMPOUND.search(name)]
        if "_" in line or " skill" in line or " tool" in line:
            names += _BARE_NAME.findall(line)
        if names and not _ALTERNATIVE.search(line):
            yield from names
