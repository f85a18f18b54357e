"""What the sources hand to the index."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import xxhash

from discovery.capability import CapabilityDescriptor, Entry, Problem


class Reading(NamedTuple):
    """What one origin holds."""

    capabilities: Sequence[CapabilityDescriptor]
    problems: Sequence[Problem] = ()


class Origin(msgspec.Struct, frozen=True):
    """One file, or one group of in-memory objects. The index reads it only when its stamp is new."""

    key: str
    """Unique in a scan, and the same in the next process."""
    stamp: str
    """Differs whenever `read` may give something else."""
    rank: int
    """The position of its source. On a collision the lower rank wins."""
    read: Callable[[], Reading]
    """Reports a bad file as a problem, and does not raise."""


class Scan(NamedTuple):
    """The origins under some sources, in a stable order."""

    origins: Sequence[Origin]
    problems: Sequence[Problem]
    identity: str
    """Names this catalog's files in the index folder. It stays the same when a file is added or edited."""


def entry_of(capability: CapabilityDescriptor) -> Entry:
    """The in-memory part of a descriptor."""
    c = capability
    digest = xxhash.xxh3_64_intdigest(msgspec.json.encode(c))
    return Entry(c.id, c.kind, c.name, c.server, c.category, c.source, c.path, c.traits, digest)
