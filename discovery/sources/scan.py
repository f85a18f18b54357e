"""Lists the origins under some sources, each with a stamp. Nothing is parsed until an origin is read."""

# A restart costs little but this scan, so it uses strings and not pathlib.
# ruff: noqa: PTH110, PTH116

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
import xxhash

from discovery.capability import CapabilityDescriptor, Problem
from discovery.errors import InputError, SourceError
from discovery.sources.origin import Origin, Reading, Scan
from discovery.sources.roots import Root, StrPath
from discovery.sources.walk import Found, Walk

Source = StrPath | Root | CapabilityDescriptor | Mapping[str, Any] | Callable[..., Any]

_READER_VERSION = 3  # Raise it when a file would now be read differently, so that saved readings are dropped.


def scan(sources: Sequence[Source]) -> Scan:
    """List what `sources` hold. Raises `SourceError` for a missing path and `InputError` for an unusable object."""
    origins: list[Origin] = []
    problems: list[Problem] = []
    identity = xxhash.xxh3_128()
    seen: set[str] = set()
    for is_path, group in groupby(enumerate(listed(sources)), lambda pair: _is_path(pair[1])):
        ranked = list(group)
        if not is_path:
            capabilities, stamp = _describe([source for _, source in ranked])
            rank = ranked[0][0]
            origins.append(Origin(f"<objects {rank}>", stamp, rank, partial(Reading, capabilities)))
            identity.update(msgspec.json.encode([capability.id for capability in capabilities]))
            continue
        for rank, source in ranked:
            walk = Walk(_root(source))
            origins += _file_origins(walk, rank, seen)
            problems += walk.problems
            if os.path.exists(walk.path):  # So all workspaces without skills of their own share the user's index.
                identity.update(os.fsencode(walk.path) + b"\0")
    return Scan(origins, list(dict.fromkeys(problems)), identity.hexdigest())


def builtin_sources(sources: Sequence[Source]) -> list[Source]:
    """A host application's own sources, labelled `built-in`. They go last, so that the user's override them."""
    return [Root(each, "built-in") if isinstance(each, str | os.PathLike) else each for each in listed(sources)]


def roots_of(sources: Sequence[Source]) -> list[Root]:
    """The sources that are on disk."""
    return [_root(source) for source in listed(sources) if _is_path(source)]


def watched(sources: Sequence[Source]) -> list[str]:
    """The existing paths that a file watcher should watch: the roots, and where their links lead."""
    paths: list[str] = []
    for walk in map(Walk, roots_of(sources)):
        try:
            list(walk)
        except SourceError:
            continue
        if os.path.exists(walk.path) and not any(problem.path == walk.path for problem in walk.problems):
            paths += (os.path.realpath(walk.path), *walk.links)
    return list(dict.fromkeys(paths))


def listed(sources: Any) -> Sequence[Source]:
    """A lone source stands for a list of one, so a path is never taken for a list of characters."""
    lone = _is_path(sources) or isinstance(sources, CapabilityDescriptor | Mapping) or callable(sources)
    return [sources] if lone else sources


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike | Root)


def _root(source: Any) -> Root:
    if source == "":
        raise SourceError("A source path is empty. Use '.' for the working folder.")
    return source if isinstance(source, Root) else Root(source)


def _file_origins(walk: Walk, rank: int, seen: set[str]) -> Iterator[Origin]:
    root = walk.root
    prefix = f"{_READER_VERSION}|{root.label}|{root.server}|{walk.path}|"
    prefix = xxhash.xxh3_64_hexdigest(os.fsencode(prefix))
    for found in walk:
        if found.real in seen:
            continue
        seen.add(found.real)
        try:
            stamp = prefix + _stamp(found.path)
            for path in found.companions:
                stamp += path + _stamp(path)
        except OSError as error:
            walk.problems.append(Problem(found.path, f"it cannot be read: {error.strerror}"))
        else:
            yield Origin(found.path, stamp, rank, partial(_read, found, root, walk.path))


def _stamp(path: str) -> str:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    return f":{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"


def _read(found: Found, root: Root, root_path: str) -> Reading:
    from discovery.sources.readers import read_found

    return read_found(found, root, root_path)


def _describe(objects: Sequence[Any]) -> tuple[list[CapabilityDescriptor], str]:
    """The descriptors of in-memory sources, exactly as they will come back from the index, and their stamp."""
    described: list[CapabilityDescriptor] = []
    for source in objects:
        if isinstance(source, CapabilityDescriptor):
            described.append(source)
        else:
            from discovery.sources.readers import read_object

            described += read_object(source)
    decoder, digest = msgspec.json.Decoder(CapabilityDescriptor), xxhash.xxh3_128()
    for position, capability in enumerate(described):
        try:
            stored = msgspec.json.encode(capability, enc_hook=_plain_container)
            described[position] = decoder.decode(stored)
        except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InputError(f"{capability.id!r} cannot be stored as JSON: {error}") from error
        digest.update(stored)
    return described, digest.hexdigest()


def _plain_container(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")
