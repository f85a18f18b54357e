"""Refreshes an index when its source files change."""

import atexit
import logging
import threading
import time
from typing import Self

import watchfiles

from discovery.index.live import LiveIndex
from discovery.sources.scan import watched

_QUIET_MILLISECONDS = 100
_RESCAN_SECONDS = 10
"""Events can't announce a source folder that did not exist, so now and then the sources are scanned anyway."""
_RESCAN_SHARE = 0.01

_log = logging.getLogger(__name__)


class Watcher:
    """A thread that runs from when it is made until `stop`."""

    def __init__(self, index: LiveIndex) -> None:
        self._index = index
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="discovery-watcher", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def stop(self) -> None:
        """End the thread, once any refresh that is under way has finished."""
        atexit.unregister(self.stop)
        self._stop.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow()
            except Exception as error:  # A folder may be gone for a moment, as during a checkout.
                _log.warning("The index keeps its last version: %s", error)
                self._stop.wait(1)

    def _follow(self) -> None:
        """Refresh on each change, and return when there are other paths to watch."""
        paths = watched(self._index.sources)
        changes = watchfiles.watch(
            *paths,
            watch_filter=None,
            step=_QUIET_MILLISECONDS,
            stop_event=self._stop,
            rust_timeout=_QUIET_MILLISECONDS * 2,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        due = 0.0  # The first scan catches what changed before the watch began.
        for changed in changes:
            started = time.monotonic()
            if started >= due or any(not path.startswith(str(self._index.folder)) for _, path in changed):
                self._index.refresh()
                if watched(self._index.sources) != paths:
                    return
                due = time.monotonic() + max(_RESCAN_SECONDS, (time.monotonic() - started) / _RESCAN_SHARE)
