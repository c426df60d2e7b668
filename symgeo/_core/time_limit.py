"""A limit on the processor time that a caller's function, or SymPy, may take."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

WAIT = 10
"""Time off the processor counts so many times less, so that a busy machine changes no result."""


class Overdue(BaseException):
    """The time is up. Like KeyboardInterrupt, it passes through ``except Exception``."""


class Stopwatch:
    """A call gives the seconds of work since it was made."""

    def __init__(self) -> None:
        self._processor, self._clock = time.process_time(), time.perf_counter()

    def __call__(self) -> float:
        elapsed = time.perf_counter() - self._clock
        # Other threads can make the process's time run faster than the clock.
        return max(min(time.process_time() - self._processor, elapsed), elapsed / WAIT)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `Overdue` in this thread if the block works longer. Catch it outside the block.

    Unlike a signal, this works in any thread and on any system. A call into compiled code is not
    cut short: the exception comes when it returns.
    """
    thread, spent = threading.get_ident(), Stopwatch()
    finished, undecided = threading.Event(), threading.Lock()

    def watch() -> None:
        while (left := seconds - spent()) > 0:
            if finished.wait(left):
                return
        if undecided.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(Overdue)
            )

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        # Whoever takes the lock first decides, and the join keeps a late exception in the block.
        undecided.acquire(blocking=False)
        finished.set()
        watcher.join()
