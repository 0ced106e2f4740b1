"""How a fit uses the machine: threads and the progress bar."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Result = TypeVar("_Result")
_QUIET_SECONDS = 3.0


class Runtime:
    """Runs independent pieces of work, and counts them on a progress bar."""

    def __init__(self, pool: ThreadPoolExecutor | None = None, bar: tqdm | None = None) -> None:
        self._pool, self._bar = pool, bar
        self.stop = np.zeros(1, dtype=bool)  # a long kernel returns once this is set

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call a kernel that watches `stop`.

        Ctrl-C reaches the main thread alone, and only between calls. So that thread just waits.
        """
        if self._pool and threading.current_thread() is threading.main_thread():
            self._pool.submit(kernel, *arguments).result()
        else:
            kernel(*arguments)
        if self.stop[0]:
            raise CancelledError

    def map(self, work: Callable[[Any], _Result], items: Iterable[Any]) -> list[_Result]:
        """Not to be called from within `work`, which would wait for itself."""
        items = list(items)
        return list((self._pool.map if self._pool and len(items) > 1 else map)(work, items))

    def advance(self, steps: int) -> None:
        if self._bar is not None:
            self._bar.update(steps)

    def stage(self, name: str) -> None:
        if self._bar is not None:
            self._bar.set_description(f"ICSL, {name}", refresh=False)
            self.restart(1)

    def restart(self, steps: int) -> None:
        if self._bar is not None:
            # Not `reset`: that would draw the bar at once, however short the fit.
            self._bar.n = self._bar.last_print_n = 0
            self._bar.total = steps


@contextmanager
def running(n_jobs: int, progress: bool, large: bool = False) -> Iterator[Runtime]:
    """`large` says that one kernel may run for seconds."""
    bar = tqdm(
        disable=not (progress and is_watched()),
        delay=_QUIET_SECONDS,
        leave=False,
        miniters=1,
        bar_format="{desc}{percentage:3.0f}%|{bar:20}| {n_fmt}/{total_fmt} [{elapsed}]",
    )
    pool = ThreadPoolExecutor(n_jobs) if n_jobs > 1 or large else None
    # BLAS threads round differently, and gain nothing on matrices this small.
    with bar, _blas().limit(limits=1):
        runtime = Runtime(pool, bar if progress else None)
        try:
            yield runtime
        finally:
            runtime.stop[0] = True
            if pool:
                pool.shutdown(cancel_futures=True)


def is_watched() -> bool:
    """Whether a bar can redraw itself, as in a terminal or a notebook and not in a log file."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
