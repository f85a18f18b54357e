"""Keeps the cache bounded, by deleting what was used longest ago."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

_INDEX_FILES_KEPT = 200
_INDEX_BYTES_KEPT = 4_000_000_000
_DRAFT_SECONDS = 600


def touch(path: Path) -> None:
    """Mark a file or folder as used, where the disk allows it."""
    with contextlib.suppress(OSError):
        os.utime(path)


def prune(paths: Iterable[Path], count: int, size: float = float("inf")) -> None:
    """Delete all but the `count` most recently used paths, and those past a total size."""
    with contextlib.suppress(OSError):  # Another process may be pruning too.
        stats = sorted(((path.stat(), path) for path in paths), key=lambda pair: -pair[0].st_mtime)
        for place, (stat, path) in enumerate(stats):
            if place >= count or size < 0:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            size -= stat.st_size


def prune_index(folder: Path) -> None:
    """Bound an index folder, and clear the drafts that killed builds left in it."""
    with contextlib.suppress(OSError):
        prune(
            [path for path in folder.glob("*.index.*.draft") if path.stat().st_mtime < time.time() - _DRAFT_SECONDS], 0
        )
        prune(folder.glob(f"{'[0-9a-f]' * 16}*.index"), _INDEX_FILES_KEPT, _INDEX_BYTES_KEPT)
