"""Digits on demand: FLINT's shared precision, and the steps by which a precision is raised."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import flint

PRECISION_LOCK = threading.RLock()
"""Held by any code that changes a precision which threads share, FLINT's or an mpmath context's."""


@contextmanager
def flint_precision(bits: int) -> Iterator[None]:
    """Work at so many bits in FLINT, whose precision all threads share."""
    with PRECISION_LOCK:
        before, flint.ctx.prec = flint.ctx.prec, bits
        try:
            yield
        finally:
            flint.ctx.prec = before


def extra_digits(most: int) -> Iterator[int]:
    """Yield the digits to add to each attempt at a result: 0, 10, 20, 40, ... up to ``most``."""
    extra = 0
    while extra <= most:
        yield extra
        extra = 2 * extra or 10
