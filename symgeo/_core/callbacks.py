"""`Rowwise`: a caller's loss, likelihood, prior or penalty, on batches of points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symgeo._core.naming import stored_in
from symgeo._core.precision import Array
from symgeo.errors import SymgeoError

PROBES = 7
"""The rows on which a function is called both ways, to see whether it takes whole arrays."""


@stored_in("symgeo.storage")
class Rowwise:
    """Calls a function on whole arrays if it is seen to treat their rows apart, or else row by row.

    Call it with arrays of shape (..., entries), which broadcast. It returns floats of shape (...).

    Parameters
    ----------
    function : callable
        Takes one point for each of those arrays, and returns a real number.
    name : str
        The argument that it was given as, for messages.
    write : callable
        Turns real rows, of shape (rows, entries), into a batch of points as the caller writes them.
    """

    def __init__(
        self, function: Callable[..., Any], name: str, write: Callable[[Array], Array]
    ) -> None:
        self.function, self.name, self.write = function, name, write
        self.whole: bool | None = None
        """Whether it takes whole arrays. That is decided on rows at which its values differ."""

    def _call(self, *points: Array) -> Any:
        return self.function(*map(np.array, points))  # It may write to its arguments.

    def tried(self, rows: Array) -> Rowwise:
        """Return a function of two points, once it has given numbers for some of these."""
        if np.isnan(self(rows[1:16], rows[:15][: len(rows) - 1])).any():
            raise SymgeoError(
                f"{self.name} returned NaN for two ordinary arguments", argument=self.name
            )
        return self

    def underflows(self, rows: Array) -> bool:
        """Say whether numpy underflows inside a function of one point, at any of these."""
        seen = []
        with np.errstate(all="ignore", under="call", call=lambda *event: seen.append(event)):
            self._singly(self.write(rows))
        return bool(seen)

    def _singly(self, *points: Array) -> Array:
        """Call the function on one row at a time."""
        try:
            values = np.array([*map(self._call, *points)])
        except (ValueError, IndexError):  # It may insist on an axis of rows.
            values = np.array([*map(self._call, *(point[:, None] for point in points))])
        if values.size != len(points[0]) or values.dtype.kind not in "biuf":
            raise SymgeoError(
                f"{self.name} must return one real number, not {values[0]!r}", argument=self.name
            )
        return values.reshape(-1).astype(float)

    def _probe(self, points: list[Array]) -> bool:
        """Say whether one call on some rows agrees with a call on each."""
        chosen = np.random.default_rng(0).integers(len(points[0]), size=PROBES)
        probes = [point[chosen] for point in points]
        singly = self._singly(*probes)
        try:
            together = np.asarray(self._call(*probes), dtype=float)
        except (ValueError, TypeError, IndexError):
            together = np.empty(0)
        agrees = together.shape == singly.shape and np.allclose(together, singly, 1e-6, 1e-14, True)
        if not agrees or len(set(singly[np.isfinite(singly)])) > 1:
            self.whole = agrees
        return agrees

    @np.errstate(all="ignore")
    def __call__(self, *rows: Array) -> Array:
        shape = np.broadcast_shapes(*(x.shape for x in rows))
        if 0 in shape:
            return np.zeros(shape[:-1])
        points = [self.write(np.broadcast_to(x, shape).reshape(-1, shape[-1])) for x in rows]
        whole = self._probe(points) if self.whole is None else self.whole
        call = self._call if whole else self._singly
        return np.asarray(call(*points), dtype=float).reshape(shape[:-1])
