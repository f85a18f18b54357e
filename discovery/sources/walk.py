"""Lists the files under a root that may hold capabilities. It opens none of them."""

# A restart costs little but this walk, so it uses strings and not pathlib.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112, PTH113, PTH114, PTH118, PTH119, PTH120

import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from discovery.capability import Problem
from discovery.errors import SourceError
from discovery.limits import MAX_NESTING
from discovery.sources.roots import Root, is_within

DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json5", ".jsonc", ".yaml", ".yml")
MANIFEST_NAMES = ("capability.yaml", "capability.yml")
SKILL_NAME = "skill.md"
MAIN_NAMES = (SKILL_NAME, *MANIFEST_NAMES)
VENDORED = frozenset({"node_modules", "__pycache__", "site-packages", ".git"})
_OUTSIDE = "it leads outside the workspace and your own skill folders; name it with --from or --config to trust it"

Form = Literal["skill", "manifest", "named", "data"]
"""A `named` file must hold capabilities. A `data` file was met in a folder, and may be about something else."""


class Found(NamedTuple):
    """A file to read."""

    form: Form
    path: str
    real: str
    """The path with its links resolved."""
    companions: tuple[str, ...] = ()
    """The other files that reading it may use."""


class Walk:
    """One root's files, shallowest first and then by name."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.path = os.path.abspath(os.path.expanduser(root.path))
        self.problems: list[Problem] = []
        self.dot_names: list[str] = []
        """The dot-folders and dot-files that were left alone."""
        self.links: list[str] = []
        """Where the links that were followed lead."""

    def __iter__(self) -> Iterator[Found]:
        real = os.path.realpath(self.path)
        if not self._permits(self.path, real):
            return
        if os.path.isdir(real):
            yield from self._search(real)
        elif os.path.isfile(real):
            yield self._single_file(real)
        elif os.path.exists(real):
            self.problems.append(Problem(self.path, "it is neither a regular file nor a folder"))
        elif not self.root.optional:
            raise SourceError(f"The source {self.path} does not exist.")

    def _single_file(self, real: str) -> Found:
        folder, name = os.path.split(self.path)
        if name.lower() in MANIFEST_NAMES:
            return Found("manifest", self.path, real, self._files_below(folder))
        if name.lower().endswith(".md"):
            return Found("skill", self.path, real, self._sidecar(folder) if name.lower() == SKILL_NAME else ())
        return Found("named", self.path, real)

    def _search(self, real_root: str) -> Iterator[Found]:
        queue, seen = deque([(self.path, real_root, 0)]), {real_root}
        while queue:
            folder, real, depth = queue.popleft()
            try:
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                self.problems.append(Problem(folder, f"it cannot be listed: {error.strerror}"))
                continue
            names = sorted(entries)
            main = _main_file(names)
            if main and (target := self._follow(entries[main], real)):
                if main.lower() == SKILL_NAME:
                    sidecar = self._sidecar(folder) if "agents" in entries else ()
                    yield Found("skill", entries[main].path, target, sidecar)
                else:
                    yield Found("manifest", entries[main].path, target, self._files_below(folder))
            for name in names:
                # What lies in a skill's folder is the skill's own material, except for a list of its tools.
                if main and (name == main or not name.startswith("tools.")):
                    continue
                entry = entries[name]
                if name in VENDORED:
                    continue
                if name[0] == ".":
                    self.dot_names.append(entry.path)
                elif _is_folder(entry):
                    if depth >= MAX_NESTING:
                        self.problems.append(Problem(entry.path, f"it is more than {MAX_NESTING} folders deep"))
                    elif not main and (target := self._follow(entry, real)) and target not in seen:
                        seen.add(target)
                        queue.append((entry.path, target, depth + 1))
                elif name.lower().endswith(DATA_SUFFIXES):
                    if target := self._follow(entry, real):
                        yield Found("data", entry.path, target)
                elif entry.is_symlink() and not os.path.exists(entry.path):
                    self._follow(entry, real)

    def _follow(self, entry: os.DirEntry[str], real_folder: str) -> str | None:
        """Where an entry really is, or None if it cannot be used."""
        if not entry.name.isascii() and entry.name != (printable := _printable(entry.name)):
            self.problems.append(Problem(entry.path.removesuffix(entry.name) + printable, "its name is not UTF-8"))
            return None
        if not entry.is_symlink():
            return f"{real_folder}{os.sep}{entry.name}"
        real = os.path.realpath(entry.path)
        if not self._permits(entry.path, real):
            return None
        if not os.path.exists(real):
            self.problems.append(Problem(entry.path, "it is a broken link"))
            return None
        self.links.append(real)
        return real

    def _permits(self, path: str, real: str) -> bool:
        if self.root.within is None or is_within(real, self.root.within):
            return True
        self.problems.append(Problem(path, _OUTSIDE))
        return False

    def _sidecar(self, folder: str) -> tuple[str, ...]:
        path = os.path.join(folder, "agents", "openai.yaml")
        return (path,) if os.path.isfile(path) and self._permits(path, os.path.realpath(path)) else ()

    def _files_below(self, folder: str) -> tuple[str, ...]:
        """A manifest may name any file in its folder, and which one is not known until it is read."""
        own = [os.path.realpath(folder)]
        return tuple(path for path in files_below(folder) if is_within(os.path.realpath(path), own))


def files_below(folder: str, *, hidden: bool = False) -> Iterator[str]:
    """The regular files below a folder, in a stable order. Linked folders and vendored code are not entered."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in VENDORED and (hidden or name[0] != "."))
        for name in sorted(names):
            path = os.path.join(parent, name)
            if (hidden or name[0] != ".") and os.path.isfile(path) and path == _printable(path):
                yield path


def passed_over(roots: Iterable[Root]) -> list[Problem]:
    """The skills that lie under `roots` and are not loaded, because they are inside a skill or a dot-folder."""
    loaded: set[str] = set()
    unsearched: dict[str, str] = {}
    for walk in map(Walk, roots):
        for found in walk:
            loaded.update((found.real, *map(os.path.realpath, found.companions)))
            if os.path.basename(found.path).lower() in MAIN_NAMES and found.path != walk.path:
                unsearched[os.path.dirname(found.path)] = "the skill"
        unsearched |= {folder: "the dot-folder" for folder in walk.dot_names if not os.path.islink(folder)}
    return [
        Problem(path, f"it lies inside {place} {folder}; name its folder as a source to load it")
        for folder, place in unsearched.items()
        for path in files_below(folder, hidden=True)
        if os.path.basename(path).lower() == SKILL_NAME
        and os.path.realpath(path) not in loaded
        and (place != "the skill" or os.path.dirname(path) != folder)
    ]


def _main_file(names: list[str]) -> str | None:
    """The file that makes a folder one capability. A manifest comes before the SKILL.md that it includes."""
    skill = None
    for name in names:
        lower = name.lower()
        if lower in MANIFEST_NAMES:
            return name
        if lower == SKILL_NAME and (skill is None or name == "SKILL.md"):
            skill = name
    return skill


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _printable(name: str) -> str:
    return name.encode("utf-8", "replace").decode()
