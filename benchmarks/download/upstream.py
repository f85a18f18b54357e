"""Reads files from a GitHub repository at one commit. Nothing is checked out, and nothing in it is run."""

import io
import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Repository:
    """One commit of a local git repository."""

    folder: Path
    commit: str

    def paths(self, pattern: str) -> list[str]:
        """The paths that match a regular expression in full, sorted."""
        listing = _git(self.folder, "ls-tree", "-rz", "--name-only", self.commit).decode()
        return sorted(path for path in listing.split("\0") if re.fullmatch(pattern, path))

    def text(self, path: str) -> str:
        """One file."""
        return _git(self.folder, "cat-file", "blob", f"{self.commit}:{path}").decode("utf-8-sig")

    def json(self, path: str) -> Any:
        """One JSON file."""
        return json.loads(self.text(path))

    def lines(self, path: str) -> list[Any]:
        """One JSON Lines file."""
        return [json.loads(line) for line in io.StringIO(self.text(path)) if line.strip()]


@dataclass(frozen=True)
class Upstream:
    """Finds a commit in the user's clones, or fetches it into `cache`."""

    cache: Path
    clones: Sequence[Path] = ()
    host: str = "https://github.com"

    def __call__(self, name: str, commit: str) -> Repository:
        own = self.cache / name
        for folder in [*self.clones, own]:
            found = subprocess.run(["git", "-C", folder, "cat-file", "-e", commit], capture_output=True)
            if found.returncode == 0:
                return Repository(folder, commit)
        print(f"Fetching {name} at {commit[:10]}")
        own.mkdir(parents=True, exist_ok=True)
        _git(own, "init", "--quiet", "--bare")
        _git(own, "fetch", "--depth", "1", f"{self.host}/{name}", commit)
        return Repository(own, commit)


def _git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", folder, *arguments], stdout=subprocess.PIPE, check=True).stdout
