"""The names that a model sees, and the way back from them."""

import re

import xxhash

from discovery.capability import Entry
from discovery.errors import InputError, NotFoundError
from discovery.index.catalog import Catalog

SEARCH_TOOL = "discover_capabilities"
LOAD_TOOL = "load_capability"
CALL_TOOL = "call_capability"

_RESERVED = frozenset({SEARCH_TOOL, LOAD_TOOL, CALL_TOOL, "call_readonly_capability"})
_PORTABLE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")  # What every provider accepts as a tool's name.
_READABLE = re.compile(r"\w[\w .:/@+-]{0,127}(?<! )")
_HASHED = re.compile(r".*_[0-9a-f]{10}")


def shown_name(catalog: Catalog, id: str) -> str:
    """The name under which a model calls or loads a capability.

    A tool's is `server__name`, so it stays the same when another server offers that name too.
    A hash of the id is added to a name that had to be altered or is taken.
    """
    entry = catalog.entry(id)
    if entry.kind != "tool":
        unique = (name for name in (entry.name, id) if _READABLE.fullmatch(name) and catalog.named(name) == [id])
        return next(unique, None) or _hashed(entry)
    name = _qualified(entry)
    if not _PORTABLE.fullmatch(name) or name in _RESERVED:
        return _hashed(entry)
    ids = catalog.named(name)
    if ids == [id]:
        return name
    namesakes = map(catalog.entry, ids)
    claimants = [other.id for other in namesakes if other.kind == "tool" and _qualified(other) == name]
    return name if claimants == [id] else _hashed(entry)


def find(catalog: Catalog, name: str) -> str:
    """The id that a shown name, a name or an id means. Raises `NotFoundError`."""
    ids = _meanings(catalog, name)
    kinds_named_so = {entry.kind for entry in map(catalog.entry, ids) if entry.name == name}
    if len(ids) > 1 and len(kinds_named_so) < 2:
        ids = [id for id in ids if shown_name(catalog, id) == name]
    return ids[0] if len(ids) == 1 else catalog.resolve(name)


def find_tool(catalog: Catalog, name: str) -> str:
    """The id of the tool that a model called. Raises `NotFoundError`."""
    ids = [id for id in _meanings(catalog, name) if catalog.entry(id).kind == "tool"]
    if len(ids) > 1:
        ids = [id for id in ids if shown_name(catalog, id) == name]
    if len(ids) == 1:
        return ids[0]
    kind = catalog.entry(catalog.resolve(name)).kind
    raise NotFoundError(f"{name!r} is not a tool, so it can't be called. {LOAD_TOOL} gives this {kind}'s text.")


def _meanings(catalog: Catalog, name: str) -> list[str]:
    if not isinstance(name, str):
        raise InputError(f"name must be the name or id of a capability, not {name!r}.")
    ids = catalog.named(name)
    if ids or not _HASHED.fullmatch(name):
        return ids
    id = next((id for id in catalog.named(name[:-11]) if _hash(id) == name[-10:]), None)
    if id is None:  # The name was cut short, or lost more than its punctuation.
        id = catalog.memo("ids by hash", lambda: {_hash(id): id for id in catalog}).get(name[-10:])
    return [id] if id is not None and _hashed(catalog.entry(id)) == name else []


def _qualified(entry: Entry) -> str:
    return f"{entry.server}__{entry.name}" if entry.server else entry.name


def _hashed(entry: Entry) -> str:
    own, server = (re.sub(r"[^A-Za-z0-9_-]+", "_", part or "").strip("_") for part in (entry.name, entry.server))
    stem = f"{server[: max(12, 46 - len(own))]}__{own}" if server else own
    if not stem[:1].isalpha():
        stem = f"{entry.kind}_{stem}"
    return f"{stem[:53].rstrip('_')}_{_hash(entry.id)}"


def _hash(id: str) -> str:
    return xxhash.xxh3_64_hexdigest(id.encode())[:10]
