"""Paths of stationary energy, by multiple shooting on Grong and Sommer's reduced equations.

With the velocity v = Σp in a parallel frame f, and χ a skew matrix,

    p′ₖ = ½Σχᵢⱼ⟨R(v, fₖ)fⱼ, fᵢ⟩,    χ′ = pvᵀ − vpᵀ,    x(1) = y,    χ(1) = 0.

The solver holds the control q, the driving path's velocity times the largest σ, in place of p. The
point and frame follow the control stably, but errors in (q, χ) grow like exp|q|. So those alone
start afresh in each of several segments, and Newton's method closes the jumps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from symgeo._core import Array, stored_in
from symgeo._solvers import runge_kutta
from symgeo.frames.diffusion import Diffusion
from symgeo.manifolds import indices

DIFFERENCE = 1e-6
"""The step of the forward differences that give the Jacobian. They are further items of the batch,
and the exact variational equations would need the derivative of the curvature."""


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class Paths:
    """A batch of paths with one number of segments, each integrated in ``steps`` steps."""

    owner: Array
    """The index of each path's target."""
    momenta: Array
    """The control and then χ's scaled upper triangle, of shape (paths, segments, unknowns)."""
    steps: int
    inverse: Array
    """The inverse of the shooting Jacobian, of shape (paths, size, size)."""

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, items: Array | slice) -> Paths:
        return Paths(self.owner[items], self.momenta[items], self.steps, self.inverse[items])

    def corrected(self, residual: Array) -> tuple[Paths, Array]:
        """Return the paths after a Newton step, and the sizes of the steps."""
        change = (self.inverse @ residual[..., None]).reshape(self.momenta.shape)
        return replace(self, momenta=self.momenta - change), abs(change).max(axis=(1, 2))


