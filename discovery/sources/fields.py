"""Reads the values of hand-written fields, however their authors spelled them."""

import re
from collections.abc import Mapping
from typing import Any

# An item ends at a comma or a line end, but not within brackets: `*.{ts,tsx}` and `Bash(a, b)` are one item each.
_ITEM = re.compile(r"(?:\{[^{}]*\}|\([^()]*\)|[^,\n])+")
_WORD = re.compile(r"(?:\([^()]*\)|[^,\s])+")
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def first(fields: Mapping[str, Any], *keys: str) -> Any:
    """The value under the first of `keys` that has one."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def mapping(value: Any) -> dict[str, Any]:
    """The value if it is a mapping, else an empty one."""
    return value if isinstance(value, dict) else {}


def text(value: Any) -> str | None:
    """A value as text, or None if it is blank."""
    if isinstance(value, dict):
        value = [f"{key}: {text(item) or ''}" for key, item in value.items()]
    if isinstance(value, list):
        value = " ".join(filter(None, map(text, value)))
    return None if value is None else str(value).strip() or None


def flag(value: Any) -> bool | None:
    """True or false in any usual spelling, or None for anything else."""
    return _FLAGS.get(str(value).strip().lower())


def strings(value: Any) -> tuple[str, ...]:
    """A list of texts, written as a list or with commas. Of a list of mappings, their names."""
    return _split(value, _ITEM)


def words(value: Any) -> tuple[str, ...]:
    """Like `strings`, for names that hold no space, so that spaces separate them too."""
    return _split(value, _WORD)


def _split(value: Any, item: re.Pattern[str]) -> tuple[str, ...]:
    if not value:
        return ()
    if isinstance(value, str):
        inner = value[1:-1] if value[0] == "[" and value[-1] == "]" else value
        value = [part.strip().strip("\"'") for part in item.findall(inner)]
    elif not isinstance(value, list):
        value = list(value) if isinstance(value, dict) else [value]
    named = (first(each, "name", "value", "id") or each if isinstance(each, dict) else each for each in value)
    return tuple(dict.fromkeys(filter(None, map(text, named))))
