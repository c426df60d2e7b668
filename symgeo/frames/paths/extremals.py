"""Paths of stationary energy, by multiple shooting on Grong and Sommer's reduced equations.

With the velocity v = Σp in a parallel frame f, and χ a skew matrix,

    p′ₖ = ½Σχᵢⱼ⟨R(v, fₖ)fⱼ, fᵢ⟩,    χ′ = pvᵀ − vpᵀ,    x(1) = y,    χ(1) = 0.

The solver holds the pace q, the driving path's velocity times the largest σ, in place of p. The
point and frame follow the pace stably, but errors in (q, χ) grow like exp|q|. So those alone
start afresh in each of several segments, and Newton's method closes the jumps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from symgeo._core import Array, stored_in
from symgeo.frames.diffusion import Diffusion
from symgeo.manifolds import EIGHTH_ORDER, components, runge_kutta, square

NUDGE = 1e-6
"""The step with which the Jacobian is differenced."""


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class Paths:
    """A batch of paths with one number of segments, each integrated in ``steps`` steps."""

    owner: Array
    """The index of each path's target."""
    momenta: Array
    """The pace and then χ's scaled upper triangle, of shape (paths, segments, unknowns)."""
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
    """The equations of one law. A state lists the motion's, the driving path, q and χ."""

    def __init__(self, law: Diffusion) -> None:
        self.law, self.motion, self.dim = law, law.motion, len(law.root)
        self.shape, self.whiten = law.root / law.spread, law.inverse * law.spread
        self.upper = i, j = np.triu_indices(self.dim, 1)
        # So scaled, χ stays of the size of q² however unequal the axes are.
        sigma = np.linalg.norm(self.shape, axis=1)
        self.scales = np.maximum(sigma[i] / sigma[j], sigma[j] / sigma[i])
        self.moving = len(self.motion.origin)
        self.pace = slice(self.moving + self.dim, self.moving + 2 * self.dim)

    def energy(self, paths: Paths) -> Array:
        """Return ∫|u⁻¹x′|², which is constant along a segment."""
        return square((paths.momenta[..., : self.dim] / self.law.spread).T).mean(axis=0)

    def straight(self, velocities: Array, segments: int) -> Array:
        """Return the momenta of geodesics, (dim, paths), as they would be in a flat space."""
        pace, (i, j) = self.whiten @ velocities, self.upper
        p = self.whiten.T @ pace
        chi = (p[j] * velocities[i] - p[i] * velocities[j]).T / self.scales
        left = np.linspace(1, 0, segments, endpoint=False)[:, None]
        return np.concatenate([np.repeat(pace.T[:, None], segments, 1), left * chi[:, None]], 2)

    def _field(self, state: Array) -> Array:
        pace, chi = state[self.pace], state[self.pace.stop :].reshape(self.dim, self.dim, -1)
        v = self.shape @ pace
        slope, force = self.motion.field(state[: self.moving], v, chi)
        torque = (self.whiten.T @ pace)[:, None] * v
        torque = (torque - torque.swapaxes(0, 1)).reshape(self.dim**2, -1)
        return np.concatenate([slope, pace, self.shape.T @ force, torque])

    def _start(self, count: int) -> Array:
        rest = np.zeros((self.dim * (self.dim + 2), count))
        return np.concatenate([self.motion.start(count), rest])

    def _advance(self, state: Array, time: Array | float, steps: int) -> Array:
        flat = state.reshape(len(state), -1)
        return runge_kutta(self._field, flat, time, steps, EIGHTH_ORDER).reshape(state.shape)

    def _launch(self, state: Array, momenta: Array) -> Array:
        """Return states, (size, ...), with their momenta replaced by those given."""
        (i, j), chi = self.upper, np.zeros((self.dim, self.dim, *state.shape[1:]))
        chi[i, j] = (momenta[self.dim :].T * self.scales).T
        chi = (chi - chi.swapaxes(0, 1)).reshape(self.dim**2, *state.shape[1:])
        return np.concatenate([state[: self.pace.start], momenta[: self.dim], chi])

    def _momenta(self, state: Array) -> Array:
        i, j = self.upper
        chi = (state[self.pace.stop + i * self.dim + j].T / self.scales).T
        return np.concatenate([state[self.pace], chi])

    def shoot(
        self, momenta: Array, targets: Array, steps: int, nudged: bool = False
    ) -> tuple[Array, Array, Array]:
        """Return the jumps and misses, their Jacobians if ``nudged``, and the distances left.

        In a flat space the Jacobian has determinant one.
        """
        count, segments, width = momenta.shape
        state = self._start(count)[:, None]
        ends = np.zeros((segments, width, 1 + nudged * segments * width, count))
        for k, given in enumerate(momenta.transpose(1, 2, 0)):
            state = np.concatenate([state, np.repeat(state[:, :1], nudged * width, axis=1)], axis=1)
            launched = np.repeat(given[:, None], state.shape[1], axis=1)
            if nudged:
                launched[:, -width:] += NUDGE * np.eye(width)[..., None]
            state = self._advance(self._launch(state, launched), 1 / segments, steps)
            reached = self._momenta(state)
            ends[k] = reached[:, :1]
            ends[k, :, : state.shape[1]] = reached
            if k:
                ends[k - 1] -= given[:, None]
                ends[k - 1, :, : state.shape[1]] -= launched - given[:, None]
        x, frames = self.motion.place(state[: self.moving].reshape(self.moving, -1))
        chords = x - np.tile(targets, state.shape[1])
        ends[-1, : self.dim] = (self.whiten @ components(frames, chords)).reshape(
            self.dim, -1, count
        )
        ends = ends.reshape(segments * width, -1, count).transpose(2, 0, 1)
        return (
            ends[..., 0],
            (ends[..., 1:] - ends[..., :1]) / NUDGE,
            square(chords[:, :count]) ** 0.5,
        )

    def newton(self, paths: Paths, targets: Array) -> tuple[Paths, Array, Array]:
        """Take a Newton step. Return the paths, the steps' sizes, and the distances left before."""
        residual, jacobian, left = self.shoot(paths.momenta, targets, paths.steps, nudged=True)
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
        return state[: self.moving], state[self.moving : self.pace.start] / self.law.spread

    def place(self, paths: Paths, times: Array, steps: int) -> tuple[Array, Array, Array]:
        """Return the same with points and frames in place of the states."""
        states, driving = self.trace(paths, times, steps)
        placed = self.motion.place(states.reshape(len(states), -1))
        x, frames = (z.reshape(z.shape[:-1] + states.shape[1:]) for z in placed)
        return x, frames, driving
