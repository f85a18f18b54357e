"""Work that goes on in a thread while queries are answered."""

import atexit
import contextlib
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator

_THREAD = "discovery-background"
_RETRY_SECONDS = 300
_LOWEST_PRIORITY = 19

_log = logging.getLogger(__name__)


class Background:
    """Runs the latest job that it was given. After a failure it rests for a few minutes."""

    def __init__(self, subject: str, *, yields: bool, delay: float = 0) -> None:
        """A job that `yields` gets the processor only when nothing else wants it. It starts after `delay` seconds."""
        self._subject = subject
        self._yields = yields
        self._delay = delay
        self._lock = threading.Lock()
        self._job: Callable[[], object] | None = None
        self._retry_at = 0.0
        self.working = False

    def run(self, job: Callable[[], object]) -> None:
        """Return at once."""
        with self._lock:
            if time.monotonic() >= self._retry_at:
                self._job = job
                if not self.working:
                    self.working = True
                    threading.Thread(target=self._work, name=_THREAD, daemon=True).start()

    def _work(self) -> None:
        if self._yields and sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _LOWEST_PRIORITY)
        time.sleep(self._delay)
        while True:
            with self._lock:
                job, self._job = self._job, None
                if job is None or time.monotonic() < self._retry_at:
                    self.working = False
                    return
            try:
                job()
            except Exception as error:
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                if threading.main_thread().is_alive():
                    _log.warning("Ranking goes on without %s: %s", self._subject, error)


@contextlib.contextmanager
def native_work() -> Iterator[None]:
    """Keep the interpreter from ending under a thread that is in native code, which would abort it."""
    done = threading.Event()
    atexit.register(done.wait)
    try:
        if threading.current_thread().name == _THREAD and not threading.main_thread().is_alive():
            raise InterruptedError("The interpreter is ending.")
        yield
    finally:
        done.set()
        atexit.unregister(done.wait)