class Extremals:
    """The equations of one distribution. A state lists the motion's, the driving path, q and χ."""

    def __init__(self, process: Diffusion) -> None:
        self.process, self.motion, self.dim = process, process.motion, len(process.root)
        self.shape, self.whiten = process.root / process.spread, process.inverse * process.spread
        self.upper = i, j = np.triu_indices(self.dim, 1)
        # So scaled, χ stays of the size of q² however unequal the axes are.
        sigma = np.linalg.norm(self.shape, axis=1)
        self.scales = np.maximum(sigma[i] / sigma[j], sigma[j] / sigma[i])
        self.moving = len(self.motion.origin)
        self.control = slice(self.moving + self.dim, self.moving + 2 * self.dim)

    def energy(self, paths: Paths) -> Array:
        """Return ∫|u⁻¹x′|², which is constant along a segment."""
        return indices.norm2((paths.momenta[..., : self.dim] / self.process.spread).T).mean(axis=0)

    def straight(self, velocities: Array, segments: int) -> Array:
        """Return the momenta of geodesics, (dim, paths), as they would be in a flat space."""
        control, (i, j) = self.whiten @ velocities, self.upper
        p = self.whiten.T @ control
        chi = (p[j] * velocities[i] - p[i] * velocities[j]).T / self.scales
        left = np.linspace(1, 0, segments, endpoint=False)[:, None]
        return np.concatenate([np.repeat(control.T[:, None], segments, 1), left * chi[:, None]], 2)

    def _field(self, state: Array) -> Array:
        control = state[self.control]
        chi = state[self.control.stop :].reshape(self.dim, self.dim, -1)
        v = self.shape @ control
        slope, force = self.motion.field(state[: self.moving], v, chi)
        torque = (self.whiten.T @ control)[:, None] * v
        torque = (torque - torque.swapaxes(0, 1)).reshape(self.dim**2, -1)
        return np.concatenate([slope, control, self.shape.T @ force, torque])

    def _start(self, count: int) -> Array:
        rest = np.zeros((self.dim * (self.dim + 2), count))
        return np.concatenate([self.motion.start(count), rest])

    def _advance(self, state: Array, time: Array | float, steps: int) -> Array:
        flat = state.reshape(len(state), -1)
        return runge_kutta(self._field, flat, time, steps, order=8).reshape(state.shape)

    def _launch(self, state: Array, momenta: Array) -> Array:
        """Return states, (size, ...), with their momenta replaced by those given."""
        (i, j), chi = self.upper, np.zeros((self.dim, self.dim, *state.shape[1:]))
        chi[i, j] = (momenta[self.dim :].T * self.scales).T
        chi = (chi - chi.swapaxes(0, 1)).reshape(self.dim**2, *state.shape[1:])
        return np.concatenate([state[: self.control.start], momenta[: self.dim], chi])

    def _momenta(self, state: Array) -> Array:
        i, j = self.upper
        chi = (state[self.control.stop + i * self.dim + j].T / self.scales).T
        return np.concatenate([state[self.control], chi])

    def shoot(
        self, momenta: Array, targets: Array, steps: int, jacobian: bool = False
    ) -> tuple[Array, Array, Array]:
        """Return the jumps and misses, their Jacobians if ``jacobian``, and the distances left.

        In a flat space the Jacobian has determinant one.
        """
        count, segments, width = momenta.shape
        state = self._start(count)[:, None]
        ends = np.zeros((segments, width, 1 + jacobian * segments * width, count))
        for k, given in enumerate(momenta.transpose(1, 2, 0)):
            # Copy 0 is the path itself. A segment adds a displaced copy for each of its unknowns.
            state = np.hstack([state, np.repeat(state[:, :1], jacobian * width, axis=1)])
            launched = np.repeat(given[:, None], state.shape[1], axis=1)
            if jacobian:
                launched[:, -width:] += DIFFERENCE * np.eye(width)[..., None]
            state = self._advance(self._launch(state, launched), 1 / segments, steps)
            reached = self._momenta(state)
            ends[k] = reached[:, :1]
            ends[k, :, : state.shape[1]] = reached
            if k:
                ends[k - 1] -= given[:, None]
                ends[k - 1, :, : state.shape[1]] -= launched - given[:, None]
        x, frames = self.motion.place(state[: self.moving].reshape(self.moving, -1))
        chords = x - np.tile(targets, state.shape[1])
        misses = self.whiten @ indices.components(frames, chords)
        ends[-1, : self.dim] = misses.reshape(self.dim, -1, count)
        ends = ends.reshape(segments * width, -1, count).transpose(2, 0, 1)
        distances = indices.lengths(chords[:, :count])
        return ends[..., 0], (ends[..., 1:] - ends[..., :1]) / DIFFERENCE, distances

    def newton(self, paths: Paths, targets: Array) -> tuple[Paths, Array, Array]:
        """Take a Newton step. Return the paths, the steps' sizes, and the distances left before."""
        residual, jacobian, left = self.shoot(paths.momenta, targets, paths.steps, jacobian=True)
        broken = ~np.isfinite(np.linalg.slogdet(jacobian)[1])
        jacobian[broken], residual[broken] = np.eye(jacobian.shape[1]), np.nan
        return *replace(paths, inverse=np.linalg.inv(jacobian)).corrected(residual), left

    def trace(self, paths: Paths, times: Array, steps: int) -> tuple[Array, Array]:
        """Return the motion's states and the driving paths at times, as (size, times, paths)."""
        segments = paths.momenta.shape[1]
        starts = [self._launch(self._start(len(paths)), paths.momenta[:, 0].T)]
        for given in paths.momenta.transpose(1, 2, 0)[1:]:
            starts.append(self._launch(self._advance(starts[-1], 1 / segments, steps), given))
        index = np.minimum(times * segments, segments - 1).astype(int)
        state, left = np.stack(starts, axis=1)[:, index], times - index / segments
        state = self._advance(state, np.repeat(left, len(paths)), steps)
        return state[: self.moving], state[self.moving : self.control.start] / self.process.spread

    def place(self, paths: Paths, times: Array, steps: int) -> tuple[Array, Array, Array]:
        """Return the points, the frames and the driving paths at times, with the paths last."""
        states, driving = self.trace(paths, times, steps)
        placed = self.motion.place(states.reshape(len(states), -1))
        x, frames = (z.reshape(z.shape[:-1] + states.shape[1:]) for z in placed)
        return x, frames, driving
