"""One unchanging version of a catalog's index, apart from its vectors."""

import dataclasses
import zlib
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from discovery.capability import CapabilityDescriptor, Entry, Problem
from discovery.index.arrays import Array, Mask, Rows
from discovery.index.graph import Graph
from discovery.index.names import Names
from discovery.index.postings import Postings

_DESCRIPTORS_CACHED = 2048
_decoder = msgspec.json.Decoder(CapabilityDescriptor)


def pack_descriptor(capability: CapabilityDescriptor) -> bytes:
    """The stored form of a descriptor."""
    return zlib.compress(msgspec.json.encode(capability), 1)


class Snapshot:
    """Rows are positions in `entries`. Everything else is decoded from the arrays when it is first needed."""

    def __init__(self, path: Path, arrays: Mapping[str, Array]) -> None:
        self.path = path
        self.arrays = arrays
        self.entries = msgspec.msgpack.decode(arrays["entries"].data, type=list[Entry])
        self.rows = {entry.id: row for row, entry in enumerate(self.entries)}
        self.descriptor = lru_cache(_DESCRIPTORS_CACHED)(partial(_descriptor, arrays, self.entries))

    @cached_property
    def problems(self) -> list[Problem]:
        """What was skipped, repaired or shadowed while reading."""
        return msgspec.msgpack.decode(self.arrays["problems"].data, type=list[Problem])

    @cached_property
    def names(self) -> Names:
        return Names(self.entries, self.rows)

    @cached_property
    def postings(self) -> Postings:
        return Postings(self.arrays["postings"], self.arrays["lengths"])

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.arrays)

    def labelled(self, facet: Literal["kind", "group"], label: str) -> Mask:
        """The rows of one kind, or those with a label as their category, server or source."""
        mask = np.zeros(len(self.entries), dtype=bool)
        mask[self._labels.get((facet, label.casefold()), [])] = True
        return mask

    @cached_property
    def _labels(self) -> dict[tuple[str, str], Rows]:
        rows: dict[tuple[str, str], list[int]] = {}
        for row, entry in enumerate(self.entries):
            rows.setdefault(("kind", entry.kind), []).append(row)
            for label in filter(None, (entry.category, entry.server, entry.source)):
                rows.setdefault(("group", label.casefold()), []).append(row)
        return {key: np.array(value) for key, value in rows.items()}


def _descriptor(arrays: Mapping[str, Array], entries: list[Entry], row: int) -> CapabilityDescriptor:
    start, end = arrays["descriptor_starts"][row : row + 2]
    capability = _decoder.decode(zlib.decompress(arrays["descriptors"][start:end].data))
    # Namesakes are told apart by an id and a server that they get after they are read.
    id, server = entries[row].id, entries[row].server
    return capability if capability.id == id else dataclasses.replace(capability, id=id, server=server)
