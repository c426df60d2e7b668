"""`MostProbablePath`: the paths of least energy from the mean of a distribution."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np

from symgeo._core import Array, Numbers, Real, Shape, chunks, precision, stored_in
from symgeo._solvers import Outcome, require_found
from symgeo.errors import SymgeoError, require
from symgeo.frames.bundle import Development
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths import continuation
from symgeo.frames.paths.extremals import Extremals

TIMES = np.linspace(0, 1, 65)


class Normal(Protocol):
    """An anisotropic normal distribution, as its paths see it."""

    _process: Diffusion
    _frame: Array


@stored_in("symgeo.frames")
class MostProbablePath:
    """The paths of least energy from the mean of an anisotropic normal distribution to points y.

    `AnisotropicNormal.most_probable_path` returns it. Batch axes lead, as those of y do. The
    properties `points`, `frames` and `driving` are traced when they are first asked for.

    Attributes
    ----------
    energy : float or ndarray, shape (...)
        The least ∫|u⁻¹x′|²dt, which takes the place of the squared Mahalanobis distance.
    times : ndarray, shape (65,)
        The equally spaced times from 0 to 1 at which the paths are traced.
    """

    def __init__(self, normal: Normal, targets: Array, batch: Shape) -> None:
        process, count = normal._process, targets.shape[1]
        continuation.require_dimension(process.scaled.dim, "paths")
        reason = "y lies in another component than the mean"
        require(process.reaches(targets), batch, reason, argument="y")
        solver = Extremals(process)
        with np.errstate(all="ignore"):
            found, outcome = continuation.find_least(solver, targets, 1e-10)
        least = continuation.least_energies(solver, found, count)
        solved = np.zeros(count, dtype=bool)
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
        self.energy: Real = precision.as_result(least.reshape(batch))

    def __repr__(self) -> str:
        return f"<MostProbablePath with energy {self.energy}>"

    def _trace(self, times: Array) -> tuple[Development, Array]:
        process, batch, count = self._normal._process, self._batch, np.size(self.energy)
        scaled, solver = process.scaled, Extremals(process)
        given = process.frame @ self._normal._frame.T  # The caller's frame, in the principal axes.
        x = np.empty((len(times), len(process.x), count))
        driving = np.empty((count, len(times), solver.dim))
        frames = np.empty((len(times), solver.dim, *x.shape[1:]))
        for paths in self._paths:
            for block in chunks(len(paths), len(times) * solver.control.stop):
                points, axes, moved = solver.place(part := paths[block], times, 4 * paths.steps)
                x[..., part.owner] = points.swapaxes(0, 1)
                frames[..., part.owner] = np.einsum("ab,aitn->tbin", given, axes)
                driving[part.owner] = moved.T @ np.linalg.solve(given, process.root).T
        path = Development(scaled.write(x, batch), scaled.write_frames(frames, batch))
        return path, driving.reshape(*batch, *driving.shape[1:])

    def at(self, times: Numbers) -> Development:
        """Return the points and frames of the paths at given times.

        Parameters
        ----------
        times : array_like, shape (k,)
            Times from 0, at the mean, to 1, at y.

        Returns
        -------
        Development
            Points of shape (..., k, *M.shape), and frames of shape (..., k, *M.shape, dim).

        Raises
        ------
        SymgeoError
            If the times are not a list of numbers from 0 to 1.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> normal = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], np.eye(3, 2))
        >>> normal.most_probable_path([1, 0, 0]).at([0.5]).points.round(4) + 0
        array([[0.7071, 0.    , 0.7071]])
        """
        times = precision.read(times, "times")
        if times.ndim != 1 or times.dtype != float or not len(times):
            reason = f"times must be a list of real numbers, not of shape {times.shape}"
            raise SymgeoError(reason, argument="times")
        reason = "times must lie between 0 and 1"
        require((times >= 0) & (times <= 1), times.shape, reason, argument="times")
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
        """The distribution's frame, carried along, of shape (..., 65, *M.shape, dim)."""
        return self._traced[0].frames

    @property
    def driving(self) -> Array:
        """The anti-development, of shape (..., 65, dim). Its length is the root of the energy."""
        return self._traced[1]
