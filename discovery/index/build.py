"""Derives a snapshot from the previous one, reading and analysing only what changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from discovery.capability import CapabilityDescriptor, Entry, Problem
from discovery.errors import InputError
from discovery.index.arrays import Array, as_array, save_arrays
from discovery.index.clues import Clues, clues_of
from discovery.index.graph import graph_arrays
from discovery.index.language import is_foreign
from discovery.index.links import Presets, find_links
from discovery.index.names import Names
from discovery.index.postings import at_row, merge, postings_of
from discovery.index.snapshot import Snapshot, pack_descriptor
from discovery.index.texts import embedded_text, searched_text
from discovery.limits import MAX_CAPABILITIES
from discovery.sources.origin import Origin, entry_of
from discovery.sources.precedence import settle, settled_fields


class _Read(msgspec.Struct, array_like=True):
    """What an origin held when it had this stamp."""

    stamp: str
    entries: list[Entry]
    problems: list[Problem]


class _Row(msgspec.Struct, array_like=True, gc=False):
    """What is derived from one descriptor."""

    descriptor: bytes
    postings: Array
    length: int
    clues: Clues
    text_key: int
    foreign: bool


def build(
    path: Path, old: Snapshot | None, origins: Sequence[Origin], presets: Presets, removed: Collection[str]
) -> Snapshot:
    """The snapshot of these origins, saved at `path`. It is `old` itself if nothing has changed."""
    inputs = [[(origin.key, origin.stamp, origin.rank) for origin in origins], dict(presets), sorted(removed)]
    signature = xxhash.xxh3_128_digest(msgspec.msgpack.encode(inputs))
    if old is not None and old.arrays["signature"].tobytes() == signature:
        return old
    arrays = old.arrays if old else {}
    known = {entry.digest: row for row, entry in enumerate(old.entries)} if old else {}
    reads = msgspec.msgpack.decode(arrays["reads"].data, type=dict[str, _Read]) if old else {}
    fresh: dict[int, _Row] = {}
    reads = dict(_read_changed(origins, reads, known, fresh))
    claims = [(origin.rank, entry) for origin in origins for entry in reads[origin.key].entries]
    winners, collisions = settle(claims)
    entries = [_with_id(claims[place][1], id) for place, id in winners if id not in removed]
    rows, clues = _merge_rows(entries, arrays, known, fresh)
    names = Names(entries, {entry.id: row for row, entry in enumerate(entries)})
    problems = [problem for read in reads.values() for problem in read.problems] + collisions
    records = {"entries": entries, "reads": reads, "problems": problems, "clues": clues}
    arrays = {
        "signature": as_array(signature),
        **{name: as_array(msgspec.msgpack.encode(value)) for name, value in records.items()},
        **rows,
        **graph_arrays(entries, *find_links(entries, clues, names, presets), arrays),
    }
    snapshot = Snapshot(path, save_arrays(path, arrays))
    snapshot.names = names
    return snapshot


def _read_changed(
    origins: Sequence[Origin], reads: Mapping[str, _Read], known: Collection[int], fresh: dict[int, _Row]
) -> Iterator[tuple[str, _Read]]:
    """What each origin holds. Descriptors that the old snapshot lacks are analysed into `fresh`, by digest."""
    total = 0
    for origin in origins:
        read = reads.get(origin.key)
        capabilities: Sequence[CapabilityDescriptor] = ()
        # An entry that was shadowed has no row, and it may win this time.
        if read is None or read.stamp != origin.stamp or any(entry.digest not in known for entry in read.entries):
            capabilities, problems = origin.read()
            read = _Read(origin.stamp, list(map(entry_of, capabilities)), list(problems))
        total += len(read.entries)
        if total > MAX_CAPABILITIES:
            raise InputError(f"A catalog can hold at most {MAX_CAPABILITIES:,} capabilities. Split this one.")
        for entry, capability in zip(read.entries, capabilities, strict=False):
            if entry.digest not in known:
                fresh[entry.digest] = _analyse(capability)
        yield origin.key, read


def _analyse(capability: CapabilityDescriptor) -> _Row:
    text = embedded_text(capability)
    postings, length = postings_of(searched_text(capability))
    key = xxhash.xxh3_64_intdigest(text.encode())
    foreign = is_foreign(capability.description)
    return _Row(pack_descriptor(capability), postings, length, clues_of(capability), key, foreign)


def _with_id(entry: Entry, id: str) -> Entry:
    return entry if entry.id == id else msgspec.structs.replace(entry, **settled_fields(entry, id))


def _merge_rows(
    entries: Sequence[Entry], old: Mapping[str, Array], known: Mapping[int, int], fresh: dict[int, _Row]
) -> tuple[dict[str, Array], list[Clues]]:
    """The per-row arrays, each row taken from the old snapshot or from `fresh`, which is emptied to save memory."""
    old_rows = np.array([known.get(entry.digest, -1) for entry in entries], np.int64)
    kept = np.flatnonzero(old_rows >= 0)
    columns: dict[str, Array] = {
        "lengths": np.zeros(len(entries), np.int32),
        "text_keys": np.zeros(len(entries), np.uint64),
        "foreign": np.zeros(len(entries), bool),
    }
    for name in columns if old else ():
        columns[name][kept] = old[name][old_rows[kept]]
    old_clues = msgspec.msgpack.decode(old["clues"].data, type=list[Clues]) if old else []
    old_starts = old["descriptor_starts"].tolist() if old else []
    descriptors, postings, starts, clues = bytearray(), bytearray(), [0], []
    for row, (entry, old_row) in enumerate(zip(entries, old_rows.tolist(), strict=True)):
        if old_row >= 0:
            descriptors += old["descriptors"].data[old_starts[old_row] : old_starts[old_row + 1]]
            clues.append(old_clues[old_row])
        else:
            new = fresh.pop(entry.digest)
            descriptors += new.descriptor
            postings += at_row(new.postings, row)
            clues.append(new.clues)
            columns["lengths"][row], columns["text_keys"][row] = new.length, new.text_key
            columns["foreign"][row] = new.foreign
        starts.append(len(descriptors))
    new_rows = np.full(len(old_clues), -1)
    new_rows[old_rows[kept]] = kept
    return columns | {
        "descriptors": as_array(descriptors),
        "descriptor_starts": np.array(starts),
        "postings": merge(old.get("postings", np.empty(0, np.uint64)), new_rows, postings),
    }, clues
