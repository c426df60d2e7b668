"""A limit on the time that a caller's own function may run."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Overdue(BaseException):
    """The time is up. Like KeyboardInterrupt, it passes through ``except Exception``."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `Overdue` in this thread if the block runs longer. Catch it outside the block.

    Unlike a signal, this works in any thread and on any system. A call into compiled code is not
    cut short: the exception comes when it returns.
    """
    thread, unfinished = threading.get_ident(), threading.Lock()

    def interrupt() -> None:
        if unfinished.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(Overdue)
            )

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        yield
    finally:
        # Whoever takes the lock first decides, and the join keeps a late exception in the block.
        unfinished.acquire(blocking=False)
        timer.cancel()
        timer.join()
