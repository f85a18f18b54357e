"""The front door. It wires the stages together, and has no logic of its own."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from discovery.capability import CapabilityDescriptor, Hit, Problem
from discovery.config import Config, load_config, refreshed
from discovery.context.conversation import Conversation
from discovery.context.definitions import define
from discovery.context.loading import load_text
from discovery.context.names import find, find_tool
from discovery.context.packing import pack
from discovery.context.result import Result
from discovery.context.tokens import TokenCounter, count_tokens
from discovery.folders import cache_dir
from discovery.index.catalog import Catalog, CatalogView
from discovery.index.embedder import Progress
from discovery.index.encoder import ModelChoice
from discovery.index.live import LiveIndex, Prepare
from discovery.ranking.ranker import Ranker
from discovery.ranking.request import History
from discovery.ranking.usage import UsageStore, usage_path
from discovery.skills.availability import Environment, Scope
from discovery.sources.roots import StrPath
from discovery.sources.scan import Source, builtin_sources, listed
from discovery.tiers import Tiers

if TYPE_CHECKING:
    from discovery.index.watcher import Watcher
    from discovery.integrations.meta_tools import Reply
    from discovery.skills.registry import SkillRegistry

Sources = Source | Iterable[Source]


class Engine:
    """Finds the capabilities that a request needs. One engine can be shared between threads."""

    def __init__(
        self,
        index: LiveIndex,
        config: Config,
        scope: Callable[[], Scope],
        usage: UsageStore,
        count_tokens: TokenCounter,
        *,
        is_view: bool = False,
    ) -> None:
        self.config = config
        self.count_tokens = count_tokens
        self.ranker = Ranker(index, CatalogView(index, lambda: scope().admits), usage)
        self._index = index
        self._scope = scope
        self._listed = CatalogView(index, lambda: scope().lists)
        self._is_view = is_view

    @classmethod
    def from_sources(
        cls,
        sources: Sources,
        index_dir: StrPath | None = None,
        model: ModelChoice = None,
        *,
        count_tokens: TokenCounter = count_tokens,
        prepare: Prepare = "now",
        progress: Progress | None = None,
    ) -> Engine:
        """Index folders, files, descriptors, tool definitions and functions. On a collision the earlier wins.

        Args:
            sources: What to index.
            index_dir: Where the index is kept; by default the user's cache folder.
            model: A sentence-transformers model's hub name or folder, or an `Encoder`.
            count_tokens: What the budget is measured with; by default `o200k_base`.
            prepare: When to export the model and embed the catalog. With "background" or "never",
                saved vectors are used where they exist, and ranking is lexical until they do.
            progress: Told how the export and the embedding are getting on.
        """
        config = Config(sources=tuple(listed(sources)))
        return cls.from_config(
            config, index_dir=index_dir, model=model, count_tokens=count_tokens, prepare=prepare, progress=progress
        )

    @classmethod
    def from_config(
        cls,
        path: StrPath | Config | None = None,
        *,
        index_dir: StrPath | None = None,
        model: ModelChoice = None,
        builtin: Sources = (),
        count_tokens: TokenCounter = count_tokens,
        prepare: Prepare = "now",
        progress: Progress | None = None,
    ) -> Engine:
        """Open a `discovery.yaml`, or with none the usual skill folders. The user's skills override `builtin`."""
        config = path if isinstance(path, Config) else load_config(path)
        named = index_dir or config.index_dir
        folder = Path(named).expanduser().resolve() if named else None
        index = LiveIndex(
            (*config.sources, *builtin_sources(listed(builtin))),
            folder or cache_dir().absolute() / "index",
            config.model if model is None else model,
            presets=config.presets,
            multilingual=config.multilingual,
            prepare=prepare,
            progress=progress,
        )
        scope_at = functools.lru_cache(1)(
            lambda version: Scope.from_config(refreshed(config) if version > 1 else config)
        )
        return cls(index, config, lambda: scope_at(index.version), UsageStore(usage_path(folder)), count_tokens)

    def search(
        self,
        query: str,
        k: int = 10,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
    ) -> list[Hit]:
        """The `k` best hits, prerequisites included. It never abstains."""
        return list(self.ranker.rank(query, k, history, kind, category).hits)

    def discover(
        self,
        query: str,
        budget: int | None = None,
        history: History | None = None,
        kind: str | None = None,
        category: str | None = None,
        *,
        native: str | None = None,
        **tiers: Any,
    ) -> Result:
        """What this turn needs, within `budget` tokens: 3,000, unless the config says otherwise.

        `native` names a provider that gets tools as definitions: they are counted, and left out of the text.
        Other keywords are fields of `Tiers`.
        """
        limits = self._tiers(budget, tiers)
        return pack(self.ranker.rank(query, 0, history, kind, category), limits, self.count_tokens, native=native)

    async def asearch(self, query: str, *arguments: Any, **options: Any) -> list[Hit]:
        """`search`, off the event loop."""
        import asyncio

        return await asyncio.to_thread(self.search, query, *arguments, **options)

    async def adiscover(self, query: str, *arguments: Any, **options: Any) -> Result:
        """`discover`, off the event loop."""
        import asyncio

        return await asyncio.to_thread(self.discover, query, *arguments, **options)

    def conversation(
        self,
        state: str | Mapping[str, Any] | None = None,
        *,
        budget: int | None = None,
        native: str | None = None,
        **tiers: Any,
    ) -> Conversation:
        """A series of turns in which nothing is sent twice. `state` resumes one."""
        return Conversation(self.ranker, self._tiers(budget, tiers), self.count_tokens, state=state, native=native)

    def load(self, name: str, section: str | None = None, file: str | None = None) -> str:
        """The whole body or schema of an id or name, or one section or bundled file of a skill."""
        return load_text(self.catalog, name, section, file)

    def resolve(self, name: str) -> CapabilityDescriptor:
        """The tool behind a name that was exported to a provider."""
        catalog = self.catalog
        return catalog[find_tool(catalog, name)]

    def meta_tools(self, provider: str) -> list[dict[str, Any]]:
        """The definitions of `discover_capabilities` and `load_capability`, in a provider's format."""
        from discovery.integrations import meta_tools

        return meta_tools.definitions(provider)

    def skill_tool(self, provider: str) -> dict[str, Any] | None:
        """The single `skill` tool in a provider's format, if there are skills. `skills.call_skill_tool` answers it."""
        tool = self.skills.skill_tool()
        return define(tool, tool.name, provider) if tool else None

    def call_meta_tool(
        self, name: str, arguments: Mapping[str, Any] | str | None, chat: Conversation | None = None
    ) -> Reply:
        """Answer a model's call, within `chat` if given. Bad arguments come back as an error that it can act on."""
        from discovery.integrations import meta_tools

        return meta_tools.call(self, name, arguments, chat)

    async def acall_meta_tool(self, name: str, *arguments: Any, **options: Any) -> Reply:
        """`call_meta_tool`, off the event loop."""
        from discovery.integrations import meta_tools

        return await meta_tools.acall(self, name, *arguments, **options)

    def record(self, query: str, id: str) -> None:
        """Store that a capability served a request, so that it ranks higher for similar ones."""
        self.ranker.record(query, find(self.catalog, id))

    def forget(self, id: str | None = None) -> int:
        """Erase this view's usage records, or those of one capability. Returns how many there were."""
        return self.ranker.forget(id)

    def view(
        self,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        environment: Environment | Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> Engine:
        """The same calls for one agent or tenant, over the shared index. A view never sees more than its parent.

        Its usage records are kept under `namespace`. Without one, they belong to this very combination of arguments.
        """
        allow, deny = (names if isinstance(names, str | None) else sorted(names, key=str) for names in (allow, deny))
        environment = dict(environment) if isinstance(environment, Mapping) else environment

        def scope() -> Scope:
            return self.scope.narrow(allow, deny, environment)

        variables = scope().environment.variables
        usage = self.ranker.usage.within(namespace, allow, deny, environment and dict(variables))
        return Engine(self._index, self.config, scope, usage, self.count_tokens, is_view=True)

    def derive(self, sources: Sources) -> Engine:
        """A separate engine over other sources, with this one's model, settings, lists and usage records."""
        index = self._index.derive(tuple(listed(sources)))
        return Engine(index, self.config, self._scope, self.ranker.usage, self.count_tokens, is_view=self._is_view)

    def add(self, sources: Sources) -> None:
        """Add to the shared index. A capability replaces the one with its id."""
        self._index.add(tuple(listed(sources)))

    def remove(self, id: str) -> None:
        """Take a capability out of the shared index until it is added again. No file is changed."""
        self._index.remove(self.capabilities.resolve(id))

    def provide(self, name: str, sources: Sources) -> None:
        """Replace a named group of sources in one step, such as the tools of one MCP server."""
        self._index.provide(name, tuple(listed(sources)))

    def refresh(self) -> None:
        """Take in changed files and switches, and check each skill's requirements again."""
        self._index.refresh()

    def watch(self) -> Watcher:
        """Refresh whenever a source file changes, until `.stop()` or the end of a `with` block."""
        from discovery.index.watcher import Watcher

        return Watcher(self._index)

    def prepare(self) -> None:
        """Do now all that later turns need, the model for other languages included."""
        self._index.prepare()

    @property
    def ready(self) -> bool:
        """False while ranking is lexical, because the model or the vectors are not there yet."""
        snapshot = self._index.snapshot
        return not snapshot.entries or self._index.dense(snapshot) is not None

    @property
    def untranslated(self) -> int:
        """How many capabilities in other languages are still waiting for `prepare`."""
        return self._index.untranslated(self._index.snapshot)

    @property
    def scope(self) -> Scope:
        """This view's lists and environment."""
        return self._scope()

    @property
    def skills(self) -> SkillRegistry:
        """This view's skills as they are now, with their slash commands and prompt blocks."""
        from discovery.skills.registry import SkillRegistry

        capabilities = self.capabilities
        return capabilities.memo("skills", lambda: SkillRegistry.of(capabilities, self.scope, self._index.version))

    @property
    def catalog(self) -> Catalog:
        """What the model may see, by id."""
        return self.ranker.catalog

    @property
    def capabilities(self) -> Catalog:
        """Every capability on this view's lists, by id, unavailable ones included."""
        return self._listed.current()

    @property
    def problems(self) -> list[Problem]:
        """What was skipped, repaired or shadowed, each with its path and cause. A view has only its own files'."""
        capabilities = self.capabilities
        if self._is_view:
            paths = {entry.path for entry in capabilities.entries}
            return [
                problem for problem in self._index.problems if problem.path in paths and problem.action == "repaired"
            ]
        unknown = [pin for pin in self.config.tiers.pins if not capabilities.named(pin)]
        pins = [Problem(str(self.config.path or "pins"), f"the pin {pin!r} matches no capability") for pin in unknown]
        return [*self._index.problems, *pins]

    def diagnostics(self) -> dict[str, Any]:
        """Counts and settings, as plain data."""
        return {
            **self.capabilities.summary(),
            "available": len(self.catalog),
            "problems": len(self.problems),
            "model": self._index.embedder.handle.name,
            "ready": self.ready,
            "index_dir": str(self._index.folder),
            "usage_file": str(self.ranker.usage.path),
        }

    def _tiers(self, budget: int | None, fields: Mapping[str, Any]) -> Tiers:
        changes = fields if budget is None else {**fields, "budget": budget}
        return dataclasses.replace(self.config.tiers, **changes) if changes else self.config.tiers


def discover(query: str, *arguments: Any, **options: Any) -> Result:
    """`Engine.discover`, on one shared `Engine.from_config()`."""
    return _shared_engine().discover(query, *arguments, **options)


@functools.cache
def _shared_engine() -> Engine:
    return Engine.from_config()
