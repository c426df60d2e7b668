"""The local geometry of an orbit that is known only by its generators."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, Context, adjoint, linalg, precision, reals, to_float64
from symgeo.manifolds.curvature import LieGenerator
from symgeo.manifolds.orbits.base_points import numerical_point
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.numeric.orbit_model import OrbitArrays, OrbitModel

MIXING = 32
"""A product of this many wide random exponentials is within 1e-15 of Haar measure."""


class GeneratedGeometry(OrbitArrays):
    """The geometry at p, in an orthonormal basis of the velocities that the generators give."""

    def __init__(self, model: GeneratedOrbit, p: Array) -> None:
        self.space, self.point, self.mirrored = model.space, p, model.action.mirrored
        velocities = model.action.apply(model.algebra, p[:, None])
        u, s, _ = linalg.svd(reals(velocities))
        self.speeds = s[:, : model.dim]
        weights = (u[..., : model.dim] / self.speeds[:, None]).mT
        self.vectors = _weighted_sum(weights.swapaxes(0, 1), velocities).swapaxes(0, 1)
        self.generators = np.tensordot(weights, model.algebra, 1)

    def components(self, z: Array) -> Array:
        """Return the tangential components, under the Frobenius product."""
        return linalg.dot(self.vectors, z[:, None])

    def lift(self, z: Array) -> LieGenerator:
        left = _weighted_sum(self.components(z), self.generators)
        return left, -left if self.mirrored else None

    def tangent(self, z: Array) -> Array:
        return _weighted_sum(self.components(z), self.vectors)


def _weighted_sum(weights: Array, matrices: Array) -> Array:
    """Return, for each item, a weighted sum of its matrices."""
    items, count, rows, columns = matrices.shape
    flat = weights[..., None, :] @ matrices.reshape(items, count, rows * columns)
    return flat.reshape(*flat.shape[:-2], rows, columns)


class GeneratedOrbit(OrbitModel):
    """The orbit of the connected group that a `LieAlgebraAction` generates."""

    coarse: GeneratedOrbit

    def __init__(self, action: LieAlgebraAction, ctx: Context) -> None:
        base = numerical_point(action.space, action.point, ctx, action.inexact)
        super().__init__(action.space, base)
        self.action, self.dim = action, len(action.moving)
        self.algebra = action.basis(ctx) if action.spanning else 0 * (base @ adjoint(base))
        weights = np.linalg.norm(action.weights, axis=1)
        self.frequency = float(weights.max()) * (2 if action.mirrored else 1)
        """The most that a generator of unit norm stretches a vector."""

    def at(self, p: Array) -> GeneratedGeometry:
        return GeneratedGeometry(self, p)

    def move(self, generator: Array, p: Array) -> Array:
        """Return exp(generator)·p."""
        g = linalg.expm(generator)
        return g @ p @ adjoint(g) if self.action.mirrored else g @ p

    @cached_property
    def max_curvature(self) -> float:  # type: ignore[override]
        """The root of the largest Σᵢ|B(u, eᵢ)|² over unit u, which bounds |B(u, u)|."""
        if not self.dim:
            return 1 / (self.size or 1)
        here = self.coarse.at(self.coarse.base)
        pushed = reals(self.action.apply(here.generators[0, :, None], here.vectors))
        basis = reals(here.vectors[0] + 0 * here.generators.flat[0])
        normal = (pushed - pushed @ basis.T @ basis).reshape(self.dim, -1)
        return float(np.linalg.norm(normal, 2)) * self.space.block**0.5

    def random(self, count: int, rng: np.random.Generator) -> Array:
        p = np.repeat(self.base, count, axis=0)
        for _ in range(MIXING):
            weights = rng.normal(0, self.action.diameter, (count, len(self.algebra)))
            p = self.move(np.tensordot(weights, self.algebra, 1), p)
        return p

    def toward(self, p: Array, x: Array) -> Array:
        return self.ascend(p, x, steps=2)[0]

    def ascend(self, p: Array, x: Array, steps: int = 60) -> tuple[Array, Array]:
        """Move p to a local maximum of ⟨x, ·⟩, by Newton's method with a limit on each step.

        Also return the weakest curvature of the maximum relative to the strongest, or −1 for an
        item that did not arrive. The proofs of `NearestSearch` rest on that curvature, and `toward`
        on steps that need no trial, so this is not the trust-region method of `_solvers.newton`.
        """
        p, margin, active = p.copy(), np.full(len(p), -1.0), np.arange(len(p))
        for _ in range(steps):
            here, target = self.at(p[active]), x[active]
            # Scaled by the speeds, the basis is orthonormal in the algebra.
            generators = here.generators * here.speeds[..., None, None]
            velocities = reals(here.vectors) * here.speeds[..., None]
            pushed = reals(self.action.apply(generators, target[:, None]))
            hessian = pushed @ velocities.mT
            values, axes = linalg.eigh((hessian + hessian.mT) / 2)
            slope = ((here.components(target) * here.speeds)[:, None] @ axes)[:, 0]
            strongest = linalg.norm(pushed) * here.speeds[:, 0]
            damped = abs(values) + abs(slope) * self.frequency + strongest[:, None] * self.epsilon
            step = (axes @ precision.ratio(slope, damped)[..., None])[..., 0]
            p[active] = self.move(_weighted_sum(step, generators), p[active])
            noise = 16 * self.epsilon * to_float64(linalg.norm(target) * here.speeds[:, 0])
            arrived = to_float64(abs(slope).max(axis=1)) <= noise
            margin[active[arrived]] = to_float64(precision.ratio(values[:, 0], strongest))[arrived]
            if not len(active := active[~arrived]):
                break
        return p, margin
