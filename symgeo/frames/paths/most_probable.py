"""`MostProbablePath`: the paths of least energy from the mean of a law."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from symgeo._core import Array, Shape, chunks, precision, stored_in
from symgeo._solvers import Outcome, require_found
from symgeo.errors import SymgeoError, require
from symgeo.frames.bundle import Development
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths import continuation
from symgeo.frames.paths.extremals import Extremals

TIMES = np.linspace(0, 1, 65)


class Law(Protocol):
    """An anisotropic normal distribution, as its paths see it."""

    _law: Diffusion
    _frame: Array


@stored_in("symgeo.frames")
class MostProbablePath:
    """What `AnisotropicNormal.most_probable_path` returns. Batch axes lead, as those of y do.

    ``points``, ``frames`` and ``driving`` are taken at 65 equal ``times``, when first asked for.

    .. attribute:: energy

       The least ∫|u⁻¹x′|²dt, which takes the place of the squared Mahalanobis distance.
    """

    def __init__(self, normal: Law, targets: Array, batch: Shape) -> None:
        law, count = normal._law, targets.shape[1]
        if law.ambient.dim > continuation.MAX_DIM:
            raise SymgeoError(
                f"M has dimension {law.ambient.dim}, past the limit of {continuation.MAX_DIM} "
                "for paths"
            )
        require(law.reaches(targets), batch, "y lies in another component than the mean")
        solver = Extremals(law)
        with np.errstate(all="ignore"):
            found, outcome = continuation.find_least(solver, targets, 1e-10)
        least, solved = (
            continuation.least_energies(solver, found, count),
            np.zeros(count, dtype=bool),
        )
        self._paths = []
        for paths in found:
            # A negative determinant marks a saddle, so a better path must have been missed.
            minimum = np.linalg.slogdet(paths.inverse)[0] > 0
            best = paths[(solver.energy(paths) == least[paths.owner]) & minimum]
            solved[best.owner] = True
            self._paths += [best] * bool(len(best))
        outcome[(outcome == Outcome.FOUND) & ~(solved & np.isfinite(least))] = Outcome.UNKNOWN
        reasons = {
            Outcome.TIED: "the most probable path to y is not unique",
            Outcome.UNKNOWN: "the solver for the most probable path to y did not converge: y is on "
            "the cut locus, behind a boundary, or too many standard deviations away",
        }
        require_found(outcome, batch, reasons, "y")
        self._normal, self._batch, self.times = normal, batch, TIMES.copy()
        self.energy: Any = precision.as_result(least.reshape(batch))

    def __repr__(self) -> str:
        return f"<MostProbablePath with energy {self.energy}>"

    def _trace(self, times: Array) -> tuple[Development, Array]:
        law, batch, count = self._normal._law, self._batch, np.size(self.energy)
        ambient, solver = law.ambient, Extremals(law)
        given = law.frame @ self._normal._frame.T  # The caller's frame, in the principal axes.
        x, driving = (
            np.empty((len(times), len(law.x), count)),
            np.empty((count, len(times), solver.dim)),
        )
        frames = np.empty((len(times), solver.dim, *x.shape[1:]))
        for paths in self._paths:
            for block in chunks(len(paths), len(times) * solver.pace.stop):
                points, axes, moved = solver.place(part := paths[block], times, 4 * paths.steps)
                x[..., part.owner] = points.swapaxes(0, 1)
                frames[..., part.owner] = np.einsum("ab,aitn->tbin", given, axes)
                driving[part.owner] = moved.T @ np.linalg.solve(given, law.root).T
        path = Development(ambient.publish(x, batch), ambient.publish_frames(frames, batch))
        return path, driving.reshape(*batch, *driving.shape[1:])

    def at(self, times: Any) -> Development:
        """Return the points and frames at a list of times from 0 to 1."""
        times = precision.read(times, "times")
        if times.ndim != 1 or times.dtype != float or not len(times):
            raise SymgeoError(f"times must be a list of real numbers, not of shape {times.shape}")
        require((times >= 0) & (times <= 1), times.shape, "times must lie between 0 and 1")
        return self._trace(times)[0]

    @cached_property
    def _traced(self) -> tuple[Development, Array]:
        return self._trace(TIMES)

    @property
    def points(self) -> Array:
        """The points, of shape (..., 65, *M.shape)."""
        return self._traced[0].points

    @property
    def frames(self) -> Array:
        """The law's frame, carried along, of shape (..., 65, *M.shape, dim)."""
        return self._traced[0].frames

    @property
    def driving(self) -> Array:
        """The anti-development, of shape (..., 65, dim). Its length is the root of the energy."""
        return self._traced[1]
