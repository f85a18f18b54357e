"""The index of a set of sources as they change. A query holds one snapshot, so it never sees a mix."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import xxhash

from discovery.capability import CapabilityDescriptor, Problem
from discovery.errors import InputError
from discovery.index.arrays import load_arrays
from discovery.index.background import Background
from discovery.index.bridge import Bridge, Translated
from discovery.index.build import build
from discovery.index.embedder import Embedder, Progress
from discovery.index.encoder import DEFAULT_MODEL, MULTILINGUAL_MODEL, ModelChoice, ModelHandle
from discovery.index.links import Presets
from discovery.index.pruning import prune_index
from discovery.index.snapshot import Snapshot
from discovery.sources.scan import Source, scan

if TYPE_CHECKING:
    from discovery.index.dense import Dense

_MULTILINGUAL_CHARACTERS = 240
"""The multilingual model ranks better on a description's opening, and embeds it in half the time."""

Prepare = Literal["now", "background", "never"]
"""When the model is exported and the catalog embedded. Until then, ranking is lexical."""


@dataclass(frozen=True, slots=True)
class _Contents:
    """The sources, and what has been done to them since."""

    given: tuple[Source, ...]
    added: tuple[Source, ...] = ()
    groups: Mapping[str, tuple[Source, ...]] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()

    def sources(self) -> list[Source]:
        return [*self.added, *self.given, *(source for name in sorted(self.groups) for source in self.groups[name])]


class LiveIndex:
    """Changes are made one at a time, and one that fails leaves the index as it was."""

    def __init__(
        self,
        sources: Sequence[Source],
        folder: Path,
        model: ModelChoice,
        *,
        presets: Presets,
        multilingual: bool,
        prepare: Prepare,
        progress: Progress | None,
    ) -> None:
        if prepare not in get_args(Prepare):
            raise InputError(f"prepare must be one of {', '.join(get_args(Prepare))}, not {prepare!r}.")
        self.folder = folder
        self._presets = presets
        self._prepare = prepare
        self._lock = threading.Lock()
        background = prepare != "never"
        main = ModelHandle(model)
        self.embedder = Embedder(main, progress, Background(main.name, yields=False) if background else None)
        self._second: Embedder | None = None
        self._bridge: Bridge | None = None
        if multilingual and main.name == DEFAULT_MODEL:
            second = ModelHandle(MULTILINGUAL_MODEL)
            thread = Background(second.name, yields=True) if background else None
            self._second = Embedder(second, progress, thread, _MULTILINGUAL_CHARACTERS)
            self._bridge = Bridge(main, second, folder, background=background)
        self.derive = partial(
            LiveIndex, folder=folder, model=model, presets={}, multilingual=multilingual, prepare=prepare, progress=None
        )
        """Makes an index of other sources, with these settings."""
        self._contents = _Contents(tuple(sources))
        self.name = ""
        self.version = 0
        """Rises with each change and each refresh."""
        self.snapshot: Snapshot
        self.problems: list[Problem]
        self._publish(self._contents)

    @property
    def sources(self) -> list[Source]:
        """Every source, in order of precedence."""
        return self._contents.sources()

    def dense(self, snapshot: Snapshot) -> "Dense | None":
        """The main model's vectors, if they are ready."""
        return self.embedder.soon(snapshot)

    def multilingual(self, snapshot: Snapshot) -> "Dense | None":
        """The multilingual model's vectors, if they are ready. The first call sets about preparing them."""
        return self._second.soon(snapshot) if self._second else None

    def translated(self, snapshot: Snapshot) -> Translated | None:
        """The main model's view of the capabilities in other languages, as far as it is ready."""
        return self._bridge.soon(snapshot) if self._bridge else None

    def untranslated(self, snapshot: Snapshot) -> int:
        """How many capabilities `translated` still lacks."""
        done = self.translated(snapshot)
        return int(snapshot.arrays["foreign"].sum()) - (len(done.rows) if done else 0) if self._bridge else 0

    def prepare(self) -> None:
        """Wait until both models have embedded the catalog."""
        for embedder in filter(None, (self.embedder, self._second)):
            embedder.now(self.snapshot)
        if self._bridge:
            self._bridge.now(self.snapshot)

    def refresh(self) -> None:
        """Take in whatever has changed in the sources."""
        with self._lock:
            self._publish(self._contents)

    def add(self, sources: Sequence[Source]) -> None:
        """Add sources ahead of the others, so that their capabilities replace those with the same ids."""
        with self._lock:
            ids = {capability.id for origin in scan(sources).origins for capability in origin.read().capabilities}
            earlier = [source for source in _without(self._contents.added, ids) if source not in sources]
            self._publish(replace(self._contents, added=(*sources, *earlier), removed=self._contents.removed - ids))

    def remove(self, id: str) -> None:
        """Leave a capability out until it is added again."""
        with self._lock:
            added = _without(self._contents.added, {id})
            self._publish(replace(self._contents, added=added, removed=self._contents.removed | {id}))

    def provide(self, name: str, sources: Sequence[Source]) -> None:
        """Replace a named group of sources."""
        with self._lock:
            groups = {**self._contents.groups, name: tuple(sources)}
            self._publish(replace(self._contents, groups={key: group for key, group in groups.items() if group}))

    def _publish(self, contents: _Contents) -> None:
        found = scan(contents.sources())
        first = not self.name
        self.name = self.name or xxhash.xxh3_64_hexdigest(found.identity.encode(errors="replace"))
        # The next process starts from the given sources, so changes made in this one are saved apart.
        unchanged = not (contents.added or contents.groups or contents.removed)
        path = self.folder / f"{self.name}{'' if unchanged else '-changed'}.index"
        if first:
            arrays = load_arrays(path)
            old = Snapshot(path, arrays) if arrays else None
        else:
            old = self.snapshot
        snapshot = build(path, old, found.origins, self._presets, contents.removed)
        if snapshot.entries and self._prepare != "never":
            (self.embedder.now if self._prepare == "now" else self.embedder.soon)(snapshot)
        self._contents, self.snapshot, self.problems = contents, snapshot, [*found.problems, *snapshot.problems]
        self.version += 1
        if snapshot is not old:
            prune_index(self.folder)


def _without(sources: Sequence[Source], ids: set[str]) -> tuple[Source, ...]:
    return tuple(source for source in sources if not (isinstance(source, CapabilityDescriptor) and source.id in ids))
