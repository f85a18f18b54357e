"""Saves the small files that several processes share."""

import os
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path

_KEPT_SECONDS = 30 * 24 * 3600


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, through any link. A new file is private, and an old one keeps its mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_unused(folder: Path) -> None:
    """Keep a cache folder from growing without bound: drop the files that nobody has written for a month."""
    for path in folder.glob("*"):
        remove_if_older(path, _KEPT_SECONDS)


def remove_if_older(path: Path, seconds: float) -> None:
    """Remove a file that was last written more than `seconds` ago, if there is one."""
    with suppress(OSError):
        if time.time() - path.stat().st_mtime > seconds:
            path.unlink()
