"""Opens the engine for the hook. Whatever would take long is left to a process in the background."""

import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import xxhash

from discovery.config import load_config
from discovery.engine import Engine
from discovery.errors import DiscoveryError
from discovery.folders import cache_dir
from discovery.index.live import Prepare
from discovery.integrations.files import remove_if_older, write_whole
from discovery.integrations.hook.options import Options, Stage

FIRST_BUILD_SECONDS = 1.5
"""The longest that an event waits for a catalog that has never been indexed."""
_REOPEN_SECONDS = 6.0  # Checking a very large catalog for changes takes seconds. The host gives up after ten.
_RETRY_SECONDS = 600  # A build that is slow, or fails for want of a network, is not started again on every prompt.


def open_engine(options: Options) -> Engine:
    """The engine as far as it is built: lexical if need be. Raises `DiscoveryError` rather than wait."""
    opened: Future[Engine] = Future()
    threading.Thread(target=_settle, args=(opened, lambda: _open(options)), daemon=True).start()
    try:
        engine = opened.result(_REOPEN_SECONDS if _marker(options, "built").exists() else FIRST_BUILD_SECONDS)
    except TimeoutError:
        prepare_in_background(options, "main")
        raise DiscoveryError("The index is still being built, so this event got no answer.") from None
    return engine.view(deny=options.deny) if options.deny else engine


def prepare_in_background(options: Options, stage: Stage) -> None:
    """Start `prepare` in a process that outlives the hook, unless one was started lately."""
    marker = _marker(options, stage)
    with suppress(OSError):
        remove_if_older(marker, _RETRY_SECONDS)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch(exist_ok=False)
        command = [sys.executable, "-P", "-m", "discovery", "hook", "--prepare", stage, *options.arguments()]
        quiet = subprocess.DEVNULL  # The host waits until the hook's pipes close.
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def prepare(options: Options) -> None:
    """Index the catalog, then export a model and embed the catalog with it."""
    engine = _open(options)
    write_whole(_marker(options, "built"), b"")
    if options.prepare == "multilingual":
        engine.prepare()
    else:
        _open(options, "now")
        _marker(options, "main").unlink(missing_ok=True)


def _open(options: Options, embed: Prepare = "never") -> Engine:
    config = load_config(options.config, options.sources)
    if options.mcp_config:
        from discovery.integrations.mcp.config import read_servers
        from discovery.integrations.mcp.listings import saved_listings

        config = replace(config, sources=(*config.sources, *saved_listings(read_servers(options.mcp_config))))
    return Engine.from_config(config, index_dir=options.index_dir, prepare=embed)


def _marker(options: Options, name: str) -> Path:
    catalog = ascii([str(Path.cwd()), *options.arguments()])
    return cache_dir() / "sessions" / f"{xxhash.xxh3_64_hexdigest(catalog.encode())}.{name}"


def _settle(future: Future[Engine], work: Callable[[], Engine]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
