"""Reads YAML and JSON into plain JSON values, within the stated limits."""

import json
import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import yaml

from discovery.errors import InputError
from discovery.limits import MAX_FILE_BYTES, MAX_NESTING

MAX_ALIASED_CHARACTERS = 5_000_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_JSON5_COMMENT = re.compile(r"(?:^|\s)(?://|/\*\s)")
# A line's indentation and its key. Text from a web page has no-break spaces there, which YAML takes for content.
_LAYOUT = re.compile(r"""^[ \xa0]*(?:-[ \xa0])*(?:[\w$."'/-]+:\xa0+)?""", re.MULTILINE)
_STRAY = {"\t": "a tab; indent with spaces", "`": "a backtick; quote the value, or remove the code fence"}
_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"


class MalformedError(InputError):
    """The text is not valid YAML or JSON. Unlike a text that is past a limit, it may be repairable."""


def read_text(path: str, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file's text, with any byte-order mark dropped and any line ending made `\\n`."""
    file = Path(path)
    try:
        if (size := file.stat().st_size) > limit:
            raise InputError(f"it has {size:,} bytes, and the limit is {limit:,}")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"it is not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise InputError("it is not UTF-8 text (it has NUL bytes); save it as UTF-8")
    return text


def parse_json(text: str, first_line: int = 1) -> Any:
    """JSON, or the JSON5 that people write by hand: comments, trailing commas and bare keys."""
    try:
        return _within_nesting(msgspec.json.decode(text))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _parse_loose_json(text, first_line)


def _parse_loose_json(text: str, first_line: int) -> Any:
    try:
        return _storable(json.loads(text))
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        import pyjson5

        try:
            return _storable(pyjson5.decode(text, MAX_NESTING))
        except pyjson5.Json5NestingTooDeep:
            raise InputError(_TOO_DEEP) from None
        except (pyjson5.Json5Exception, OverflowError):
            place = f"line {first_line + error.lineno - 1}, column {error.colno}"
            cause = "remove the code fence" if text.startswith("```", error.pos) else error.msg
            raise MalformedError(f"invalid JSON at {place}: {cause}") from error
    except ValueError as error:
        raise InputError(str(error)) from error


def parse_yaml(text: str, *, typed: bool = True) -> Any:
    """One YAML document. Several documents are returned as a list.

    Keys and dates stay text, and so do `no` and `on`, as in YAML 1.2. With `typed` false, so do numbers and booleans.
    """
    if "\xa0" in text:
        text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    loader = _Loader(text)
    try:
        documents = [document for document in _Builder(loader, typed).documents() if document is not None]
    except yaml.MarkedYAMLError as error:
        line, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
        met = "".join(text.split("\n", line + 1)[line : line + 1])[column : column + 1]
        cause = f"found {_STRAY[met]}" if met in _STRAY else error.problem
        raise MalformedError(f"invalid YAML on line {line + 1}: {cause}") from error
    except yaml.YAMLError as error:
        raise MalformedError(f"invalid YAML: {str(error).splitlines()[0]}") from error
    finally:
        loader.dispose()
    return documents if len(documents) > 1 else next(iter(documents), None)


def _within_nesting(document: Any) -> Any:
    """Refuse a document that is nested too deeply. It is not copied, since it may be large."""
    level = [document] if type(document) in (dict, list) else []
    for _ in range(MAX_NESTING):
        items = chain.from_iterable(each.values() if type(each) is dict else each for each in level)
        if not (level := [item for item in items if type(item) is dict or type(item) is list]):
            return document
    raise InputError(_TOO_DEEP)


def _storable(value: Any, depth: int = 1) -> Any:
    """Refuse a value that is nested too deeply, and replace what strict JSON lacks: NaN and lone surrogates."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if not isinstance(value, dict | list):
        return None if isinstance(value, float) and not math.isfinite(value) else value
    if depth > MAX_NESTING:
        raise InputError(_TOO_DEEP)
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    return {_storable(key): _storable(item, depth + 1) for key, item in value.items()}


class _Builder:
    """Builds values from the parser's events, so that depth and aliases are counted before they cost anything."""

    def __init__(self, loader: Any, typed: bool) -> None:
        self._next = loader.get_event
        self._typed = typed
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._aliased = 0

    def documents(self) -> Iterator[Any]:
        while (event := self._next()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                value = self._value(self._next(), 1, False)
                yield _within_nesting(value) if self._aliased else value

    def _value(self, event: Any, depth: int, in_flow: bool) -> Any:
        kind, aliased_before, last = type(event), self._aliased, event
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag else self._plain(event, in_flow)
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_NESTING:
            raise InputError(_TOO_DEEP)
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(last := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(last, depth + 1, event.flow_style))
        else:
            value = {}
            while type(last := self._next()) is not yaml.MappingEndEvent:
                key = self._key(last, event.flow_style)
                if key in value:
                    raise _malformed(last, f"the key {key!r} is repeated")
                value[key] = self._value(self._next(), depth + 1, event.flow_style)
            if "<<" in value:
                value = _merged(value)
        if event.anchor:
            written = last.end_mark.index - event.start_mark.index
            self._anchors[event.anchor] = value, written + self._aliased - aliased_before
        return value

    def _key(self, event: Any, in_flow: bool) -> str:
        if type(event) is not yaml.ScalarEvent:
            raise _malformed(event, "a key must be text")
        key: str = event.value
        # YAML would take JSON5's `{always:true}`, or a comment, for an odd key and so lose the real one.
        if in_flow and not event.style and (_JSON5_COMMENT.search(key) or key.endswith((":true", ":false"))):
            raise _malformed(event, "this is JSON5")
        return key

    def _plain(self, event: Any, in_flow: bool) -> Any:
        text = event.value
        if in_flow and _JSON5_COMMENT.search(text):
            raise _malformed(event, "this is JSON5")
        if len(text) < 6 and (lower := text.lower()) in _CONSTANTS and (self._typed or _CONSTANTS[lower] is None):
            return _CONSTANTS[lower]
        if self._typed and (number := _NUMBER.fullmatch(text)):
            return float(text) if number.lastindex else int(text)
        return text

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _malformed(event, "a value that starts with * must be quoted")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_CHARACTERS:
            raise InputError(f"its YAML aliases expand to more than {MAX_ALIASED_CHARACTERS:,} characters")
        return value


def _merged(mapping: dict[str, Any]) -> dict[str, Any]:
    """Apply YAML's merge key: the mapping's own values win, then those of the earlier base."""
    bases = mapping.pop("<<")
    for base in bases if isinstance(bases, list) else [bases]:
        if isinstance(base, dict):
            mapping = base | mapping
    return mapping


def _malformed(event: Any, cause: str) -> MalformedError:
    return MalformedError(f"invalid YAML on line {event.start_mark.line + 1}: {cause}")
