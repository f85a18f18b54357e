"""What a conversation remembers, in the form in which callers store it."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from discovery.errors import InputError

VERSION = 1


class Shown(msgspec.Struct, frozen=True, omit_defaults=True):
    """How much of one version of a capability the model has."""

    digest: str
    level: Literal["summary", "excerpt", "whole"]
    parts: tuple[int, ...] = ()
    """For an excerpt, the positions of the parts that were sent."""


class Message(msgspec.Struct, frozen=True):
    """One of the recent messages."""

    role: str
    content: str


class State(msgspec.Struct):
    """Later releases must open every version of this that was ever written."""

    version: int
    overview: str | None = None
    history: list[Message] = []
    shown: dict[str, Shown] = {}
    used: list[str] = []
    """The ids used since the last turn."""


def read_state(saved: str | bytes | Mapping[str, Any] | None) -> State:
    """A state that shares nothing with `saved`. Raises `InputError`."""
    if saved is None:
        return State(VERSION)
    try:
        data = json.loads(saved) if isinstance(saved, str | bytes) else saved
        version = data.get("version") if isinstance(data, Mapping) else None
        if version in (VERSION, None):
            return msgspec.convert(data, State)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"This is not a conversation's state: {error}. Pass what to_json() returned.") from error
    raise InputError(
        f"The conversation's state has version {version!r}, and this release reads version {VERSION}. "
        "Upgrade, or start a new conversation."
    )
