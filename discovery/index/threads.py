"""Keeps numpy's matrix products on the calling thread."""

import threading
from functools import cache
from typing import Any


@cache
def _libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(internal_api=["openblas", "mkl"]).lib_controllers)


class _OneThread:
    """Ours are small. On a busy machine, waiting for a second thread makes them a hundred times slower.

    The setting belongs to the process, so the last thread to leave puts it back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                pooled = (library for library in _libraries() if library.threading_layer != "openmp")
                self._before = [(library, library.get_num_threads()) for library in pooled]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            for library, count in self._before if not self._inside else ():
                library.set_num_threads(count)


one_thread = _OneThread()
