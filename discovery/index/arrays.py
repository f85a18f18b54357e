"""Files of named arrays: written whole or not at all, checked when opened, and mapped rather than read."""

import contextlib
import hashlib
import logging
import math
import mmap
import uuid
from collections.abc import Mapping
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from discovery.index.pruning import touch

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Rows = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

FORMAT = 3
"""Raise this when the layout of the index, or what is derived from a descriptor, changes."""

_MAGIC = b"discovery-index %07d\n" % FORMAT
_CHECKSUM_BYTES = 16
_ALIGNMENT = 64
_TOUCHED_UP_TO = 32_000_000
_Layout = list[tuple[str, str, list[int]]]

_log = logging.getLogger(__name__)


def checksum(file: BufferedReader) -> bytes:
    """The hash of the rest of a file."""
    return bytes(hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).digest())


def as_array(data: bytes | bytearray | mmap.mmap) -> Array:
    """Bytes as an array, without a copy."""
    return np.frombuffer(data, dtype=np.uint8)


def unit(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    scaled: Floats = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[:, None]
    return scaled


def save_arrays(path: Path, arrays: Mapping[str, Array]) -> Mapping[str, Array]:
    """Replace `path`, and return the arrays mapped from it.

    The index is a cache, so on a full or read-only disk the arrays just stay in memory.
    """
    layout = msgspec.json.encode([(name, array.dtype.str, array.shape) for name, array in arrays.items()]) + b"\n"
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.draft")
    digest = xxhash.xxh3_128()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft.open("w+b") as file:
            file.write(_MAGIC + bytes(_CHECKSUM_BYTES))
            for part in (as_array(layout), *arrays.values()):
                data = np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
                for piece in (data, bytes(-(file.tell() + len(data)) % _ALIGNMENT)):
                    file.write(piece)
                    digest.update(piece)
            file.seek(len(_MAGIC))
            file.write(digest.digest())
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        draft.replace(path)
    except OSError as error:
        _log.info("The index was not saved to %s: %s", path, error)
        with contextlib.suppress(OSError):
            draft.unlink()
        return arrays
    return _views(mapped)


def load_arrays(path: Path) -> Mapping[str, Array] | None:
    """The arrays in `path`, or None if it is missing, damaged or in another format."""
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC or file.read(_CHECKSUM_BYTES) != checksum(file):
                return None
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError:
        return None
    touch(path)
    return _views(mapped)


def _views(mapped: mmap.mmap) -> dict[str, Array]:
    mapped.seek(len(_MAGIC) + _CHECKSUM_BYTES)
    if len(mapped) <= _TOUCHED_UP_TO:
        as_array(mapped)[:: mmap.PAGESIZE].max()  # Now, so that no turn waits for a page to be mapped.
    layout = msgspec.json.decode(mapped.readline(), type=_Layout)
    offset = mapped.tell()
    arrays = {}
    for name, dtype, shape in layout:
        offset += -offset % _ALIGNMENT
        arrays[name] = np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays
